"""What both learners promise."""

import json
import pickle
import subprocess
import sys
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from elmgen import ELM, Anomaly, Auto, ElmgenError, Linear, datasets, load
from elmgen.training.summary import describe

both = pytest.mark.parametrize("learner", [Linear, partial(ELM, n_hidden=40)], ids=["linear", "elm"])
X, LIFE = datasets.bearing_life(300)
STATE = np.where(LIFE > 2000, "good", "worn")


@both
def test_scikit_learn_accepts_it(learner):
    assert cross_val_score(make_pipeline(StandardScaler(), learner()), X, LIFE).min() > 0.9
    search = GridSearchCV(learner(task="classification"), {"alpha": [1e-3, 1e3]}, scoring="neg_log_loss")
    assert search.fit(X, STATE).best_score_ > -0.3
    assert cross_val_score(learner(), X, STATE, scoring="roc_auc").min() > 0.95
    fit = learner().fit(X, STATE)
    assert not hasattr(clone(fit), "classes_") and clone(fit).get_params() == fit.get_params()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fit)).predict_proba(X), fit.predict_proba(X))


ESTIMATORS = [
    *(learner(task=task) for learner in (Linear, ELM) for task in (None, "regression", "classification")),
    Anomaly(),
    Auto(closed_form=True, effort=0.05),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_scikit_learns_own_checks_pass(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert len(results) > 35
    assert {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"} == {}


@both
def test_cross_validation_stratifies_classes_but_not_quantities(learner):
    order = np.argsort(STATE)
    assert (
        cross_val_score(make_pipeline(StandardScaler(), learner()), X[order], STATE[order], cv=2).min() > 0.8
    )
    assert cross_val_score(learner(), X, (1000 * LIFE).astype(int)).min() > 0.9


def test_an_anomaly_model_ends_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), Anomaly()).fit(X)
    assert pipeline.predict([X.mean(axis=0), 3 * X.max(axis=0)]).tolist() == [0, 1]


def test_the_prune_setting_and_method_live_together():
    learner = clone(ELM(prune="energy", keep=8)).set_params(prune="random")
    assert repr(learner) == "ELM(prune='random', keep=8)"
    assert learner.fit(X, LIFE).prune(keep=4).n_hidden_ == 4


def test_heavy_imports_are_left_out():
    script = """
import sys, elmgen, elmgen.training.summary
assert "scipy" not in sys.modules
for learner in elmgen.ELM, elmgen.Linear:
    learner().fit(*elmgen.datasets.saddle(50)).summary()
assert not {"sklearn", "pandas"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@both
@pytest.mark.parametrize("y", [LIFE, STATE], ids=["values", "classes"])
def test_the_saved_model_is_the_same_every_time_and_predicts_alike(learner, y, tmp_path):
    for name in "ab":
        fit = learner().fit(X.copy(), y)
        fit.save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    model = load(tmp_path / "a")
    np.testing.assert_array_equal(model.predict(X), fit.predict(X))
    assert describe(model.report) == fit.summary()
    assert json.loads(json.dumps(fit.report_, allow_nan=False)) == model.report


@both
def test_the_callers_arrays_are_neither_changed_nor_kept(learner):
    rows, y = np.asfortranarray(X), LIFE.copy()
    fit = learner().fit(rows, y)
    assert np.array_equal(rows, X) and np.array_equal(y, LIFE)
    rows[:], y[:] = 0, 0
    assert fit.report_ == learner().fit(np.asfortranarray(X), LIFE).report_


@both
def test_frames_are_matched_by_name_and_gaps_filled(learner):
    frame = pd.DataFrame(X, columns=datasets.BEARING_INPUTS)
    frame.iloc[3, 1] = np.nan
    fit = learner().fit(frame, pd.Series(LIFE, name="life"))
    np.testing.assert_allclose(fit.predict(frame.iloc[:, ::-1]), fit.predict(frame), atol=1e-9)
    assert tuple(fit.feature_names_in_) == datasets.BEARING_INPUTS and "life" in fit.summary()


@both
def test_probabilities_are_calibrated(learner):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((12_000, 3))
    y = (1.5 * rows + rng.gumbel(size=rows.shape)).argmax(axis=1)
    probabilities = learner().fit(rows[:2000], y[:2000]).predict_proba(rows[2000:])
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == y[2000:]
    for part in np.array_split(np.argsort(confidence), 5):
        assert confidence[part].mean() == pytest.approx(right[part].mean(), abs=0.05)


@both
def test_classes_can_arrive_in_later_batches(learner):
    fit = learner()
    for label in ("worn", "good"):
        fit.partial_fit(X[label == STATE], STATE[label == STATE], classes=["worn", "good"])
    assert fit.score(X, STATE) > 0.9 and fit.decision(X).shape == (300, 2)
    assert fit.score(X, ["new"] * 300) == 0
    with pytest.raises(ElmgenError, match="unknown class"):
        fit.partial_fit(X[:1], ["new"])
    assert fit.report_["rows"] == 300


@both
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("rows", "y"),
    [(X[:1], LIFE[:1]), (np.ones((20, 3)), np.full(20, 2.5)), (X, np.full(300, 0.1)), (X[:, :1] * 0, LIFE)],
    ids=["one row", "all constant", "constant target", "constant input"],
)
def test_data_with_nothing_to_learn_gives_the_mean(learner, rows, y, tmp_path):
    fit = learner().fit(rows, y)
    fit.save(tmp_path / "model.npz")
    np.testing.assert_allclose(fit.predict(rows), y.mean())
    assert fit.summary()


@both
def test_ten_times_the_rows_need_no_more_memory(learner):
    def peak(n_rows):
        rows = np.random.default_rng(0).integers(256, size=(n_rows, 200), dtype=np.uint8)
        y = rows[:, 0] / 3
        settings = {} if learner is Linear else {"n_components": 8, "standardize": True}
        tracemalloc.start()
        learner(alpha=0.1, **settings).fit(rows, y)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(120_000) < 1.15 * peak(12_000)


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (Linear(alpha=-1), "alpha must be"),
        (Linear(alpha="auto"), "or 'cv'"),
        (Linear(degree=0), "degree must be"),
        (Linear(degree=40), "polynomial terms is past"),
        (Linear(winsorize=0.5), "below 0.5"),
        (Linear(entry="int"), "unknown entry"),
        (ELM(n_hidden=0), "n_hidden must be"),
        (ELM(n_hidden=10**9), "hidden nodes is past"),
        (ELM(n_components=0.95), "whole number"),
        (ELM(alpha=float("nan")), "alpha must be"),
        (ELM(scheme="normall"), "Did you mean 'normal'"),
        (ELM(prune="energy"), "needs either keep"),
        (ELM(0, whiten=True), "whiten acts on"),
        (ELM(standardize="no"), "True or False"),
        (ELM(seed=-1), "seed must be"),
    ],
    ids=repr,
)
def test_bad_settings_are_named(learner, message):
    with pytest.raises(ElmgenError, match=message):
        learner.fit(X, LIFE)
    with pytest.raises(ElmgenError, match="not fitted"):
        learner.predict(X)


@both
def test_a_row_with_no_input_is_not_learned_from_and_gets_no_answer(learner):
    holed = np.vstack([X, np.full((60, X.shape[1]), np.nan)])
    fit = learner().fit(holed, np.append(LIFE, np.zeros(60)))
    np.testing.assert_array_equal(fit.predict(holed), [*learner().fit(X, LIFE).predict(X), *[np.nan] * 60])
    assert learner().fit(X, STATE).predict(holed[[0, -1]]).tolist() == [STATE[0], None]
