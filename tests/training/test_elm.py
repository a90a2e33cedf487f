import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from elmgen import ELM, ElmgenWarning, datasets
from elmgen.data.dataset import Dataset
from elmgen.data.split import Split
from elmgen.training.elm import fitting
from elmgen.training.random_layer import SCHEMES


def rmse(fit, X, y):
    return np.sqrt(np.mean((fit.predict(X) - y) ** 2))


def waves(n_rows, n_inputs=3, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_inputs))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + noise * rng.standard_normal(n_rows)


def test_the_saddle_needs_no_tuning():
    assert rmse(ELM(n_hidden=2000).fit(*datasets.saddle(20_000)), *datasets.saddle(2000, seed=1)) <= 0.0005


@pytest.mark.parametrize("n_components", [2, None])
def test_shared_units_are_not_standardised(n_components):
    fit = ELM(n_components, 600).fit(*datasets.quadrants())
    assert (fit.standardize_, fit.n_components_) == (False, 2)
    assert fit.score(*datasets.quadrants(seed=1)) >= 0.96
    assert fit.report_["variance_kept"] == pytest.approx(18 / 48, abs=0.01)


def test_mixed_units_are_standardised():
    X, y = waves(1500)
    fit = ELM(n_hidden=200).fit(X * [5e-9, 2e6, 50] + [0, 0, 101325], y)
    assert fit.standardize_ and fit.report_["validation"]["targets"][0]["r2"] > 0.9


def test_mnist(data_dir):
    with np.load(data_dir / "mnist.npz") as data:
        fit = ELM(32, 1000).fit(data["X_train"], data["y_train"])
        assert fit.score(data["X_test"], data["y_test"]) >= 0.96


def test_rescaling_the_hidden_layer_changes_no_prediction():
    X, y = waves(400)
    fits = [ELM(0, 50, alpha=0.01, scale_normalize=False, standardize=True) for _ in range(2)]
    plain = fits[0].fit(X, y).predict(X)
    with pytest.MonkeyPatch.context() as patch:
        uniform = SCHEMES["uniform"]
        patch.setitem(SCHEMES, "uniform", lambda *a: 1000 * uniform(*a))
        np.testing.assert_allclose(fits[1].fit(X, y).predict(X), plain, atol=1e-9)
    np.testing.assert_allclose(fits[1].hidden_.weights, 1000 * fits[0].hidden_.weights)


@pytest.mark.parametrize("single", [True, False])
@pytest.mark.parametrize("alpha", [None, 1e-7])
def test_float32_products_are_used_only_where_they_cost_nothing(monkeypatch, single, alpha):
    X, y = waves(3000, 24, 0.5) if single else datasets.saddle(3000)
    exact = ELM(0, 500, alpha=alpha).fit(X, y)
    monkeypatch.setattr(fitting, "worth_single", lambda *_: True)
    monkeypatch.setattr(fitting, "_SINGLE_DIMENSIONS", 0)
    fast = ELM(0, 500, alpha=alpha).fit(X, y)
    assert fast._layers.gram.single == single
    assert rmse(fast, X, y) == pytest.approx(rmse(exact, X, y), rel=1e-3)


def test_repeated_rows_do_not_lead_to_overfitting():
    X, y = waves(300, noise=0.5)
    once, thrice = (ELM(n_hidden=400).fit(np.tile(X, (n, 1)), np.tile(y, n)) for n in (1, 3))
    test = waves(2000, noise=0, seed=1)
    assert rmse(thrice, *test) < 1.15 * rmse(once, *test)


def test_a_table_of_few_different_rows_is_learned():
    X = np.tile([[0, 0], [0, 1], [1, 0], [1, 1.0]], (50, 1))
    assert rmse(ELM().fit(X, X[:, 0] != X[:, 1], task="regression"), X, X[:, 0] != X[:, 1]) < 1e-3


def test_groups_keep_near_copies_from_flattering_a_small_ridge():
    X, y = waves(100, noise=0.7)
    groups = np.repeat(np.arange(100), 8)
    X, y = X[groups] + 0.01 * waves(800, seed=2)[0], y[groups]
    order = np.random.default_rng(0).permutation(len(X))
    X, y, groups = X[order], y[order], groups[order]
    by_row = ELM(n_hidden=200).fit(replace(Dataset.from_arrays(X, y), split=Split("random")))
    by_group = ELM(n_hidden=200).fit(X, y, groups=groups)
    assert ELM(n_hidden=200).fit(X, y).alpha_ == by_group.alpha_
    test = waves(2000, noise=0, seed=1)
    assert rmse(by_group, *test) < 0.8 * rmse(by_row, *test)
    assert by_group.report_["validation"]["method"] == "folds of whole groups"


