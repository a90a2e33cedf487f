"""Telling a log from other tables, and a mark of no reading from a real one."""

import numpy as np
import pytest
from scipy.signal import lfilter

from elmgen import ELM, Auto, read_data
from elmgen.data.dataset import Dataset
from elmgen.data.serial import grouped_if_log

RNG = np.random.default_rng(0)
N = 1500
NOISE = RNG.normal(size=(N, 3))
SWEEP = np.linspace(0, 10, N)
GRID = np.stack(np.meshgrid(range(2), range(25), range(30), indexing="ij"), axis=-1).reshape(N, 3) * 1.0
CLASSES = np.arange(N) * 10 // N


def drifting(rows, columns, seed=0):
    return lfilter([0.2], [1, -0.98], np.random.default_rng(seed).normal(size=(rows, columns)), axis=0)


def groups_of(X, y):
    return grouped_if_log(Dataset.from_arrays(X, y)).groups


def write(path, rows):
    np.savetxt(path, rows, "%.5f", ",", header="a,b,y", comments="")
    return path


NO_LOGS = {
    "independent": (NOISE, NOISE.sum(axis=1)),
    "sorted by target": (NOISE[NOISE.sum(axis=1).argsort()], np.sort(NOISE.sum(axis=1))),
    "sorted by class": (NOISE + 9 * RNG.normal(size=(10, 3))[CLASSES], CLASSES),
    "a sweep": (SWEEP[:, None], np.sin(SWEEP)),
    "a noisy sweep": (SWEEP[:, None] + 0.1 * NOISE, np.sin(SWEEP)),
    "a grid": (GRID, np.sin(GRID[:, 1] / 5)),
    "constant": (np.ones((N, 2)), np.ones(N)),
    "short": (drifting(100, 2), drifting(100, 1, 1)),
}


@pytest.mark.parametrize("name", NO_LOGS)
def test_other_tables_get_no_groups(name):
    assert groups_of(*NO_LOGS[name]) is None


def test_a_class_recorded_in_one_go_is_in_every_stretch():
    groups = groups_of(drifting(N, 3), CLASSES)
    assert len({*zip(groups, CLASSES, strict=True)}) == 20 * 10


def test_a_log_is_validated_so_that_the_model_holds_later():
    later, claimed = np.zeros((2, 2, 8))
    for seed in range(8):
        X = drifting(2 * N, 6, 2 * seed)
        y = X[:, 0] + 0.5 * drifting(2 * N, 1, 2 * seed + 1)[:, 0]
        for shuffled, rows in enumerate([np.arange(N), RNG.permutation(N)]):
            fit = ELM(n_hidden=200).fit(X[rows], y[rows])
            later[shuffled, seed] = fit.score(X[N:], y[N:])
            claimed[shuffled, seed] = fit.report_["validation"]["targets"][0]["r2"]
    assert later[0].mean() > later[1].mean() + 0.03
    assert (claimed[0] < claimed[1] - 0.05).all()


def test_the_search_tries_every_stretch_of_a_log():
    X = drifting(3000, 2)
    assert Auto(closed_form=True).fit(X, X[:, 0]).report_["held_out"]["rows"] == len(X)


def test_split_overrides_the_choice(tmp_path):
    path = write(tmp_path / "log.csv", drifting(N, 3))
    assert read_data(path).split == "group"
    assert read_data(path, split="random").train.groups is None


def test_a_sample_of_very_many_rows_is_fair_and_in_order():
    n_rows = 300_000
    rows, _ = Dataset.from_arrays(np.arange(n_rows)[:, None], np.zeros(n_rows)).sample(1000)
    assert np.array_equal(rows[:, 0] // 300, np.arange(1000))
    assert len(np.unique(rows % 300)) > 250
