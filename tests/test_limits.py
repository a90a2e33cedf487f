"""Each limit is refused by every way in, before anything of that size is allocated."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import elmgen
from elmgen import ELM, Anomaly, Auto, ElmgenError, Linear, from_arrays, from_sklearn, window_data
from tests import mutations, saved_models

pytestmark = pytest.mark.filterwarnings("ignore::elmgen.ElmgenWarning")

X = np.random.default_rng(0).normal(size=(40, 30))
Y = X[:, 0]
MOST_BYTES = 30_000_000


def huge(*shape):
    """An array that takes no memory until it is copied."""
    return np.broadcast_to(np.float32(1), shape)


def cubic():
    rows = np.tile(X, 2)[:3, :40]
    return make_pipeline(PolynomialFeatures(3), Ridge()).fit(rows, Y[:3]), rows


CALLS = {
    "inputs": [
        lambda: Linear().fit(huge(2000, 50_001), np.arange(2000.0)),
        lambda: ELM().partial_fit(huge(2000, 50_001), np.arange(2000.0)),
        lambda: Auto().fit(huge(2000, 50_001), np.arange(2000.0)),
        lambda: Anomaly().fit(huge(2000, 50_001)),
        lambda: from_arrays([(huge(50_001, 900), None)], X),
        lambda: window_data(X, Y, window=2000, hop=1),
    ],
    "hidden nodes": [
        lambda: ELM(n_hidden=10**9).fit(X, Y),
        lambda: ELM(n_hidden=10**9).partial_fit(X, Y),
        lambda: from_arrays([(huge(30, 10**6), None), (huge(10**6, 1), None)], X),
    ],
    "weights": [
        lambda: ELM(n_hidden=20_000, n_components=0).fit(np.tile(X, 100), Y),
        lambda: from_arrays([(huge(10_000, 10_000), None), (huge(10_000, 1), None)], X),
    ],
    "outputs or classes": [
        lambda: Linear().fit(huge(20_000, 1), huge(20_000, 5000)),
        lambda: Auto().fit(huge(5000, 1), np.arange(5000), "classification"),
        lambda: ELM().partial_fit(X, Y > 0, classes=range(10**5)),
        lambda: from_arrays([(huge(30, 5000), None)], huge(20_000, 30)),
    ],
    "polynomial terms": [
        lambda: Linear(degree=10**9).fit(X, Y),
        lambda: Linear(degree=10**9).fit(X[:, :1], Y),
        lambda: Linear(degree=30, interaction_only=True).partial_fit(X, Y),
        lambda: from_sklearn(*cubic()),
    ],
    "cells in a linear fit": [lambda: Linear().fit(huge(20_000, 20_000), np.arange(20_000.0))],
    "samples in a window": [lambda: window_data(X, Y, window=10**9)],
    "channels": [lambda: window_data(np.tile(X, 10), Y, window=8, hop=1)],
}


@pytest.fixture(autouse=True)
def _little_memory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tracemalloc.start()
    yield
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < MOST_BYTES


@pytest.mark.parametrize(("what", "call"), [(what, call) for what, calls in CALLS.items() for call in calls])
def test_python_calls(what, call):
    with pytest.raises(ElmgenError, match=f"{what} is past elmgen's limit"):
        call()


@pytest.mark.parametrize(
    ("what", "arguments"),
    [
        ("columns in a table", "wide.csv"),
        ("inputs", "wide.npz"),
        ("hidden nodes", "log.csv --hidden 1000000000"),
        ("polynomial terms", "log.csv --degree 1000"),
        ("samples in a window", "log.csv --drop site --window 1000000000"),
        ("outputs or classes", "log.csv --label temp --task classification"),
    ],
)
def test_the_command_line(what, arguments):
    Path("log.csv").write_text(saved_models.sensor_log(3000), encoding="utf-8")
    if arguments == "wide.csv":
        Path(arguments).write_text(("1" + ",2" * 200_000 + "\n") * 3)
    if arguments == "wide.npz":
        np.savez_compressed(arguments, X=huge(200, 50_001), y=np.arange(200))
    assert f"{what} is past elmgen's limit" in saved_models.elmgen(f"train {arguments}").stderr
    assert not Path("model.npz").exists()


def test_any_number_of_bands_or_components_is_cut_to_what_the_data_has():
    log = np.random.default_rng(0).normal(size=(400, 2))
    model = elmgen.train(window_data(log, log[:, 0], window=8, bands=10**9), Linear(), validation=0)
    assert model.program.window.n_outputs < 40
    assert ELM(n_hidden=3, n_components=10**9).fit(X, Y).n_components_ <= 30


@pytest.mark.parametrize(
    ("what", "recipe", "change"),
    [
        ("inputs", "classifier", lambda index: index["schema"].update(input_names=["x"] * 50_001)),
        ("outputs or classes", "classifier", lambda index: index["schema"].update(classes=[*range(1001)])),
        ("samples in a window", "windows", lambda index: index["schema"]["window"].update(length=10**9)),
        ("samples in a window", "windows", lambda index: features(index).update(length=10**9)),
        ("channels", "windows", lambda index: features(index).update(n_channels=10**9)),
    ],
)
def test_model_files(what, recipe, change):
    index, arrays = mutations.unpacked(saved_models.NEWEST / f"{recipe}.npz")
    change(index)
    mutations.pack("m.npz", index, arrays)
    with pytest.raises(ElmgenError, match=f"{what} is past elmgen's limit"):
        elmgen.load("m.npz")


@pytest.mark.parametrize(
    ("unit", "how"), [(1e307, "large"), (1e120, "large"), (1e-200, "small"), (1e-320, "small")]
)
@pytest.mark.parametrize("learner", [Linear(degree=3), ELM(n_hidden=4), Auto(), Anomaly()])
def test_values_at_the_ends_of_float64_get_a_message_and_no_numpy_warning(learner, unit, how):
    rows, anomaly = np.tile(X[:, :2], (2, 1)), isinstance(learner, Anomaly)
    with np.errstate(over="raise", divide="raise", invalid="raise"):
        for altered in (rows * [1, unit], rows * [1, 0] + [0, unit]):
            with pytest.raises(ElmgenError, match=f"input 'x1' has values too {how}"):
                learner.fit(altered, *[rows[:, 0]] * (not anomaly))
        if not anomaly:
            with pytest.raises(ElmgenError, match=f"target 'y' has values too {how}"):
                learner.fit(rows, rows[:, 0] * unit)


def test_a_model_file_holds_no_more_nodes_and_unpacks_each_array_once():
    index, arrays = mutations.unpacked(saved_models.NEWEST / "classifier.npz")
    hidden = next(
        fields for _, fields in index["variants"]["double"]["ops"] if fields.get("activation") == "relu"
    )
    mutations.pack("m.npz", index, arrays | {hidden["weights"]["$array"]: np.ones((20_001, 2))})
    with pytest.raises(ElmgenError, match="hidden nodes is past elmgen's limit"):
        elmgen.load("m.npz")
    mutations.pack("m.npz", index | {"report": [{"$array": "big"}] * 100}, arrays | {"big": np.ones(100_000)})
    with pytest.raises(ElmgenError, match="used twice"):
        elmgen.load("m.npz")


def features(index):
    return index["variants"]["double"]["ops"][1][1]
