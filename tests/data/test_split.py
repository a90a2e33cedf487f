"""Which rows are held out together."""

import numpy as np
import pytest

from elmgen import Auto, ElmgenWarning, read_data
from elmgen.data.blocks import with_blocks
from elmgen.data.dataset import Dataset
from tests.series import drifting, write_table

RNG = np.random.default_rng(0)
N = 1500
NOISE, ERROR = RNG.normal(size=(N, 3)), RNG.normal(size=N)
SWEEP = np.linspace(0, 10, N)
GRID = np.stack(np.meshgrid(range(2), range(25), range(30), indexing="ij"), axis=-1).reshape(N, 3) * 1.0
CLASSES = np.arange(N) * 10 // N
SHUFFLE = RNG.permutation(N)
BITS = RNG.integers(2, size=(N, 3))
LOG = drifting(N, 4)
BY_FIRST = (NOISE + NOISE[:, :1])[NOISE[:, 0].argsort()]
REGIMES = 50 * RNG.normal(size=(9, 3))[np.arange(N) % 9] + NOISE / 10


def split(X, y, **options):
    return with_blocks(Dataset.from_arrays(X, y, **options))


def held_out_apart(data, numbers):
    return all(not set(numbers[train]) & set(numbers[test]) for train, test in data.validation().folds)


