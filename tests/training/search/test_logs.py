"""What the search reports, and how its model does later, on data as people record it."""

import numpy as np
import pytest

from elmgen import Auto, Linear, evaluate, read_data, train, window_data
from tests.series import drifting, write_table

pytestmark = pytest.mark.filterwarnings("ignore::elmgen.ElmgenWarning")


def quick(**settings):
    return Auto(effort=0.2, **settings)


def battery_log(rows, seed, volts):
    states = drifting(rows, 4, seed)
    battery = np.linspace(*volts, rows) + np.random.default_rng(seed).normal(0, 0.005, rows)
    return np.c_[states[:, :3], battery], 2 * states[:, 0] + states[:, 3]


@pytest.mark.parametrize("seed", range(3))
def test_a_falling_battery_neither_flatters_the_score_nor_spoils_later_answers(seed):
    fit = quick().fit(*battery_log(2500, seed, (3.3, 3.0)))
    later = fit.score(*battery_log(10_000, 100 + seed, (3.0, 2.7)))
    assert later > 0.65 and fit.report_["held_out"]["r2"] - later < 0.15


def test_a_trend_that_the_target_depends_on_keeps_its_weight():
    (X, y), (X_new, y_new) = (battery_log(2500, seed, (3.3, 3.0)) for seed in (0, 1))
    assert quick().fit(X, y + 60 * X[:, 3]).score(X_new, y_new + 60 * X_new[:, 3]) > 0.9


def test_an_input_with_no_weight_keeps_its_range():
    X, y = battery_log(2500, 0, (3.3, 3.0))
    model, moved = Auto(closed_form=True, effort=0.2).fit(X, y).model_, X[:, :3]
    assert not model.status(X, "int16").any()
    assert np.array_equal(model.predict(X), model.predict(np.c_[moved, X[::-1, 3]]))


@pytest.mark.parametrize("shuffled", [False, True])
def test_repeated_readings_earn_no_more_than_fresh_specimens_give(shuffled):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2120, 5))
    y = X[:, 0] + rng.normal(size=len(X))
    specimen = (rng.permutation(480) if shuffled else np.arange(480)) // 4
    fit = quick().fit(X[specimen] + rng.normal(0, 0.03, (480, 5)), y[specimen])
    fresh = fit.score(X[120:], y[120:])
    assert fresh > 0.4 and fit.report_["held_out"]["r2"] < fresh + 0.15


def test_recordings_whose_labels_mean_nothing_score_near_chance(tmp_path):
    rng, time = np.random.default_rng(0), np.arange(640)
    signals = (rng.normal() + rng.uniform(1, 2) * np.sin(rng.uniform(0.3, 2.5) * time) for _ in range(24))
    tables = [np.c_[x + rng.normal(0, 0.1, 640), np.full(640, k % 2)] for k, x in enumerate(signals)]
    paths = [write_table(tmp_path / f"{k}.csv", table) for k, table in enumerate(tables)]
    one_file = write_table(tmp_path / "all.csv", np.vstack(tables))
    for data in (paths, one_file):
        assert train(read_data(data, window=32), quick()).report["held_out"]["accuracy"] < 0.8
    flattered = train(read_data(paths, window=32, split="random"), quick())
    assert flattered.report["held_out"]["accuracy"] > 0.9


def test_features_chosen_from_random_labels_earn_nothing():
    scores = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        data = window_data(rng.normal(size=(60, 32, 8)), rng.permutation(60) % 2, 32)
        scores.append(train(data, Auto(closed_form=True, effort=0.1)).report["held_out"]["accuracy"])
    assert np.mean(scores) < 0.58


def test_a_calibration_sweep_is_fitted_to_its_noise():
    x = np.linspace(0, 4, 400)
    fit = quick().fit(x[:, None], np.tanh(x) + np.random.default_rng(0).normal(0, 0.002, 400))
    assert fit.report_["held_out"]["rmse"] < 0.003
    assert np.abs(fit.predict(x[:, None]) - np.tanh(x)).std() < 0.001


