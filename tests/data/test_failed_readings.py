"""Marks and glitches are left out, and real extremes stay."""

import logging

import numpy as np
import pytest
from scipy.signal import lfilter

from elmgen import ElmgenError, Linear, evaluate, read_data, train
from elmgen.data import spill
from elmgen.data.dataset import Dataset
from elmgen.data.failed_readings import without_failed_readings

pytestmark = pytest.mark.filterwarnings("ignore:filled in")


def readings(rng, n, centre=20.0, deviation=3.0):
    """Three inputs and a target."""
    z = rng.normal(size=(n, 3))
    return np.c_[centre + deviation * z, 50 + z @ [2, 1, -1] + rng.normal(0, 0.1, n)]


def marked(marks, columns=0, share=0.04, centre=20.0, deviation=3.0):
    def make(rng, n):
        rows, bad = readings(rng, n, centre, deviation), rng.permutation(n) < max(1, share * n)
        rows[np.ix_(bad, np.atleast_1d(columns))] = rng.choice(marks, (bad.sum(), 1))
        return rows[:, :3], rows[:, 3], bad

    return make


def glitches(rng, n):
    X, bad = rng.normal(size=(n, 4)), rng.permutation(n) < min(10, n // 50)
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + rng.normal(0, 0.1, n)
    X[bad, rng.integers(4, size=bad.sum())] = rng.uniform(40, 400, bad.sum()) * rng.choice([-1, 1], bad.sum())
    return X, y, bad


def glitched_targets(rng, n):
    rows, bad = readings(rng, n), rng.permutation(n) < 3
    rows[bad, 3] = [-700, 400, 2500]
    return rows[:, :3], rows[:, 3], bad


def outage(rng, n):
    X = np.c_[20 + lfilter([0.6], [1, -0.98], rng.normal(size=n)), np.linspace(4.1, 3.6, n)]
    y, bad = X[:, 0] + rng.normal(0, 0.2, n), abs(np.arange(n) - 0.6 * n) < n / 20
    X[bad, 0] = 85
    return X, y, bad


def near_zero(rng, n):
    x, bad = rng.uniform(400, 2200, n), rng.permutation(n) < 0.1 * n
    return np.where(bad, 0, x)[:, None], np.sqrt(x) + rng.normal(0, 0.2, n), bad


def among_classes(rng, n):
    y, bad = rng.integers(3, size=n), rng.permutation(n) < 0.1 * n
    X = rng.normal(500 + 20 * y[:, None], 6, (n, 2)).round()
    X[bad, 1] = 4095
    return X, y, bad


def in_a_flag(rng, n):
    X, bad = np.c_[rng.integers(2, size=n), rng.normal(size=n)], rng.permutation(n) < 4
    y = X.sum(axis=1)
    X[bad, 0] = -999
    return X, y, bad


FAILED = {
    "85": marked([85]),
    "once": marked([85], share=0),
    "often": marked([999.9], share=0.4),
    "huge": marked([9.9e37]),
    "zero": marked([0], centre=1000),
    "the end of the scale": marked([-40], deviation=5),
    "unheard of": marked([-273.15], 2),
    "several": marked([-127, 85, 999.9], share=0.1),
    "in the target": marked([-999], 3),
    "zero in the target": marked([0], 3),
    "in every input": marked([65535], [0, 1, 2], 0.2),
    "in every column": marked([-200], [0, 1, 2, 3]),
    "zero in every column": marked([0], [0, 1, 2, 3], centre=1000),
    **{
        make.__name__: make
        for make in (glitches, glitched_targets, outage, near_zero, among_classes, in_a_flag)
    },
}


def heavy_tails(rng, n):
    X = rng.standard_t(2, (n, 3))
    return X, X @ [1, 2, -1] + rng.normal(0, 0.3, n)


def decades_of_light(rng, n):
    x = 10 ** rng.uniform(-1, 5, n)
    return np.c_[x, rng.lognormal(0, 1, n)], np.log(x)


def a_rare_fault(rng, n):
    y = rng.permutation(n) < max(2, n // 500)
    return rng.normal(size=(n, 3)) + y[:, None] * rng.uniform(30, 90, (n, 1)) * [1, 0, 0], y


def a_class_at_the_rail(rng, n):
    y = np.sort(rng.integers(3, size=n))
    return np.c_[np.where(y == 2, 4095, rng.normal(500, 20, n)), rng.normal(y)], y


def severe_cases_of_a_common_fault(rng, n):
    y = rng.random(n) < 0.3
    severe = y & (np.cumsum(y) % (n // 30) == 0)
    return np.c_[rng.normal(1 + y / 10, 0.1) + severe * rng.uniform(5, 9, n), rng.normal(size=n)], y


def saturation(rng, n):
    x = rng.uniform(0, 1300, n)
    return np.where(x > 1200, 8190, x)[:, None], x + rng.normal(0, 5, n)


def idling(rng, n):
    on, rpm, load = rng.random(n) < 0.8, rng.normal(1500, 30, n), rng.normal(10, 0.3, n)
    return np.c_[rpm * on, load * on], rpm * load * on


def a_neutral_state(rng, n):
    x, a = rng.uniform(400, 2200, n) * (rng.random(n) < 0.7), rng.normal(size=n)
    return np.c_[x, a], a + (x - 1300) * (x > 0) / 300 + rng.normal(0, 0.05, n)


def an_unrelated_fan(rng, n):
    X = np.c_[rng.normal(1200, 10, n) * (rng.random(n) < 0.7), rng.normal(size=n)]
    return X, X[:, 1] + rng.normal(0, 0.1, n)


def a_target_that_cuts_out(rng, n):
    X = rng.normal(size=(n, 2))
    return X, (100 + 3 * X[:, 0]) * (X[:, 1] < 1)


def one_far_point_on_the_line(rng, n):
    x = np.r_[rng.uniform(0, 10, n - 1), 999]
    return x[:, None], 3 * x + rng.normal(size=n)


def sparse_pixels(rng, n):
    return rng.integers(1, 256, (n, 40)) * (rng.random((n, 40)) < np.geomspace(0.002, 0.5, 40)), np.arange(
        n
    ) % 2


REAL = [
    *(heavy_tails, decades_of_light, a_rare_fault, a_class_at_the_rail, saturation, idling, a_neutral_state),
    *(an_unrelated_fan, a_target_that_cuts_out, one_far_point_on_the_line, sparse_pixels),
    severe_cases_of_a_common_fault,
]


def left_out(X, y):
    kept = without_failed_readings(Dataset.from_arrays(X, y)).index
    return np.zeros(len(y), bool) if kept is None else ~np.isin(np.arange(len(y)), kept)


@pytest.mark.parametrize("make", FAILED.values(), ids=FAILED)
@pytest.mark.parametrize("n", [300, 30_000])
def test_just_the_rows_with_failed_readings_are_left_out(make, n):
    X, y, bad = make(np.random.default_rng(0), n)
    assert np.array_equal(left_out(X, y), bad)


@pytest.mark.parametrize("make", REAL)
@pytest.mark.parametrize("n", [300, 30_000])
def test_real_extremes_stay(make, n):
    assert not left_out(*make(np.random.default_rng(0), n)).any()


@pytest.mark.parametrize("seed", range(8))
def test_a_small_skewed_sample_keeps_its_tail(seed):
    X = np.random.default_rng(seed).normal(size=(40, 3))
    assert not left_out(X[:, :2], np.exp(X[:, 0] + X[:, 2])).any()


@pytest.fixture
def save(tmp_path):
    def table(header, *columns):
        np.savetxt(tmp_path / "t.csv", np.column_stack(columns), "%.6g", ",", header=header, comments="")
        return tmp_path / "t.csv"

    return table


def test_a_mark_is_not_learned_from_or_scored_and_is_out_of_range(save, caplog):
    X, y, bad = FAILED["85"](np.random.default_rng(0), 400)
    with caplog.at_level(logging.INFO, "elmgen"):
        model = train(read_data(path := save("a,b,c,y", X, y)), Linear())
    assert "85 in 'a'" in caplog.text and model.status(X[bad]).all()
    for scores in (model.report["held_out"], evaluate(model, path), evaluate(model, X, y)):
        assert scores["r2"] > 0.99


def test_a_declared_range_makes_a_value_real(save):
    X, y, _ = marked([85], [0, 3])(np.random.default_rng(0), 400)
    data = read_data(save("a,b,c,y", X, y), ranges={"a": (-10, 100), "y": (0, 100)}).train
    assert data.n_rows == 400 and data.schema.ranges == {"a": (-10, 100)}


def test_a_column_that_mostly_fails_keeps_its_rows_even_on_disk(save, monkeypatch):
    monkeypatch.setattr(spill, "MEMORY_BYTES", 1000)
    X, y, _ = marked([-200], share=0.8)(np.random.default_rng(0), 400)
    data = read_data(save("a,b,c,y", X, y)).train
    assert data.n_rows == 400 and data.missing_counts.tolist() == [320, 0, 0]


@pytest.mark.parametrize(("share", "windows"), [(0, 199), (0.05, 200)])
def test_marks_among_the_samples_of_a_log(save, share, windows):
    rng, state = np.random.default_rng(0), np.arange(6400) // 3200
    signal = np.sin((0.3 + state) * np.arange(6400)) + rng.normal(0, 0.2, 6400)
    signal[rng.permutation(6400) < max(1, share * 6400)] = -999
    data = read_data(save("ax,state", signal, state), window=32).train
    assert data.n_rows == windows and data.schema.minimum.min() > -3


@pytest.mark.parametrize("shape", ["knocks", "a square wave"])
def test_a_signal_may_reach_the_rail(save, shape):
    time, state = np.arange(6400), np.arange(6400) // 3200
    is_high = state * (time % 50 == 0) if shape == "knocks" else np.sin((0.2 + state / 9) * time) > 0
    signal = np.where(is_high, 4095, np.random.default_rng(0).normal(900, 20, 6400).round())
    data = read_data(save("ax,state", signal, state), window=64).train
    assert data.n_rows == 100 and not data.missing_counts.any()


def test_rows_with_no_input_are_not_learned_from_or_scored(save):
    rows = readings(np.random.default_rng(0), 200)
    rows[::4, :3] = np.nan
    model = train(read_data(path := save("a,b,c,y", rows)), Linear())
    for scores in (model.report["held_out"], evaluate(model, path), evaluate(model, rows[:, :3], rows[:, 3])):
        assert scores["rows"] == 150 and scores["r2"] > 0.99
    with pytest.raises(ElmgenError, match="no labelled row has any input"):
        evaluate(model, rows[::4, :3], rows[::4, 3])


@pytest.mark.parametrize("name", ["ai4i", "airfoil", "concrete", "gas_turbine", "naval", "occupancy", "usps"])
def test_public_sets_lose_no_rows(data_dir, name):
    data = read_data(data_dir / f"{name}.npz")
    assert data.train.index is None and data.test.index is None
