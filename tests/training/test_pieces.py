from fractions import Fraction

import numpy as np
import pytest

from elmgen.training.algebra.gram import Gram
from elmgen.training.algebra.pca import fit_pca
from elmgen.training.algebra.ridge import RidgePath
from elmgen.training.linear.exact import Wide, pieces, product
from elmgen.training.random_layer import SCHEMES, draw_weights, random_layer
from elmgen.training.validation import first_of_the_best

ROWS = np.random.default_rng(0).standard_normal((500, 6)) * [9, 5, 3, 1, 1, 0.1] + 0.3


@pytest.mark.parametrize(("real", "tolerance"), [(np.float64, 1e-13), (np.float32, 2e-6)])
def test_gram_matrices_add_and_subtract(real, tolerance):
    rows = np.tile(ROWS, (80, 1))
    whole, part = (Gram.of(np.array_split(r.astype(real), 40), 6) for r in (rows, rows[:300]))
    for gram, expected in ((whole, rows), (whole - part, rows[300:]), (part + part, rows[:300])):
        covariance = np.cov(expected.T, bias=True)
        np.testing.assert_allclose(np.triu(gram.scatter() / gram.count - covariance), 0, atol=81 * tolerance)


@pytest.mark.parametrize(
    ("shape", "method"), [((400, 30), "covariance"), ((40, 3000), "rows"), ((1400, 2600), "iteration")]
)
def test_every_pca_method_finds_the_leading_axes(shape, method):
    rng = np.random.default_rng(0)
    rows = (rng.standard_normal((shape[0], 4)) * [8, 6, 4, 2]) @ rng.standard_normal((4, shape[1])) + 0.5
    found = fit_pca(lambda real: np.array_split(rows.astype(real), 3), *shape, count=3)
    centred = rows - rows.mean(axis=0)
    span = np.linalg.qr(centred[:4].T)[0]
    _, singular, axes = np.linalg.svd(centred @ span, full_matrices=False)
    assert found.method == method
    np.testing.assert_allclose(np.abs(found.axes @ span @ axes[:3].T), np.eye(3), atol=1e-8)
    assert found.variance_kept == pytest.approx((singular[:3] ** 2).sum() / (singular**2).sum())
    np.testing.assert_allclose(found.projection(whiten=True).evaluate(rows).std(axis=0), 1)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_nodes_have_unit_deviation_and_thresholds_among_the_rows(scheme):
    layer = random_layer(ROWS, 64, scheme=scheme)
    before = ROWS @ layer.weights.T + layer.bias
    np.testing.assert_allclose(before.std(axis=0), 1)
    assert 0.3 < (before > 0).mean() < 0.7 and (before.max(axis=0) > 0).all()
    assert np.abs(before).min() > 1e-9  # no threshold gives a row away


def test_each_scheme_has_its_own_stream():
    assert len(SCHEMES) == 8
    signs = np.array([np.sign(draw_weights(scheme, 100, 20)).ravel() for scheme in SCHEMES])
    assert np.abs(np.corrcoef(signs) - np.eye(8)).max() < 0.1
    assert not np.array_equal(draw_weights("he", 5, 5, seed=1), draw_weights("he", 5, 5))


def test_orthogonal_nodes_come_in_sets():
    weights = draw_weights("orthogonal", 10, 4)
    np.testing.assert_allclose(weights[4:8] @ weights[4:8].T, np.eye(4), atol=1e-14)


def test_bias_ratio_multiplies_the_biases_alone():
    one, five = (random_layer(ROWS, 20, bias_ratio=ratio) for ratio in (1, 5))
    np.testing.assert_allclose(five.bias, 5 * one.bias)
    np.testing.assert_array_equal(five.weights, one.weights)


@pytest.mark.parametrize("nodes", [4, 50])
def test_decorrelation_survives_rescaling(nodes):
    weights = random_layer(ROWS, nodes, decorrelate=True).weights
    products = weights @ weights.T if nodes < 6 else weights.T @ weights
    np.testing.assert_allclose(products / products[0, 0], np.eye(len(products)), atol=1e-12)


def test_leaving_out_a_row_equals_fitting_without_it():
    features, targets = ROWS[:30, :4], ROWS[:30, 4:]
    path = RidgePath.of(Gram.of([np.hstack([features, targets])], 6), 4)
    found = path.predictions(features, np.array([0.1]), targets)[:, 0]
    for row in range(30):
        A, y = features[np.arange(30) != row], targets[np.arange(30) != row]
        centred = A - A.mean(axis=0)
        weights = np.linalg.solve(centred.T @ centred + 0.1 * path.unit * np.eye(4), centred.T @ y)
        np.testing.assert_allclose(found[row], (features[row] - A.mean(axis=0)) @ weights + y.mean(axis=0))


def test_a_tie_goes_to_the_preferred_candidate():
    losses = np.random.default_rng(0).random((100, 1))
    assert first_of_the_best(np.hstack([1.2 * losses, 1.0005 * losses, losses])) == 1


def test_exact_products_keep_85_bits():
    rng = np.random.default_rng(0)
    matrix, vector = rng.uniform(0.5, 1, (2, 16384)), rng.uniform(500, 1000, (16384, 1))
    found = product(pieces(matrix, 1.0), Wide(vector, np.zeros_like(vector)))
    exact = sum(Fraction(a) * Fraction(b) for a, b in zip(matrix[0], vector[:, 0], strict=True))
    assert abs(Fraction(found.high[0, 0]) + Fraction(found.low[0, 0]) - exact) < exact / 2**85
