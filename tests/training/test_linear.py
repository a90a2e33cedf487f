import logging
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks import nist
from elmgen import ElmgenError, Linear, load
from elmgen.data.dataset import Dataset
from elmgen.data.split import Split

NIST_DIGITS = dict(zip(nist.PROBLEMS, (13, 12, 14, 14, 13, 7, 12, 12, 12, 12, 12), strict=True))


def problem(n_rows=200, n_inputs=4, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_inputs))
    return X, 3 + X @ np.arange(1.0, n_inputs + 1) + noise * rng.standard_normal(n_rows)


def collinear(n_rows, n_inputs):
    rng = np.random.default_rng(0)
    causes = rng.standard_normal((n_rows, 3))
    X = causes @ rng.standard_normal((3, n_inputs)) + 0.01 * rng.standard_normal((n_rows, n_inputs))
    return X, causes.sum(axis=1) + 0.5 * rng.standard_normal(n_rows)


def with_ones(X):
    return np.column_stack([np.ones(len(X)), X])


def parameters(fit):
    return np.append(fit.intercept_, fit.coef_)


@pytest.mark.parametrize("by_degree", [False, True])
@pytest.mark.parametrize("name", nist.PROBLEMS)
def test_nist_digits_and_standard_errors(data_dir, name, by_degree):
    reference = nist.read(data_dir, name)
    fit = reference.fit(by_degree)
    assert reference.digits(fit) >= NIST_DIGITS[name]
    errors = fit.report_["coefficients"]["errors"][0]
    np.testing.assert_allclose(errors, reference.errors, rtol=1e-6, atol=1e-8 * (not reference.errors.any()))


@pytest.mark.parametrize("by_degree", [False, True])
def test_a_large_residual_costs_no_digits(by_degree):
    x = np.arange(21.0)[:, None]
    powers = x ** np.arange(1, 6)
    # A sixth difference is orthogonal to every polynomial of degree five, so the answer is exactly all ones.
    residual = 1e4 * np.convolve(np.arange(15) % 4 - 1, [1, -6, 15, -20, 15, -6, 1])
    fit = Linear(0, degree=5 if by_degree else 1).fit(
        x if by_degree else powers, 1 + powers.sum(axis=1) + residual
    )
    np.testing.assert_allclose(parameters(fit), 1, rtol=1e-14)


def test_coefficients_errors_and_leave_one_out_match_the_textbook():
    X, y = problem(40)
    fit, A = Linear().fit(X, y), with_ones(X)
    expected, squares = np.linalg.lstsq(A, y)[:2]
    np.testing.assert_allclose(parameters(fit), expected, rtol=1e-12)
    errors = np.sqrt(squares / 35 * np.linalg.inv(A.T @ A).diagonal())
    np.testing.assert_allclose(fit.report_["coefficients"]["errors"][0], errors, rtol=1e-10)
    missed = [y[i] - A[i] @ np.linalg.lstsq(np.delete(A, i, 0), np.delete(y, i))[0] for i in range(40)]
    figures = fit.report_["validation"]["targets"][0]
    assert figures["rmse"] == pytest.approx(np.sqrt(np.mean(np.square(missed))), rel=1e-4)
    assert figures["mae"] == pytest.approx(np.abs(missed).mean(), rel=1e-4)


def test_the_ridge_is_relative_and_spares_the_intercept():
    from sklearn.linear_model import Ridge

    X, y = problem()
    X, y = X * [1e-9, 1, 1e6, 5] + [0, 101325, 0, 0], y + 1e6
    standardized = (X - X.mean(axis=0)) / X.std(axis=0)
    expected = Ridge(alpha=0.3 * len(X)).fit(standardized, y).predict(standardized)
    np.testing.assert_allclose(Linear(alpha=0.3).fit(X, y).predict(X), expected, rtol=0, atol=1e-7)


def test_without_an_intercept_a_column_of_ones_takes_its_place():
    X, y = problem()
    fit = Linear(fit_intercept=False).fit(with_ones(X), y)
    assert fit.intercept_ == 0
    np.testing.assert_allclose(fit.coef_, parameters(Linear().fit(X, y)), rtol=1e-13)


def test_two_points_give_their_line():
    assert Linear().fit([[3], [4]], [10.0, 20.0]).predict([[3.4]]) == pytest.approx([14])


def test_a_constant_column_gets_no_weight_and_no_ridge():
    X, y = problem()
    fit = Linear().fit(np.column_stack([np.full(len(X), 0.998), X]), y)
    assert (fit.coef_[0], fit.alpha_) == (0, 0)
    assert "Constant, so given no weight: 'x0'" in fit.summary()


