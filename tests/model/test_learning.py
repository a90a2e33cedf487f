import pickle

import numpy as np
import pytest

from elmgen import ELM, Anomaly, Auto, ElmgenError, Linear, datasets, from_sklearn, load
from elmgen.ir import INVALID_INPUT, OK, OUT_OF_RANGE, PRECISIONS
from elmgen.ops.rls.op import INVALID_STATE
from tests.device import Device, batch_refit

X, HOURS = datasets.bearing_life(1000)
NEW_X, _new_hours = datasets.bearing_life(300, seed=1)
NEW_X = NEW_X.clip(X.min(axis=0), X.max(axis=0))  # a row out of range is not learned from
NEW_HOURS = 0.8 * _new_hours + 300  # another unit


def rmse(errors):
    return np.sqrt(np.mean(np.square(errors)))


@pytest.fixture(scope="module")
def elm():
    return ELM(n_hidden=24).fit(X, HOURS)


@pytest.fixture(scope="module")
def model(elm, tmp_path_factory):
    path = tmp_path_factory.mktemp("learning") / "model.npz"
    elm.save(path)
    return load(path)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_new_state_predicts_the_bits_of_the_trained_model(model, precision):
    state = model.learning_state(precision=precision)
    assert np.array_equal(state.decision(NEW_X), model.decision(NEW_X, precision))


@pytest.mark.parametrize(("precision", "tolerance"), [("double", 1e-11), ("float", 1e-5), ("int16", 3e-3)])
def test_without_forgetting_updates_are_a_batch_refit(elm, model, precision, tolerance):
    state = model.learning_state(1, len(X), precision)
    assert not state.update(NEW_X, NEW_HOURS).any()
    exact = batch_refit(elm, X, HOURS, NEW_X, NEW_HOURS)(NEW_X)
    assert np.abs(exact - model.predict(NEW_X)).max() > 0.05 * HOURS.std()
    assert np.abs(state.predict(NEW_X) - exact).max() < tolerance * HOURS.std()


@pytest.mark.parametrize("degree", [1, 3])
def test_a_linear_model_learns_what_a_fit_of_all_the_rows_gives(degree):
    state = Linear(alpha=0, degree=degree).fit(X, HOURS).model_.learning_state(1, len(X), "double")
    state.update(NEW_X, NEW_HOURS)
    whole = Linear(alpha=0, degree=degree).fit(np.vstack([X, NEW_X]), np.concatenate([HOURS, NEW_HOURS]))
    assert state.predict(NEW_X) == pytest.approx(whole.predict(NEW_X), abs=1e-6)


def test_categories_and_constant_inputs_learn():
    pandas, rng = pytest.importorskip("pandas"), np.random.default_rng(0)
    rows = pandas.DataFrame({"a": rng.normal(size=400), "fixed": 7.0, "kind": rng.choice([*"xyz"], 400)})
    y = rows["a"] + (rows["kind"] == "y")
    state = Linear().fit(rows, y).model_.learning_state(0.9)
    drifted = y + 0.5 * (rows["kind"] == "z")
    assert not state.update(rows, drifted).any()
    assert rmse(state.predict(rows) - drifted) < 0.6 * rmse(y - drifted)


@pytest.mark.parametrize("precision", ["int8", "float"])
def test_a_few_samples_calibrate_a_unit(model, precision):
    state = model.learning_state(prior_rows=1, precision=precision)
    before = rmse(state.predict(NEW_X[40:]) - NEW_HOURS[40:])
    state.update(NEW_X[:40], NEW_HOURS[:40])
    assert rmse(state.predict(NEW_X[40:]) - NEW_HOURS[40:]) < 0.7 * before


@pytest.mark.parametrize("forgetting", [0.5, 0.95, 1])
def test_constant_input_winds_nothing_up(model, forgetting):
    """The offset follows the one reading, and the shape stays that of the trained model."""
    rng, trained = np.random.default_rng(0), model.predict(NEW_X)
    with Device(model, "float") as device:
        device.init(forgetting, 25)
        for noise in rng.standard_normal((30_000, 6)):
            assert device.update(NEW_X[0] + 1e-4 * noise[:5], trained[0] + 500 + noise[5]) == OK
        shift = np.array([device.predict(row)[0] for row in NEW_X]) - trained
        assert shift[0] == pytest.approx(500, abs=5)
        assert rmse(shift - 500) < (5 if forgetting < 1 else 500)
        device.update(NEW_X[1], trained[1] + 600)
        assert rmse(np.array([device.predict(row)[0] for row in NEW_X]) - trained - shift) < 600


def test_the_twin_and_the_device_exchange_states(model):
    state = model.learning_state(0.9, 10, "int8")
    state.update(NEW_X[:60], NEW_HOURS[:60])
    with Device(model, "int8") as device:
        assert device.check() == INVALID_STATE
        device.init(0.9, 10)
        for sample in zip(NEW_X[:60], NEW_HOURS[:60], strict=True):
            device.update(*sample)
        assert bytes(device.state) == state.to_bytes()
        resumed = model.learning_state(precision="int8")
        resumed.restore(device.state)
        assert resumed.updates == 60
        assert np.array_equal(resumed.decision(NEW_X[-1:])[0], device.predict(NEW_X[-1]))


