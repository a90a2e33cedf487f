"""Files of every format open whole, and give the bits that they gave when they were saved."""

import numpy as np
import pytest

from elmgen import Linear, load
from elmgen.ir import PRECISIONS, Op
from tests.mutations import unpacked
from tests.saved_models import FOLDER, NEWEST, RECIPES, answers

pytestmark = pytest.mark.filterwarnings("ignore::elmgen.ElmgenWarning")

SAVED = sorted(path for path in FOLDER.glob("*/*.npz") if ".answers" not in path.name)


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_it_gives_the_recorded_bits_and_builds(path):
    model = load(path)
    with np.load(path.with_suffix(".answers.npz")) as archive:
        recorded = dict(archive)
    found = answers(model, recorded.pop("rows"))
    assert found.keys() == recorded.keys()
    for name, values in recorded.items():
        assert found[name].tobytes() == values.tobytes(), name
    for precision in (name for name in PRECISIONS if f"{name} outputs" in recorded):
        built = model.generate("stm32f4", precision, learn=f"{precision} learned" in recorded, novelty=True)
        assert "elm_novelty" in built.files["model.h"]


@pytest.mark.parametrize("name", RECIPES)
def test_opening_loses_nothing(name, tmp_path):
    load(NEWEST / f"{name}.npz").save(tmp_path / "again.npz")
    np.testing.assert_equal(unpacked(tmp_path / "again.npz"), unpacked(NEWEST / f"{name}.npz"))


def test_a_saved_fit_goes_on_learning():
    rows = np.load(NEWEST / "polynomial.answers.npz")["rows"][:5]
    later = Linear.resume(NEWEST / "polynomial.npz").partial_fit(rows, np.full(5, 900.0))
    assert later.report_["rows"] == 905


def test_between_them_they_hold_every_operation_and_every_kind_of_state():
    models = [load(NEWEST / f"{name}.npz") for name in RECIPES]
    variants = [model.variants.attempt(precision) for model in models for precision in PRECISIONS]
    held = {type(op).__name__ for each in variants if not isinstance(each, str) for op in each.program.ops}
    assert Op.kinds.keys() - held == {"Scale", "Layer", "WindowOp"}  # only learners' programs, and bases
    for part in ("state", "budgets"):
        assert any(getattr(model, part) for model in models), part
    for part in ("categories", "integer_type", "missing", "healthy", "window"):
        assert any(getattr(model.schema, part) for model in models), part