INDEPENDENT = {
    "shuffled": (NOISE, NOISE.sum(axis=1)),
    "one input": (NOISE[:, :1], NOISE[:, 0] ** 2 + ERROR),
    "sorted by target": (NOISE[NOISE.sum(axis=1).argsort()], np.sort(NOISE.sum(axis=1))),
    "sorted by an input": (BY_FIRST, np.sin(2 * BY_FIRST).sum(axis=1)),
    "sorted by class": (NOISE + 9 * RNG.normal(size=(10, 3))[CLASSES], CLASSES),
    "a sweep": (SWEEP[:, None], np.sin(5 * SWEEP)),
    "a resonance": (np.c_[SWEEP, NOISE], 1 / (0.01 + (SWEEP - 5) ** 2)),
    "a noisy sweep": (SWEEP[:, None] + 0.1 * NOISE, np.sin(SWEEP) + 0.02 * ERROR),
    "a grid": (GRID, np.sin(GRID[:, 1] / 5) * GRID[:, 2]),
    "switches": (BITS, BITS.sum(axis=1) % 2),
    "tight classes": (BITS[:, :2] + 0.02 * NOISE[:, :2], BITS[:, :2].sum(axis=1) % 2),
    "small changes within regimes": (REGIMES, NOISE[:, 0]),
    "an age stepped for each mix": (
        np.c_[NOISE[np.arange(N) // 5], np.arange(N) % 5 + 99 * (ERROR > 3)][SHUFFLE],
        (ERROR + np.arange(N) % 5)[SHUFFLE],
    ),
    "constant": (np.ones((N, 2)), np.ones(N)),
}


@pytest.mark.parametrize("name", INDEPENDENT)
def test_rows_that_say_nothing_of_each_other_are_held_out_singly(name):
    assert split(*INDEPENDENT[name]).split.is_independent


LOGS = {
    "plain": (LOG[:, :3], LOG[:, 0] + LOG[:, 3]),
    "with a battery": (np.c_[LOG[:, :3], 0.2 * ERROR - SWEEP], LOG[:, 0] + LOG[:, 3]),
    "with a meter": (np.c_[LOG[:, :3], SWEEP], LOG[:, 0] + LOG[:, 3]),
    "a battery alone is slow": (np.c_[NOISE, 0.2 * ERROR - SWEEP], NOISE[:, 0] + LOG[:, 3]),
    "a life that runs out": (LOG + SWEEP[:, None] / 5, 10 - SWEEP),
    "of classes": (LOG[:, :3], LOG[:, 0] + LOG[:, 3] > 0),
    "with a glitch": (np.where(np.arange(N)[:, None] == 700, 1e6, LOG[:, :3]), LOG[:, 0] + LOG[:, 3]),
    "sensors that take turns": tuple(np.split(drifting(N // 5, 15).reshape(N, 3), [2], axis=1)),
}


@pytest.mark.parametrize("name", LOGS)
def test_a_log_is_held_out_in_long_contiguous_blocks(name):
    data = split(*LOGS[name])
    assert 5 <= 1 + np.count_nonzero(np.diff(data.split.blocks)) <= 15
    assert sum(fold.test.sum() for fold in data.validation().folds) == N


@pytest.mark.parametrize("n_rows", [4000, 200_000])
def test_blocks_grow_with_the_autocorrelation(n_rows):
    def length(keep):
        log = drifting(n_rows, 3, keep=keep)
        return np.median(np.bincount(split(log[:, :2], log[:, 2]).split.blocks))

    assert 20 < length(0.7) < length(0.95) / 3


@pytest.mark.parametrize(
    ("inputs", "specimens", "readings", "noise"),
    [(6, 100, 3, 0.05), (1, 100, 3, 0), (40, 150, 2, 0.2), (4, 12, 50, 0.01), (6, 5000, 3, 0.02)],
)
def test_readings_of_a_specimen_stay_on_one_side_wherever_they_stand(inputs, specimens, readings, noise):
    rng = np.random.default_rng(1)
    specimen = rng.permutation(specimens * readings) % specimens
    X = rng.normal(size=(specimens, inputs))[specimen] + rng.normal(0, noise, (len(specimen), inputs))
    data = split(X, rng.normal(size=specimens)[specimen])
    assert held_out_apart(data, specimen)
    assert len(np.unique(data.split.blocks)) > 0.8 * specimens


def test_a_stretch_that_was_exported_twice_is_held_out_with_its_copy():
    rows = np.r_[:N, 200:600]
    assert held_out_apart(split(LOG[rows, :3], LOG[rows, 3]), rows)


def test_an_idle_state_is_no_specimen():
    idle = np.arange(N) % 8 == 0
    data = split(NOISE * ~idle[:, None], ERROR * ~idle)
    assert all(idle[train].any() and idle[test].any() for train, test in data.folds())


def test_a_class_recorded_in_one_go_is_in_every_fold_and_the_score_says_so():
    method, folds = split(LOG, CLASSES).validation()
    assert all(len(set(CLASSES[test])) == 10 for _, test in folds)
    assert all(np.count_nonzero(np.diff(test)) <= 2 * 10 for _, test in folds)
    assert "that recording alone" in method


def test_files_are_held_out_whole_but_for_a_class_that_has_one(tmp_path):
    labels = [0, 0, 1, 1, 1, 2]
    paths = [
        write_table(tmp_path / f"{k}.csv", np.c_[drifting(200, 2, k), np.full(200, label)])
        for k, label in enumerate(labels)
    ]
    data, files = with_blocks(read_data(paths).train), np.arange(1200) // 200
    method, folds = data.validation()
    for train, test in folds:
        assert set(files[train]) & set(files[test]) == {5}
        assert set(data.labels[train]) == {0, 1, 2}
    assert "whole files" in method and "for 2 there is one recording" in method


def test_files_of_a_regression_are_whole_unless_each_has_a_range_of_its_own(tmp_path):
    def read(rows, cut=N // 2):
        paths = [write_table(tmp_path / f"{k}.csv", part) for k, part in enumerate(np.split(rows, [cut]))]
        return with_blocks(read_data(paths, features="x0").train)

    assert held_out_apart(read(NOISE), np.arange(N) // (N // 2))
    assert read(np.c_[SWEEP, np.sqrt(SWEEP)]).split.is_independent
    assert all(train.mean() > 0.7 for train, _ in read(NOISE, N // 8).folds())


def test_the_users_choice_of_split_stands(tmp_path):
    path = write_table(tmp_path / "log.csv", np.c_[RNG.permutation(N), LOG])
    assert with_blocks(read_data(path, drop="x0", split="random").train).split.is_independent
    ((_, last),) = with_blocks(read_data(path, drop="x0", split="time").train).validation(0.3).folds
    assert np.array_equal(np.flatnonzero(last), np.arange(1050, N))
    ((_, latest),) = with_blocks(read_data(path, time="x0").train).validation().folds
    assert np.array_equal(latest, np.loadtxt(path, delimiter=",", skiprows=1)[:, 0] >= 1200)


def test_groups_stay_whole_and_each_fold_has_every_class():
    groups = np.arange(N) // 75
    data = split(NOISE, groups % 4, groups=groups)
    assert held_out_apart(data, groups)
    assert all(len(set(groups[test] % 4)) == 4 for _, test in data.folds())
    with pytest.warns(ElmgenWarning, match="same group"):
        assert len(split(NOISE, ERROR, groups=np.zeros(N)).folds()) == 5


@pytest.mark.parametrize(
    ("n_rows", "rare", "held"),
    [
        (300, 150, 300),
        (3000, 900, 1200),
        (40_000, 9000, 4000),
        (10_000, 20, 10_000),
    ],
)
def test_scarce_rows_or_a_rare_class_get_more_folds(n_rows, rare, held):
    labels = RNG.permutation(n_rows) < rare
    tests = [test for _, test in split(RNG.normal(size=(n_rows, 2)), labels).validation().folds]
    assert np.any(tests, axis=0).sum() == np.sum(tests) == held
    assert all(labels[test].mean() == pytest.approx(rare / n_rows) for test in tests)


@pytest.mark.parametrize("levels", [3, 4, 11])
@pytest.mark.parametrize("width", [1, 2])
def test_a_calibration_is_scored_and_right_between_its_levels(levels, width):
    def readings(grams):
        return np.c_[2 * grams + rng.normal(0, 2, len(grams)), rng.normal(20, 2, len(grams))][:, :width]

    rng, grams = np.random.default_rng(0), np.repeat(np.linspace(0, 1000, levels), 20)
    X, between = readings(grams), np.linspace(0, 1000, 99)
    assert held_out_apart(split(X, grams), grams)
    model = Auto(effort=0.2, closed_form=True).fit(X, grams)
    assert np.std(model.predict(readings(between)) - between) < 2
    assert model.model_.report["held_out"]["rmse"] < 2


def test_grades_that_overlap_are_no_calibration():
    assert split(NOISE, (NOISE[:, 0] + ERROR / 2).round()).split.is_independent


@pytest.mark.parametrize("share", [0.1, 0.3, 0.4, 0.5])
def test_a_share_of_groups_is_near_the_one_asked_for(share):
    ((_, test),) = split(NOISE, ERROR, groups=np.arange(N) // 50).validation(share).folds
    assert test.mean() == pytest.approx(share, abs=0.04)


@pytest.mark.parametrize("width", [1, 2])
def test_equal_readings_of_a_coarse_sensor_leave_a_log_in_its_blocks(width):
    data = split((LOG[:, :width] * 20 / width**2).round(), LOG[:, 0] + LOG[:, 3])
    assert 5 <= 1 + np.count_nonzero(np.diff(data.split.blocks)) <= 15


def test_files_that_measure_the_same_specimens_are_held_out_by_specimen(tmp_path):
    rows = np.c_[NOISE, ERROR][:100]
    paths = [write_table(tmp_path / f"{k}.csv", rows + RNG.normal(0, 0.01, rows.shape)) for k in range(3)]
    data = with_blocks(read_data(paths).train)
    assert len(data.folds()) == 5 and held_out_apart(data, np.arange(300) % 100)