def test_any_flipped_bit_and_any_other_model_is_refused(model):
    other = ELM(n_hidden=24, seed=1).fit(X, HOURS).model_
    with Device(model, "float") as device:
        device.init(0.9, 10)
        device.update(NEW_X[0], NEW_HOURS[0])
        sound = bytes(device.state)
        for bit in range(8 * len(sound)):
            device.state[bit // 8] ^= 1 << bit % 8
            assert device.update(NEW_X[0], NEW_HOURS[0]) == INVALID_STATE
            device.state[bit // 8] ^= 1 << bit % 8
        assert bytes(device.state) == sound
        for foreign in (other.learning_state(), model.learning_state(precision="int8")):
            device.state[:] = foreign.to_bytes()
            assert device.check() == INVALID_STATE
            assert np.isnan(device.predict(NEW_X[0])).all()
            for data in (sound, sound[:-1]):
                with pytest.raises(ElmgenError, match="corrupt, or belongs to another"):
                    foreign.restore(data)


def test_a_bad_sample_leaves_the_state_untouched(model):
    state = model.learning_state(0.9)
    before, rows = state.to_bytes(), np.tile(NEW_X[0], (4, 1))
    rows[0, 2], rows[1, 3] = np.nan, -270
    statuses = state.update(rows, [100, 100, np.inf, 1e6])
    assert statuses.tolist() == [INVALID_INPUT, OUT_OF_RANGE, INVALID_INPUT, OUT_OF_RANGE]
    assert state.to_bytes() == before


@pytest.mark.parametrize("kind", ["least squares", "logits"])
def test_a_classifier_stays_put_and_then_follows_drift(kind):
    rows, labels = datasets.quadrants(4000, 3, wrong_labels=0)
    labels = np.array(["a", "b", "c", "d"])[labels]
    if kind == "logits":
        regression = pytest.importorskip("sklearn.linear_model").LogisticRegression()
        model = from_sklearn(regression.fit(rows[:2000], labels[:2000]), rows[:2000], labels[:2000])
    else:
        model = ELM(n_hidden=24, n_components=0).fit(rows[:2000], labels[:2000]).model_
    state, test = model.learning_state(0.99, 5), slice(3000, None)
    trained = np.mean(model.predict(rows[test]) == labels[test])
    state.update(rows[2000:2500], labels[2000:2500])
    assert np.mean(state.predict(rows[test]) == labels[test]) > trained - 0.04
    shifted = rows + np.array([1.5, 0, 0])
    frozen = np.mean(model.predict(shifted[test]) == labels[test])
    state.update(shifted[2500:3000], labels[2500:3000])
    assert np.mean(state.predict(shifted[test]) == labels[test]) > frozen + 0.05
    assert state.update(rows[:1], ["e"]).tolist() == [INVALID_INPUT]


def test_a_wide_readout_keeps_nothing_and_names_the_cure(tmp_path):
    ELM(n_hidden=400).fit(X, HOURS).save(tmp_path / "wide.npz")
    assert (tmp_path / "wide.npz").stat().st_size < 100_000
    with pytest.raises(ElmgenError, match="--hidden 256 or fewer"):
        load(tmp_path / "wide.npz").generate("stm32f4", learn=True)


def test_the_state_counts_in_the_fit_check(model):
    model.generate("stm32f0", ram=1500)
    with pytest.raises(ElmgenError, match=r"does not fit stm32f0: .* B of RAM"):
        model.generate("stm32f0", ram=1500, learn=True)


def test_the_search_leaves_room():
    found = Auto("stm32f4", max_ram=2000, learn=True, novelty=True, closed_form=True, effort=0.25)
    built = found.fit(*datasets.saddle(600)).model_.generate("stm32f4", learn=True, novelty=True)
    assert len(built.model.learning_state().to_bytes()) < built.cost.ram <= 2000


def test_builds_that_do_not_ask_hold_none_of_it(model):
    files = model.generate("stm32f4").files
    assert not any(word in text for text in files.values() for word in ("elm_state", "novelty", "absorb"))


def test_the_statistics_of_few_rows_are_not_kept():
    few = ELM(n_hidden=16).fit(X[:40], HOURS[:40]).model_
    assert few.statistics.prior.source == "made-up rows"
    assert not few.learning_state().update(X[:5], HOURS[:5]).any()


def test_a_column_that_stirs_once_does_not_give_its_row_away():
    rows = np.column_stack([X, np.arange(len(X)) == 7])
    model = Linear().fit(rows, HOURS).model_
    factor = model.statistics.prior.triangle(model.program, classifier=False)
    assert np.abs(factor[1:-1, -1]).max() < 1e-9
    assert np.abs(model.statistics.novelty.distance.whitening[:, -1, 1:-1]).max() < 1e-9


def test_a_learner_with_statistics_still_pickles(elm):
    copy = pickle.loads(pickle.dumps(elm.model_))
    assert copy.learning_state().to_bytes() == elm.model_.learning_state().to_bytes()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.learning_state(0.2), "forgetting must be from 0.5 to 1"),
        (lambda model: model.learning_state(1, 0), "prior_rows from"),
        (lambda model: model.learning_state().update(X[:3], HOURS[:2]), "there are 3 rows"),
        (lambda model: model.learning_state().update(X[:1], ["many"]), "must be numbers"),
        (lambda _: Anomaly().fit(X).model_.learning_state(), "anomaly model has no readout"),
        (lambda _: Linear().fit(X, HOURS * 1e20).model_.learning_state(), "too large or too small"),
    ],
)
def test_what_cannot_learn_says_why(model, call, message):
    with pytest.raises(ElmgenError, match=message):
        call(model)


def test_nitrogen_oxides_are_tracked_over_two_years(data_dir):
    from benchmarks.on_device import NODES, nitrogen_oxides, tracked

    rows, y, *test = nitrogen_oxides(data_dir)
    with Device(ELM(n_hidden=NODES).fit(rows, y).model_, "int8") as device:
        assert tracked(device, *test, 0.8, NODES + 1) <= 5.5
