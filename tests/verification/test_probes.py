import numpy as np
import pytest

from elmgen.ir import OK, OUT_OF_RANGE, PRECISIONS
from elmgen.model.typical import typical_rows
from elmgen.verification.probes import supported_range


@pytest.mark.parametrize("precision", PRECISIONS)
def test_the_edges_are_exact_to_the_last_bit(regressor, precision):
    program = regressor.variants[precision].program
    admission = program[: 2 if precision.startswith("int") else 1]
    for edge, outward in zip(supported_range(program, regressor.schema), (-np.inf, np.inf), strict=True):
        assert admission.run(edge[None]).status == OK
        beyond = np.where(np.eye(len(edge), dtype=bool), np.nextafter(edge, edge.dtype.type(outward)), edge)
        assert (admission.run(beyond).status == OUT_OF_RANGE).all()


def test_seeded_images_are_as_sparse_as_real_ones(classifier, images):
    def statistics(pixels):
        return np.mean(pixels > 0), np.mean(pixels.reshape(-1, 2).any(axis=1)), pixels.mean()

    seeded = typical_rows(classifier, 500, np.random.default_rng(0))
    assert statistics(seeded) == pytest.approx(statistics(images[0]), rel=0.1)
    assert np.array_equal(seeded, seeded.astype(np.uint8))


def test_seeded_readings_have_the_training_moments(regressor):
    schema = regressor.schema
    seeded = (typical_rows(regressor, 2000, np.random.default_rng(0)) - schema.mean) / schema.deviation
    assert seeded.mean(axis=0) == pytest.approx(0, abs=0.1)
    assert seeded.std(axis=0) == pytest.approx(1, abs=0.1)
