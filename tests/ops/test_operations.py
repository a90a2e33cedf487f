import numpy as np
import pytest
from scipy.special import softmax as scipy_softmax
from sklearn.preprocessing import PolynomialFeatures

from elmgen import ElmgenError
from elmgen.ir import IDENTITY, OK, OUT_OF_RANGE, Program, Role, Value
from elmgen.ir.activation import RELU
from elmgen.ir.softmax import softmax
from elmgen.ops import Dense, IntDense, Terms
from elmgen.ops.terms.op import monomials_up_to


@pytest.mark.parametrize("interaction_only", [False, True])
def test_terms_are_those_of_scikit_learn(interaction_only):
    x = np.random.default_rng(0).normal(size=(5, 4))
    terms = Terms.of(4, monomials_up_to(3, range(4), interaction_only))
    theirs = PolynomialFeatures(3, interaction_only=interaction_only, include_bias=False).fit_transform(x)
    np.testing.assert_allclose(terms.evaluate(x), theirs)


def test_a_category_becomes_indicators():
    assert Terms.of(2, [(1,)], {0: 3}).evaluate(np.array([[2.0, 7], [0, 8]])).tolist() == [
        [7, 0, 0, 1],
        [8, 1, 0, 0],
    ]


def test_too_many_terms_are_refused_before_they_are_listed():
    with pytest.raises(ElmgenError, match="polynomial terms is past"):
        monomials_up_to(50, range(5000))


def test_float_sums_run_in_the_order_of_the_inputs():
    layer = Dense(np.float32([[1e8, 1, -1e8, 1]]), np.zeros(1, np.float32))
    assert Program((layer,)).run(np.ones((1, 4), np.float32)).values.tolist() == [[1]]


@pytest.mark.parametrize(("activation", "below"), [(RELU, OK), (IDENTITY, OUT_OF_RANGE)])
def test_clamping_is_flagged_except_at_the_zero_of_a_relu(activation, below):
    layer = IntDense(np.int8([[4]]), np.array([-8]), activation, shift=1, bits=4)
    values, status = Program((layer,)).run(np.array([[0], [5], [10]]))
    assert values[:, 0].tolist() == [0, 6, 15]
    assert status.tolist() == [below, OK, OUT_OF_RANGE]


def test_a_layer_that_could_overflow_is_refused():
    layer = IntDense(np.full((1, 32), 127, np.int8), np.zeros(1, np.int64), shift=0, bits=0)
    with pytest.raises(ElmgenError, match="cannot overflow"):
        layer.output_type(Value(Role.CHECKED, np.dtype(np.uint16), np.full(32, 4095)))


def test_operations_must_fit_together():
    with pytest.raises(ElmgenError, match="gives 2 values, but the Dense after it takes 3"):
        Program((Dense(np.ones((2, 2)), np.ones(2)), Dense(np.ones((1, 3)), np.ones(1))))


@pytest.mark.parametrize(("real", "tolerance"), [(np.float32, 1e-6), (np.float64, 1e-14)])
def test_softmax_is_exact_to_rounding(real, tolerance):
    scores = np.random.default_rng(0).normal(0, 8, (200, 7)).astype(real)
    np.testing.assert_allclose(
        softmax(scores, 1.5), scipy_softmax(1.5 * scores.astype(float), axis=1), atol=tolerance
    )