def test_a_few_glitches_leave_the_model_as_good():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 3))
    y = X[:, 0] * X[:, 1] + np.sin(X[:, 2]) + rng.normal(0, 0.1, 6000)
    X[rng.choice(4000, 6, replace=False), np.arange(6) % 3] = rng.uniform(60, 200, 6)
    assert quick().fit(X[:4000], y[:4000]).score(X[4000:], y[4000:]) > 0.98


@pytest.mark.parametrize(
    ("ways", "settings"),
    [([1], {"closed_form": True}), ([1], {}), ([-1, 1], {})],
    ids=["closed", "one", "both"],
)
def test_a_rare_class_in_a_faint_direction_is_found_in_the_chosen_precision(ways, settings):
    rng = np.random.default_rng(0)

    def pipe(rows, faults):
        fault, level = rng.permutation(rows) < faults, rng.uniform(0, 500, rows)
        gap = fault * rng.choice(ways, rows) + rng.normal(0, 0.06, rows)
        return np.c_[level, level + gap, rng.normal(size=rows)], fault

    model = Auto(effort=0.5, **settings).fit(*pipe(6000, 14)).model_
    precision = model.generate("stm32f0").precision
    (_, alarms), (missed, _) = evaluate(model, *pipe(5000, 200), precision=precision)["confusion"]
    assert missed <= 20 and alarms < 20


def test_windows_that_all_overlap_get_no_score():
    log = drifting(80, 1)[:, 0]
    for learner in (Linear(), quick()):
        assert train(window_data(log, log**2, 64, 1), learner).report["held_out"] is None


def test_a_room_is_told_occupied_weeks_later_despite_a_falling_battery(data_dir, tmp_path):
    arrays, rng = np.load(data_dir / "occupancy.npz"), np.random.default_rng(0)
    dark = arrays["feature_names"] != "Light"

    def table(part):
        X = arrays[f"X_{part}"][:, dark]
        battery = np.linspace(4.1, 3.6, len(X)) + rng.normal(0, 0.01, len(X))
        return write_table(tmp_path / f"{part}.csv", np.c_[X, battery, arrays[f"y_{part}"]])

    assert dark.sum() == 4
    model = train(read_data(table("train")), Auto())
    later = evaluate(model, table("test"))["accuracy"]
    assert later >= 0.75 and model.report["held_out"]["accuracy"] - later < 0.15


def test_a_gas_sensor_with_gaps_is_scored_on_its_latest_rows(data_dir):
    options = {"features": "PT08*,T,RH,AH", "missing": [-200], "split": "time"}
    data = read_data(data_dir / "AirQualityUCI.csv", "CO(GT)", **options)
    assert train(data, Auto(), validation=0.3).report["held_out"]["r2"] >= 0.78


def test_a_room_that_drifts_during_a_sweep_gets_no_weight_unless_it_matters():
    rng, x = np.random.default_rng(0), np.linspace(0, 10, 500)
    room, noise = drifting(500, 1, keep=0.995)[:, 0], rng.normal(0, 0.03, 500)
    later = np.c_[rng.uniform(0, 10, 500), rng.permutation(room)]
    for curve in (lambda X: np.sin(X[:, 0]), lambda X: X[:, 0] ** 2 / 20 + X[:, 1] / 2):
        fit = quick(closed_form=True).fit(np.c_[x, room], curve(np.c_[x, room]) + noise)
        assert np.std(fit.predict(later) - curve(later)) < 0.03


def test_two_weights_calibrate_a_straight_line():
    grams = np.repeat([0, 500.5], 20)
    fit = quick().fit((2 * grams + np.random.default_rng(0).normal(0, 2, 40))[:, None], grams)
    assert fit.predict([[300], [700]]) == pytest.approx([150, 350], abs=1)


def test_classes_recorded_in_turn_get_a_model_that_finds_the_middle_one():
    def recorded(rows, seed):
        labels = np.arange(rows) * 3 // rows
        return drifting(rows, 2, seed, keep=0.8) + np.outer(labels, [2.5, 0]), labels

    assert quick(closed_form=True).fit(*recorded(900, 0)).score(*recorded(9000, 1)) > 0.8
