"""`auto` keeps small values and rare classes, and pays for no more than that."""

import numpy as np
import pytest

from elmgen import ELM, Linear, from_sklearn, window_data
from elmgen.data.dataset import Dataset
from elmgen.ir import PRECISIONS, Program
from elmgen.ops import Dense
from elmgen.training.reservoir import Reservoir
from tests.random_models import shaped_model

pytestmark = pytest.mark.filterwarnings("ignore::elmgen.ElmgenWarning")


def worst_relative_error(model, X):
    precision = model.generate("stm32f0").precision
    return np.quantile(np.abs(model.decision(X, precision) / model.decision(X) - 1), 0.99)


@pytest.mark.parametrize("decades", [3, 4.5, 7])
@pytest.mark.parametrize("signs", [[1], [-1, 1]])
def test_values_that_span_decades_keep_their_digits(decades, signs):
    rng = np.random.default_rng(0)
    x = rng.choice(signs, (1500, 1)) * 10 ** rng.uniform(-3, decades - 3, (1500, 1))
    fit = Linear(fit_intercept=False).fit(x[:400], 7 * x[:400, 0] * rng.normal(1, 0.03, 400))
    assert worst_relative_error(fit.model_, x[400:]) < 0.05
    assert worst_relative_error(Linear.resume(fit.model_).model_, x[400:]) < 0.05


def test_so_do_those_of_an_import_without_labels():
    from sklearn.linear_model import LinearRegression

    x = np.logspace(-2, 3, 500)[:, None]
    assert worst_relative_error(from_sklearn(LinearRegression().fit(x, 2 * x[:, 0]), x), x) < 0.05


@pytest.mark.parametrize("n_rows", [80, 3000])
@pytest.mark.parametrize("proportional", [0, 0.1])
def test_outputs_that_cross_zero_stay_in_fixed_point(n_rows, proportional):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 4))
    y = (X @ [1, -2, 0.5, 1]) * rng.normal(1, proportional, n_rows) + rng.normal(0, 0.02, n_rows)
    assert Linear().fit(X, y).model_.generate("stm32f0").precision in ("int8", "int16")


def imbalance(rng, n_rows, n_faults):
    """A fault is a small gap between two large readings."""
    faulty, level = rng.permutation(n_rows) < n_faults, rng.uniform(0, 500, n_rows)
    return np.column_stack(
        [level, level * 1.37 + 0.02 * faulty + rng.normal(0, 0.001, n_rows)]
    ), faulty.astype(int)


@pytest.mark.parametrize(
    ("n_rows", "n_faults", "batches"), [(4000, 6, 1), (300_000, 15, 1), (60_000, 10, 12)]
)
@pytest.mark.parametrize("step", [1, 5])
def test_a_rare_class_keeps_its_recall(n_rows, n_faults, batches, step):
    rng = np.random.default_rng(0)
    parts = zip(*(np.array_split(each, batches) for each in imbalance(rng, n_rows, n_faults)), strict=True)
    first, *rest = (Reservoir.of(Dataset.from_arrays(X, y, classes=[0, 1])) for X, y in parts)
    seen = sum(rest, first)
    assert seen.calibration.with_rare()[1].sum() == n_faults
    assert seen.labels.mean() < 0.002
    model = seen.model(Program((Dense(np.array([[0, 0], [-1.37, 1]]), np.array([0, -0.016])),)), None, step)
    assert not model.variants["int8"].fidelity.keeps_accuracy
    X, y = imbalance(rng, 2000, 1000)
    assert np.mean(model.decision(X, model.generate("stm32f0").precision).argmax(axis=1) == y) > 0.99


def test_the_windows_of_a_rare_class_are_measured():
    signals, labels = np.random.default_rng(0).normal(size=(30_000, 8, 1)), np.arange(30_000) % 6000 == 7
    data = window_data(signals, labels.astype(int), 8, window_features="rms")
    windows = Linear().fit(data.train)._reservoir.schema.source_windows
    assert windows.rare[1].tolist() == [1] * 5


def test_a_row_or_two_of_a_common_class_do_not_rule_out_int8():
    rng = np.random.default_rng(0)
    labels = rng.integers(20, size=4000)
    X = rng.normal(size=(20, 8))[labels] + rng.normal(0, 0.8, (4000, 8))
    assert ELM(n_hidden=48).fit(X, labels).model_.variants["int8"].fidelity.keeps_accuracy


@pytest.mark.parametrize("kind", ["mixed", "int16"])
@pytest.mark.parametrize("layers", [[], [(64, True)]])
@pytest.mark.parametrize("target", ["stm32f0", "stm32f4", "stm32h7"])
def test_no_precision_is_both_faster_and_more_accurate(kind, layers, target):
    model = shaped_model(np.random.default_rng(0), 16 if kind == "int16" else 8, layers, 1, kind=kind)[0]
    chosen = model.generate(target)
    for other in (model.generate(target, precision) for precision in [*PRECISIONS][:3]):
        assert other.cost.mean_cycles >= chosen.cost.mean_cycles or not other.fidelity.keeps_accuracy
