"""`ELM_OK` covers ordinary rows, and little else."""

from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from elmgen import ELM, Anomaly, Auto, ElmgenError, Linear, load, read_data, window_data
from elmgen.cli import main
from elmgen.data.dataset import Dataset
from elmgen.data.declared_ranges import with_ranges
from elmgen.ir import OK, OUT_OF_RANGE, PRECISIONS

pytestmark = pytest.mark.filterwarnings("ignore::elmgen.ElmgenWarning")

SOURCES = {
    "uniform": lambda rng, shape: rng.uniform(-3, 8, shape),
    "normal": lambda rng, shape: rng.normal(1, 2, shape),
    "skewed": lambda rng, shape: rng.lognormal(0, 0.8, shape),
    "heavy tails": lambda rng, shape: rng.standard_t(4, shape),
    "counts": lambda rng, shape: rng.poisson(6, shape).astype(float),
}


def linear(X):
    return Linear(task="regression").fit(X, X.sum(axis=1)).model_


def flagged(model, X, precision="float"):
    return model.status(X, precision) != OK


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
@pytest.mark.parametrize("shape", [(50, 1), (150, 6), (600, 120), (8000, 3)])
def test_few_ordinary_rows_are_flagged(source, shape):
    rng, fits = np.random.default_rng(0), range(4 + 2000 // shape[0])
    shares = [flagged(linear(source(rng, shape)), source(rng, (2000, shape[1]))).mean() for _ in fits]
    assert np.mean(shares) < 0.005


def test_few_later_rows_of_a_log_are_flagged():
    from scipy.signal import lfilter

    rng, shares = np.random.default_rng(0), []
    for _ in range(8):
        log = lfilter([1], [1, -0.99], rng.normal(size=(13_000, 4)), axis=0)[1000:]
        shares.append(flagged(linear(log[:2000]), log[2000:]).mean())
    assert np.mean(shares) < 0.005


def test_few_ordinary_windows_are_flagged_and_a_dead_channel_is():
    rng = np.random.default_rng(0)
    signals = rng.normal([0, 900], [1, 40], (3400, 32, 2))
    data = window_data(signals[:400], signals[:400, :, 0].std(axis=1), 32, window_features="mean,rms,bands")
    model = Linear().fit(data.train).model_
    for precision in ("float", "int16"):
        assert flagged(model, signals[400:].reshape(-1, 64), precision).mean() < 0.005
        assert flagged(model, (signals[:9] * [1, 0]).reshape(-1, 64), precision).all()


@pytest.mark.parametrize("order", ["shuffled", "sorted", "stepped"])
def test_a_curve_is_right_wherever_the_status_is_ok(order):
    x = np.random.default_rng(0).uniform(1, 9, 200)
    x = {"shuffled": x, "sorted": np.sort(x), "stepped": np.linspace(1, 9, 17)}[order]
    model, wide = Linear(degree=5).fit(x[:, None], np.sqrt(x)).model_, np.linspace(0, 20, 500)
    usable = ~flagged(model, wide[:, None])
    assert usable[(wide > x.min()) & (wide < x.max())].all()
    assert np.abs(model.predict(wide[:, None]) - np.sqrt(wide))[usable].max() < 0.03


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("n_inputs", [2, 40])
def test_alike_inputs_do_not_lend_each_other_a_rail(precision, n_inputs):
    X = np.random.default_rng(0).uniform(0, 4095, (800, n_inputs))
    X[:, 0] = 700 + 0.65 * X[:, 0]
    rows = np.tile(X[0], (3, 1))
    rows[:, 0] = 0, 2000, 4095
    assert flagged(linear(X), rows, precision).tolist() == [True, False, True]


def test_inputs_on_a_background_borrow_a_top_only_if_they_show_none():
    rng = np.random.default_rng(0)
    X = np.clip(rng.uniform(-300, 300, (1000, 40)), 0, 255)
    X[:, 0], X[:, 1] = 0, rng.uniform(60, 200, 1000)
    rows = np.tile(X[0], (3, 1))
    rows[:, :2] = [255, 100], [0, 0], [0, 255]
    assert flagged(linear(X), rows).tolist() == [False, True, True]


@pytest.mark.parametrize("sign", [1, -1])
def test_the_wide_margin_of_few_rows_stops_short_of_zero(sign):
    X = sign * np.random.default_rng(0).uniform(50, 150, (15, 4))
    assert flagged(linear(X), X[:4] * (1 - np.eye(4))).all()


def test_a_resumed_fit_supports_what_the_saved_one_did():
    X = np.random.default_rng(0).lognormal(size=(60, 2))
    saved, probes = linear(X), np.linspace([0, 1], [100, 1], 400)
    resumed = Linear.resume(saved)
    assert not flagged(resumed.model_, probes)[~flagged(saved, probes)].any()
    assert not flagged(resumed.subset([0]).model_, probes[:, :1])[~flagged(saved, probes)].any()


@pytest.fixture
def table(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "table.csv"
    rows = zip(
        *rng.integers(1000, 2000, (2, 300)), rng.choice([*"ab"], 300), rng.normal(size=300), strict=True
    )
    path.write_text("adc1,adc2,kind,y\n" + "".join(f"{a},{b},{c},{a / 99 + e}\n" for a, b, c, e in rows))
    return path


EDGES = [[0, 1500, 0], [1, 1500, 0], [4094, 1500, 0], [4095, 1500, 0]]


@pytest.mark.parametrize(
    "learner", [Linear(), ELM(n_hidden=8), Auto(effort=0.05, closed_form=True), Anomaly()]
)
@pytest.mark.parametrize("integers", [False, True])
def test_a_declared_range_is_exact(table, learner, integers):
    anomaly = {"task": "anomaly", "drop": "y"} if isinstance(learner, Anomaly) else {}
    data = read_data(table, ranges={"ADC1": (1, 4094)}, integer_inputs=integers, **anomaly)
    model = learner.fit(data.train).model_
    for precision in [*PRECISIONS][2 if anomaly else 1 :]:
        assert flagged(model, EDGES, precision).tolist() == [True, False, False, True]
    assert flagged(model, [[1500, 4000, 0]]).all()


def test_the_option_takes_patterns_and_is_saved(table, tmp_path):
    options = ["--range", "adc*=-10:5000", "--range", "adc1=1:4094", "--model", "linear"]
    assert (
        CliRunner().invoke(main, ["train", str(table), *options, "-o", str(tmp_path / "m.npz")]).exit_code
        == 0
    )
    assert load(tmp_path / "m.npz").schema.ranges == {"adc1": (1, 4094), "adc2": (-10, 5000)}
    for text in ("adc1", "adc1=5", "=1:2", "adc1=a:b"):
        assert "COLUMN=LOW:HIGH" in CliRunner().invoke(main, ["train", str(table), "--range", text]).stderr


def test_a_channel_takes_a_range():
    log = np.random.default_rng(0).normal(size=(4000, 2))
    data = window_data(
        log, log[:, 0], 16, 16, names=["a", "b"], window_features="rms", ranges={"b": (-50, 60)}
    )
    model = Linear().fit(data.train).model_
    assert model.schema.ranges == {"b": (-50, 60)}
    rows = np.tile([[0, -50.1], [0, -50], [0, 60], [0, 60.1], [40, 0]], 16)
    assert model.program[:1].run(rows).status.tolist() == [OUT_OF_RANGE, OK, OK, OUT_OF_RANGE, OUT_OF_RANGE]


def test_declared_ranges_outlast_the_first_fit():
    X = np.random.default_rng(0).uniform(1, 2, (100, 2))
    rows = Dataset.from_arrays(X, X.sum(axis=1), names=["a", "b"])
    first = Linear.resume(Linear().fit(with_ranges(rows, {"b": (0, 9)})).model_)
    assert first.subset(["a"]).model_.schema.ranges == {}
    assert flagged(first.subset(["b"]).model_, [[9], [9.01]]).tolist() == [False, True]
    second = Linear().fit(replace(rows, ranges={"a": (-5, 5), "b": (-1, 3)}))
    assert first.merge(second).model_.schema.ranges == {"a": (-5, 5), "b": (-1, 9)}
    with pytest.raises(ElmgenError, match="outside its declared range of 0 to 9"):
        first.partial_fit([[1, 10]], [11.0])
    assert first.partial_fit([[1, 8]], [9.0]).model_.schema.ranges == {"b": (0, 9)}


@pytest.mark.parametrize(
    ("ranges", "message"),
    [
        ({"acd1": (0, 1)}, "Did you mean 'adc1'"),
        ({"y": (1, 0)}, "low end first"),
        ({"2": (0, 1)}, "needs the name of column 2"),
        ({"kind": (0, 1)}, "'kind' holds categories"),
        ({"adc1": (5, 5)}, "low end first"),
        ({"adc1": (0, np.inf)}, "must lie within"),
        ({"adc1": 5}, "must be two numbers"),
        ({"adc1": (0, 1500)}, "outside its declared range of 0 to 1500"),
        ({"adc1": (0, 70_000)}, "goes past the inputs' type, int16"),
    ],
)
def test_a_wrong_range_names_the_cure(table, ranges, message):
    with pytest.raises(ElmgenError, match=message):
        _ = Linear().fit(read_data(table, ranges=ranges, integer_inputs=True).train).model_
