"""Files of every format open whole, and give the bits that they gave when they were saved."""

import zlib

import numpy as np
import pytest

from elmgen import Linear, load
from elmgen.ir import PRECISIONS
from elmgen.ops import registered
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


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_saving_in_the_newest_format_changes_no_bit(path, tmp_path):
    model, rows = load(path), np.load(path.with_suffix(".answers.npz"))["rows"]
    model.save(tmp_path / "again.npz")
    np.testing.assert_equal(answers(load(tmp_path / "again.npz"), rows), answers(model, rows))


def test_the_state_of_a_device_in_the_field_stays_valid():
    """Both values are those that the first release gives."""
    model = load(FOLDER / "format_1" / "classifier.npz")
    state = model.learning_state(0.9, precision="int8")
    assert model.generate("stm32f4").summary()["model_hash"] == "3870248ea24daed7"
    assert zlib.crc32(state.to_bytes()) == 525440220


@pytest.mark.parametrize("folder", sorted(FOLDER.iterdir()), ids=lambda folder: folder.name)
def test_a_saved_fit_goes_on_learning(folder):
    rows = np.load(folder / "polynomial.answers.npz")["rows"][:5]
    later = Linear.resume(folder / "polynomial.npz").partial_fit(rows, np.full(5, 900.0))
    assert later.report_["rows"] == 905


def test_between_them_they_hold_every_operation_and_every_kind_of_state():
    models = [load(NEWEST / f"{name}.npz") for name in RECIPES]
    variants = [model.variants.attempt(precision) for model in models for precision in PRECISIONS]
    held = {type(op).__name__ for each in variants if not isinstance(each, str) for op in each.program.ops}
    assert registered().keys() - held == {"Scale"}  # which only a learner's program has
    for part in ("state", "budgets"):
        assert any(getattr(model, part) for model in models), part
    for part in ("categories", "integer_type", "missing", "healthy", "window"):
        assert any(getattr(model.schema, part) for model in models), part