def test_dependent_columns_get_a_ridge_and_are_named(caplog):
    X, y = problem()
    X = np.column_stack([X, X[:, 0] - 2 * X[:, 2], X[:, 1]])
    with caplog.at_level(logging.INFO, "elmgen"):
        fit = Linear().fit(X, y)
    assert "combinations of others" in caplog.text
    assert fit.alpha_ > 0 and fit.score(X, y) > 0.999
    found = fit.report_["diagnosis"]
    assert (found["rank"], found["terms"]) == (4, 6)
    assert [(e["drop"], e["with"]) for e in found["collinear"]] == [("x4", ["x0", "x2"]), ("x5", ["x1"])]


@pytest.mark.parametrize(("n_inputs", "reason"), [(35, "collinear"), (300, "short of rows")])
def test_a_ridge_is_chosen_where_it_clearly_helps(n_inputs, reason):
    X, y = collinear(540, n_inputs)
    fit = Linear().fit(X[:40], y[:40])
    assert fit.report_["ridge_reason"] == reason
    assert fit.score(X[40:], y[40:]) > max(0.85, Linear(alpha=0).fit(X[:40], y[:40]).score(X[40:], y[40:]))


def test_plenty_of_rows_keep_plain_least_squares_unless_asked():
    X, y = collinear(1000, 6)
    assert Linear().fit(X, y).alpha_ == 0
    assert Linear(alpha="cv").fit(X, y).alpha_ > 0


@pytest.mark.parametrize("n_rows", [300, 20_000])
def test_duplicates_outliers_and_scales_are_reported(n_rows):
    X, y = problem(n_rows)
    X[:7], y[:7] = X[-7:], y[-7:]
    X[:, 0] *= 1e-9
    y[20:23] = 9999
    fit = Linear().fit(X, y)
    found = fit.report_["diagnosis"]
    assert (found["duplicate_rows"], found["outlying_targets"]) == (7, [["y", 3]])
    assert found["scales"]["smallest"] == "x0"
    assert all(word in fit.summary() for word in ("Duplicates: 7 rows", "Outliers", "Scales differ"))


def test_duplicates_among_very_many_rows_are_estimated():
    X, y = problem(300_000, 1)
    found = Linear().fit(np.vstack([X, X[:150_000]]), np.append(y, y[:150_000])).report_["diagnosis"]
    assert found["duplicate_rows"] == pytest.approx(150_000, rel=0.03)


def test_winsorising_clips_the_target():
    X, y = problem(1000)
    y[:3] = 9999
    expected = Linear().fit(X, np.clip(y, *np.quantile(y, [0.01, 0.99])))
    np.testing.assert_allclose(Linear(winsorize=0.01).fit(X, y).coef_, expected.coef_, rtol=1e-12)


def table(n_rows=300):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"p": rng.uniform(101275, 101375, n_rows), "pipe": rng.choice(list("abc"), n_rows)})
    frame["t"] = rng.uniform(-5, 40, n_rows)
    y = 2 + 0.01 * (frame.p - 101325) ** 2 + 0.5 * frame.t**2 + frame["pipe"].map({"a": 0, "b": 7, "c": -3})
    return frame, y.to_numpy()


def test_polynomial_terms_and_categories_in_the_users_units():
    frame, y = table()
    fit = Linear(degree=2).fit(frame, y)
    found = dict(zip(fit.term_names_, fit.coef_, strict=True))
    expected = {
        "p": -2026.5,
        "t": 0,
        "p^2": 0.01,
        "p*t": 0,
        "t^2": 0.5,
        "pipe=a": 0,
        "pipe=b": 7,
        "pipe=c": -3,
    }
    assert found == pytest.approx(expected, abs=1e-8)
    np.testing.assert_allclose(fit.predict(frame), y, atol=1e-9)
    np.testing.assert_allclose(fit.decision(frame, "float")[:, 0], y, atol=0.02)
    assert Linear(degree=2, interaction_only=True).fit(frame, y).term_names_[:4] == [
        "p",
        "t",
        "p*t",
        "pipe=a",
    ]


def test_several_targets_are_fitted_each_as_if_alone():
    X, y = problem()
    fit = Linear().fit(X, np.column_stack([y, 1e-9 * y**2]))
    np.testing.assert_allclose(fit.coef_[1], Linear().fit(X, 1e-9 * y**2).coef_, rtol=1e-14)


@pytest.mark.parametrize(
    "settings", [{}, {"degree": 3}, {"degree": 2, "alpha": 0.1}, {"fit_intercept": False}]
)
def test_rows_added_in_any_batches_give_the_same_fit(settings):
    X, y = problem()
    order = np.argsort(X[:, 0])
    X, y = X[order] * [1, 1e-6, 1, 1] + [0, 0, 30, 0], y[order]
    whole, parts = Linear(**settings).fit(X, y), Linear(**settings)
    for rows in np.split(np.arange(len(X)), [1, 2, 10, 150]):
        parts.partial_fit(X[rows], y[rows])
    merged = Linear(**settings).fit(X[:70], y[:70]).merge(Linear(**settings).fit(X[70:], y[70:]))
    for fit in (parts, merged):
        np.testing.assert_allclose(parameters(fit), parameters(whole), rtol=1e-8)


