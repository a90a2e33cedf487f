"""Each precision stays as close to the float64 model as its arithmetic allows."""

import numpy as np
import pytest

from elmgen import ElmgenError, Linear
from elmgen.calibration.ranges import shares_scale
from elmgen.ir import IDENTITY, INVALID_INPUT, OK, OUT_OF_RANGE, PRECISIONS, Program
from elmgen.ir.activation import RELU
from elmgen.ops import Dense, IntDense, Scale, Terms
from elmgen.ops.dense.rounding import Rounder
from elmgen.ops.terms.op import monomials_up_to
from elmgen.quantize.fold import body_for, merged
from tests.random_models import random_model, shaped_model

TOLERANCE = {"double": 1e-9, "float": 1e-3, "int16": 4e-3, "int8": 8e-2}


@pytest.mark.parametrize("seed", range(30))
def test_each_precision_is_near_float64(seed):
    model, rows = random_model(seed, 3000)
    exact = model.decision(rows)
    spread = exact.std(axis=0).max() if model.schema.classes else exact.std(axis=0)
    for precision, tolerance in TOLERANCE.items():
        error = np.sqrt(np.mean((model.decision(rows, precision) - exact) ** 2, axis=0))
        assert (error <= tolerance * spread + 1e-6 * np.abs(exact).max(axis=0)).all(), precision
        assert (model.status(rows, precision) == OK).all(), precision


@pytest.mark.parametrize("seed", range(30, 45))
def test_no_input_gives_an_output_that_is_not_finite(seed):
    model, rows = random_model(seed, 3000)
    huge = np.random.default_rng(seed).choice([3e38, -3e38], (50, rows.shape[1]))
    for precision in PRECISIONS:
        assert np.isfinite(model.decision(huge, precision)).all()
        assert (model.status(huge, precision) == OUT_OF_RANGE).all()


@pytest.mark.parametrize("precision", ["int8", "int16"])
def test_weights_of_one_sign_cannot_overflow_a_segment(precision):
    model, rows = shaped_model(np.random.default_rng(0), 200, [], 1, kind="shared")
    program = Program((Dense(np.ones((1, 200)), np.zeros(1)),))
    model = model.from_program(program, model.schema, rows, program.evaluate(rows))
    (layer,) = model.variants[precision].program.layers
    top = model.variants[precision].program.ops[1].upper
    assert isinstance(layer, IntDense)
    assert (layer.weights[0, :32].astype(int) @ top[:32]) < 2 ** (layer.segment_bits - 1)
    assert model.decision(np.ones((1, 200)), precision) == pytest.approx(200, rel=0.01)


@pytest.mark.parametrize(("precision", "tolerance"), [("float", 2e-4), ("int16", 5e-4), ("int8", 2e-2)])
def test_units_from_nanoamps_to_megaohms_keep_the_full_accuracy(precision, tolerance):
    X = np.random.default_rng(0).normal([5e-9, 2e6, 101_325], [1e-9, 1e5, 50], (500, 3))
    y = X @ [1e2, 1e-12, 2e-9]
    outputs = Linear().fit(X, y).decision(X, precision)[:, 0]
    assert np.sqrt(np.mean((outputs - y) ** 2)) < tolerance * y.std()


@pytest.mark.parametrize("precision", PRECISIONS)
def test_whole_training_values_do_not_make_an_input_an_integer(precision):
    model = Linear().fit([[3.0], [4.0], [3.0], [4.0]], [30.0, 40.0, 30.0, 40.0]).model_
    assert model.decision([[3.4]], precision) == pytest.approx(34, abs=0.05)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_dead_sensor_and_nan_are_flagged(precision):
    X = np.random.default_rng(0).normal([101_325, 20], [50, 2], (100, 2))
    model = Linear().fit(X, X @ [0.02, 0.6]).model_
    rows = [[101_325, 20], [0, 20], [np.nan, 20], [0, np.inf]]
    assert model.status(rows, precision).tolist() == [OK, OUT_OF_RANGE, INVALID_INPUT, INVALID_INPUT]
    assert np.isnan(model.decision(rows, precision)[:, 0]).tolist() == [False, False, True, True]


def test_declared_integers_reach_the_integer_path_unchanged():
    counts = np.random.default_rng(0).integers(0, 4096, (200, 3)).astype(np.uint16)
    program = Linear().fit(counts, counts @ [1.0, -2.0, 0.5]).model_.variants["int16"].program
    quantized = program[:1].run(counts).values
    assert quantized.dtype == np.uint16
    assert (quantized == counts).all()


def test_values_beyond_float_leave_only_double(tmp_path):
    x = np.linspace(1e60, 2e60, 20)[:, None]
    model = Linear().fit(x, 3e-60 * x[:, 0]).model_
    model.save(tmp_path / "model.npz")
    assert model.generate("stm32f4").precision == "double"
    with pytest.raises(ElmgenError, match=r"no float build: .*beyond the range of float"):
        model.generate("stm32f4", "float")


def test_folding_changes_no_value():
    rng = np.random.default_rng(0)
    terms = Terms.of(3, monomials_up_to(3, range(3)))

    def scale(n):
        return Scale(rng.normal(size=n), rng.normal(size=n))

    def dense(n, m, relu=False):
        return Dense(rng.normal(size=(m, n)), rng.normal(size=m), RELU if relu else IDENTITY)

    ops = (
        scale(4),
        dense(4, 3),
        scale(3),
        terms,
        scale(19),
        dense(19, 9),
        dense(9, 5, True),
        dense(5, 2),
        scale(2),
    )
    new, x = scale(4), rng.normal(size=(20, 4))
    body = merged(body_for(Program(ops), new.offset, new.gain))
    assert [op.n_outputs for op in body] == [3, 19, 5, 2]
    np.testing.assert_allclose(Program((new, *body)).evaluate(x), Program(ops).evaluate(x), rtol=1e-9)


def test_rounding_errors_cancel_on_correlated_inputs():
    rng = np.random.default_rng(0)
    inputs = 300 * rng.normal(size=(2000, 10)) @ rng.normal(size=(10, 100)) + rng.normal(size=(2000, 100))
    weights = rng.uniform(-100, 100, (3, 100))
    shaped, nearest = Rounder(inputs).round(weights, 127), np.rint(weights)
    assert (inputs @ (shaped - weights).T).std() < (inputs @ (nearest - weights).T).std() / 2


def test_only_alike_inputs_share_a_scale():
    assert shares_scale(np.zeros(64), np.r_[0, 3, np.full(62, 255)])
    assert not shares_scale(np.zeros(3), np.array([100, 100, 0.001]))
    assert not shares_scale(np.r_[50, np.zeros(63)], np.r_[50.1, np.full(63, 100)])
