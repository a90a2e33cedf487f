from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

from elmgen import ELM, ElmgenWarning, Linear, evaluate, train
from elmgen.data.dataset import Dataset
from elmgen.data.split import Split
from elmgen.data.training_files import TrainingData

RNG = np.random.default_rng(0)
X = RNG.normal(size=(1500, 3))
Y = X @ [1.0, 2.0, 3.0] + RNG.normal(size=1500)
LABELS = np.array(["high", "low", "mid"])[np.digitize(Y, [-1, 2])]

pytestmark = pytest.mark.filterwarnings("error::elmgen.ElmgenWarning")


def rows(X, y, **split):
    return TrainingData(replace(Dataset.from_arrays(X, y), split=Split(**split)))


def test_regression_scores_agree_with_scikit_learn():
    targets = np.c_[Y, 100 * X[:, 0] ** 2]
    model = Linear().fit(X[:1000], targets[:1000]).model_
    found, predicted = evaluate(model, X[1000:], targets[1000:]), model.predict(X[1000:])
    peers = {
        "r2": metrics.r2_score,
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
    }
    for name, peer in peers.items():
        assert found[name] == pytest.approx(peer(targets[1000:], predicted))
        assert found["targets"][1][name] == pytest.approx(peer(targets[1000:, 1], predicted[:, 1]))


def test_class_scores_agree_with_scikit_learn_even_for_an_unseen_class():
    model = ELM(n_hidden=20).fit(X, LABELS).model_
    labels, predicted = np.where(np.arange(1500) % 50, LABELS, "idle"), model.predict(X)
    with pytest.warns(ElmgenWarning, match="idle"):
        found = evaluate(model, X, labels)
    assert found["accuracy"] == metrics.accuracy_score(labels, predicted)
    assert found["confusion"] == metrics.confusion_matrix(labels, predicted).tolist()
    expected = metrics.precision_recall_fscore_support(labels, predicted, zero_division=0)
    for name, values in zip(("precision", "recall", "f1", "rows"), expected, strict=True):
        assert [item[name] or 0 for item in found["classes"]] == pytest.approx(values)


@pytest.mark.parametrize(
    ("change", "what"),
    [(lambda x: x + 1, "mean"), (lambda x: 3 * x, "range"), (lambda x: 0 * x, "spread")],
    ids=["offset", "gain", "stuck"],
)
def test_drift_names_the_input(change, what):
    new = np.c_[X[:, :2], change(X[:, 2])]
    with pytest.warns(ElmgenWarning, match="drifted.*'x2'"):
        (found,) = evaluate(Linear().fit(X, Y).model_, new, Y)["drift"]
    assert found["input"] == "x2" and what in found["changed"]


@pytest.mark.parametrize("n_rows", [1, 5, 30, 500])
def test_rows_from_the_same_source_have_not_drifted(n_rows):
    assert evaluate(Linear().fit(X[:1000], Y[:1000]).model_, X[-n_rows:], Y[-n_rows:])["drift"] == []


@pytest.mark.parametrize(
    ("n_rows", "share", "scored"), [(100, None, 100), (1500, None, 1200), (1500, 0.3, 450)]
)
def test_the_score_is_from_unseen_rows_and_the_model_from_all(n_rows, share, scored):
    noise, y = RNG.normal(size=(n_rows, n_rows // 3)), Y[:n_rows]
    model = train(rows(noise, y), Linear(alpha=0), validation=share)
    assert model.report["held_out"]["rows"] == scored
    assert model.report["held_out"]["r2"] < 0 < 0.2 < evaluate(model, noise, y)["r2"]
    assert np.array_equal(model.predict(noise), Linear(alpha=0).fit(noise, y).predict(noise))


def test_test_rows_change_the_score_and_never_the_model():
    data = rows(X, Y)
    models = [
        train(TrainingData(data.train, Dataset.to_score(X[:99], y[:99], data.train.schema)), ELM(n_hidden=20))
        for y in (Y, -Y)
    ]
    assert models[0].report["held_out"]["r2"] > 0.8 > 0 > models[1].report["held_out"]["r2"]
    assert np.array_equal(models[0].predict(X), models[1].predict(X))


def test_groups_expose_a_model_that_only_recognises_its_recordings():
    groups = np.arange(1500) // 50
    X_seen, y = X[groups] + 0.01 * X, RNG.normal(size=30)[groups]
    at_random, by_group = (
        train(data, ELM(n_hidden=100)).report["held_out"]["r2"]
        for data in (rows(X_seen, y, by="random"), rows(X_seen, y, by="group", recordings=groups))
    )
    assert at_random > 0.9 > 0.3 > by_group


def test_by_time_the_latest_rows_are_scored():
    y = Y + 100 * (np.arange(1500) >= 1200)
    held_out = train(rows(X, y, by="time", times=np.arange(1500)), Linear()).report["held_out"]
    assert held_out["rows"] == 300 and held_out["mae"] == pytest.approx(100, abs=1)


@pytest.mark.parametrize(("settings", "fits"), [({}, 1), ({"keep": 5}, 2)])
def test_a_big_fit_is_repeated_only_if_its_own_score_is_flattered(monkeypatch, settings, fits):
    calls, fit = [], ELM.fit
    monkeypatch.setattr(ELM, "fit", lambda self, data: calls.append(data) or fit(self, data))
    big = RNG.normal(size=(20_000, 2))
    held_out = train(rows(big, big[:, 0] > 0), ELM(n_hidden=16, **settings)).report["held_out"]
    assert len(calls) == fits and np.trace(held_out["confusion"]) > 0.9 * held_out["rows"]