def test_added_rows_are_as_accurate_as_a_qr_solve():
    x = np.linspace(1, 3, 400)[:, None]
    X, fit = x ** np.arange(1, 9), Linear()
    for rows in np.array_split(X, 20):
        fit.partial_fit(rows, 1 + rows.sum(axis=1))
    assert fit.report_["diagnosis"]["condition"] > 1e7  # where normal equations keep no digit
    np.testing.assert_allclose(parameters(fit), 1, rtol=1e-6)


def test_a_subset_is_the_fit_of_those_columns():
    frame, y = table()
    found, expected = (
        Linear(degree=2).fit(frame, y).subset(["t", 1]),
        Linear(degree=2).fit(frame[["pipe", "t"]], y),
    )
    np.testing.assert_allclose(parameters(found), parameters(expected), rtol=1e-10)
    np.testing.assert_allclose(found.predict(frame), expected.predict(frame), rtol=1e-10)


def test_a_saved_model_resumes_without_its_rows(tmp_path):
    frame, y = table()
    y = y + np.random.default_rng(0).standard_normal(len(y))
    Linear(degree=2).fit(frame[:200], y[:200]).save(tmp_path / "old.npz")
    Linear.resume(tmp_path / "old.npz").partial_fit(frame[200:], y[200:]).save(tmp_path / "new.npz")
    model = load(tmp_path / "new.npz")
    np.testing.assert_allclose(
        model.predict(frame), Linear(degree=2).fit(frame, y).predict(frame), rtol=1e-10
    )
    np.testing.assert_allclose(model.decision(frame, "int16")[:, 0], model.predict(frame), atol=0.5)
    smaller = Linear.resume(model).subset(["t"])
    np.testing.assert_allclose(smaller.coef_, Linear(degree=2).fit(frame[["t"]], y).coef_, rtol=1e-10)


def test_a_resumed_model_chooses_its_ridge_from_the_statistics():
    X, y = problem(300, 40, noise=200)
    fit = Linear(alpha="cv").fit(X, y)
    assert 0.3 <= Linear.resume(fit.model_).alpha_ / fit.alpha_ <= 3.4


def test_statistics_that_could_give_rows_away_are_not_saved():
    frame, y = table()
    rare = frame.assign(pipe=["z", *frame["pipe"][1:]])
    spike = frame.assign(flag=np.arange(len(y)) == 5)
    assert Linear().fit(frame, y).model_.state
    for X, targets in ((frame[:10], y[:10]), (rare, y), (spike, y)):
        with pytest.raises(ElmgenError, match="keeps no statistics"):
            Linear.resume(Linear().fit(X, targets).model_)


def test_groups_are_held_out_together():
    X, y = problem(30, 20, noise=30)
    X, y, groups = np.repeat(X, 10, axis=0), np.repeat(y, 10), np.repeat(np.arange(30), 10)
    by_row = Linear(alpha="cv").fit(replace(Dataset.from_arrays(X, y), split=Split("random")))
    by_group = Linear(alpha="cv").fit(Dataset.from_arrays(X, y, groups=groups))
    assert by_group.report_["validation"]["method"] == "folds of whole groups"
    assert by_group.alpha_ > 3 * by_row.alpha_


def test_unlike_fits_do_not_merge():
    X, y = problem()
    with pytest.raises(ElmgenError, match="input names differ"):
        Linear().fit(X, y).merge(Linear().fit(X[:, :2], y))
    with pytest.raises(ElmgenError, match="differ in degree"):
        Linear().fit(X, y).merge(Linear(degree=2).fit(X, y))


@pytest.mark.parametrize("places", [4, 6, 9])
@pytest.mark.parametrize("seed", range(4))
def test_a_rounded_copy_of_other_inputs_gets_no_huge_weight(places, seed):
    rng = np.random.default_rng(seed)
    volts, amps = rng.uniform(1, 30, (2, 120))
    y = 3 * volts - amps + rng.normal(0, 0.5, 120)
    for derived in (volts / 3.7, (volts + amps) / 3):
        fit = Linear().fit(np.c_[volts, amps, derived.round(places)], y)
        assert np.abs(fit.coef_).max() < 10
        assert np.abs(fit.predict(np.c_[volts, amps, derived.round(2)]) - 3 * volts + amps).max() < 0.5


def test_a_tiny_difference_that_the_target_follows_keeps_its_weight():
    rng = np.random.default_rng(0)
    common, signal = rng.uniform(0, 5, 200), rng.normal(0, 1e-6, 200)
    fit = Linear().fit(np.c_[common, common + signal], 1e6 * signal + rng.normal(0, 0.1, 200))
    assert fit.coef_ == pytest.approx([-1e6, 1e6], rel=0.03)