def test_categories_are_one_hot():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"mode": rng.choice(["idle", "run", "stop"], 600), "x": rng.uniform(-1, 1, 600)})
    y = np.where(frame["mode"] == "run", frame.x**2, -frame.x)
    assert ELM().fit(frame, y).score(frame, y) > 0.995


def test_small_batches_wait_for_enough_rows():
    X, y = waves(600)
    parts = ELM()
    for rows in np.split(np.argsort(X[:, 0]), [1, 5, 300]):
        parts.partial_fit(X[rows], y[rows])
    order = np.argsort(X[:, 0])
    np.testing.assert_array_equal(parts.predict(X), ELM().fit(X[order], y[order]).predict(X))


def test_added_rows_give_the_ridge_solution_of_all_rows():
    X, y = waves(7000)
    fit = ELM(0, 40, alpha=0.01)
    for rows in np.array_split(np.arange(len(X)), 14):
        fit.partial_fit(X[rows], y[rows])
    nodes = fit.model_.program[:-2].evaluate(X)
    nodes -= nodes.mean(axis=0)
    gram = nodes.T @ nodes
    weights = np.linalg.solve(gram + 0.01 * gram.trace() / 40 * np.eye(40), nodes.T @ y)
    np.testing.assert_allclose(fit.predict(X), nodes @ weights + y.mean(), atol=1e-9)
    assert fit.report_["rows"] == 7000


def test_an_input_that_starts_to_vary_too_late_is_reported():
    X, y = waves(200)
    fit = ELM().fit(X * [1, 1, 0], y)
    with pytest.warns(ElmgenWarning, match="'x2' was constant"):
        fit.partial_fit(X, y)


def test_magnitude_beats_random_at_deep_cuts():
    whole, test = ELM(0, 600).fit(*waves(3000, 5)), waves(2000, 5, seed=1)
    errors = {m: rmse(copy.copy(whole).prune(30, method=m), *test) for m in ("magnitude", "energy", "random")}
    assert max(errors["magnitude"], errors["energy"]) < 0.85 * errors["random"]
    assert whole.n_hidden_ == 600


def test_pruning_at_fit_time_equals_pruning_afterwards():
    X, y = waves(500)
    early, late = ELM(0, 100, prune="energy", keep=20).fit(X, y), ELM(0, 100).fit(X, y)
    late.predict(X)
    np.testing.assert_array_equal(late.prune(keep=20, method="energy").predict(X), early.predict(X))
    assert early.n_params_ == 20 * 4 + 21
    assert "20 ReLU nodes (pruned from 100)" in late.summary()


def test_a_threshold_keeps_the_large_readout_weights():
    fit = ELM(0, 100).fit(*waves(500))
    size = np.abs(fit.model_.program.layers[-1].weights[0])
    kept = fit.hidden_.weights[size >= 0.3 * size.max()]
    np.testing.assert_array_equal(fit.prune(threshold=0.3).hidden_.weights, kept)


def test_tuning_the_bias_ratio_finds_one_that_suits_the_data():
    fit = ELM(n_hidden=150).tune_bias_ratio(*datasets.saddle(1500), ratios=(0.01, 1, 50))
    assert fit.bias_ratio == 1 and fit.bias_ratio_losses_[50] > 10 * fit.bias_ratio_losses_[1]


def test_dead_nodes_are_counted():
    X, y = waves(500)
    fit = ELM(0, 200, bias_ratio=30).fit(X, y)
    nodes = fit.model_.program[:-2].evaluate(X)
    assert fit.report_["nodes"]["dead_nodes"] == (nodes.max(axis=0) == 0).sum() > 50
    assert (
        fit.report_["nodes"]["effective_rank"] < ELM(0, 200).fit(X, y).report_["nodes"]["effective_rank"] / 3
    )


def test_more_components_than_the_data_has():
    X, y = waves(300)
    fit = ELM(32, 50, whiten=True).fit(np.column_stack([X, X[:, 0]]), y)
    assert fit.n_components_ == 3 and fit.report_["variance_kept"] == pytest.approx(1)
