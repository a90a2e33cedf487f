"""What each operation must do. One is tested here by being registered with an `example`."""

from dataclasses import fields
from functools import cache

import numpy as np
import pytest

from elmgen import Model, load, verify
from elmgen.data.dataset import Dataset
from elmgen.ir import ACTIVATIONS, PRECISIONS, Program
from elmgen.ops import Dense, Scale, registered
from tests.random_models import random_window_model

pytestmark = pytest.mark.filterwarnings("ignore::elmgen.ElmgenWarning")

KINDS = {
    name: kind for name, kind in registered().items() if kind is not Scale
}  # which is always folded away
SEEDS = range(3)


def model_around(op, rng):
    rows = rng.normal(3, 2, (200, op.n_inputs))
    readout = Dense(rng.normal(size=(2, op.n_outputs)), rng.normal(size=2))
    program = Program((Scale(np.full(op.n_inputs, 3.0), np.full(op.n_inputs, 0.5)), op, readout))
    data = Dataset.from_arrays(rows, program.evaluate(rows) + rng.normal(size=(200, 2)))
    model = Model.from_program(program, data.schema, rows, data.sample(200)[1])
    np.testing.assert_allclose(model.decision(rows), program.evaluate(rows), rtol=1e-9, atol=1e-9)
    return model, rows


@cache
def examples(seed):
    rng = np.random.default_rng(seed)
    ops = [kind.example(rng, int(rng.integers(2, 7))) for kind in KINDS.values() if "example" in vars(kind)]
    return [*(model_around(op, rng) for op in ops), random_window_model(rng, 64)]


def builds_with(kind, seed):
    """For each precision, the first example that holds the operation."""
    found = {}
    for model, rows in examples(seed):
        for precision in PRECISIONS:
            variant = model.variants.attempt(precision)
            if not isinstance(variant, str) and kind in map(type, variant.program.ops):
                found.setdefault(precision, (model, precision, variant.program, rows))
    assert found, f"no example holds a {kind.__name__}; give it an `example`"
    return found.values()


every = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


@every
@pytest.mark.parametrize("seed", SEEDS)
def test_no_input_takes_it_past_its_bounds(kind, seed):
    rng = np.random.default_rng(seed)
    for _, _, program, rows in builds_with(kind, seed):
        x = rng.choice([-1, 1], rows.shape) * 10 ** rng.uniform(-3, 30, rows.shape)
        x = np.vstack([rows, x, np.where(rng.random(rows.shape) < 0.5, rows, x)])
        assert np.array_equal(program.status(x), program.run(x).status)
        for place, value in enumerate(program.types(program.real)):
            if type(program.ops[place]) is kind:
                values = program[: place + 1].run(x).values
                assert (
                    np.isfinite(values).all() and (np.abs(values.astype(float)) <= 1.001 * value.upper).all()
                )
                assert np.array_equal(values.astype(value.dtype), values)


@every
@pytest.mark.parametrize("seed", SEEDS)
def test_it_is_the_same_once_saved_and_loaded(kind, seed, tmp_path):
    for model, precision, program, _ in builds_with(kind, seed):
        model.save(tmp_path / "model.npz")
        loaded = load(tmp_path / "model.npz").variants[precision].program
        for before, after in zip(program.ops, loaded.ops, strict=True):
            assert type(after) is type(before)
            for field in fields(before):
                np.testing.assert_array_equal(
                    getattr(after, field.name), getattr(before, field.name), strict=True
                )


@cache
def checked(model, precision):
    return verify(model, "generic", precision, on=["host"])


@every
def test_its_c_gives_the_references_bits(kind):
    for model, precision, _, _ in builds_with(kind, 0):
        assert checked(model, precision), checked(model, precision).problem


@pytest.mark.parametrize("activation", ACTIVATIONS.values(), ids=ACTIVATIONS)
def test_each_activation_gives_the_references_bits(activation):
    rng = np.random.default_rng(0)
    model, _ = model_around(Dense(rng.normal(size=(1, 5)), np.zeros(1), activation), rng)
    for precision in PRECISIONS:
        if not isinstance(model.variants.attempt(precision), str):
            assert checked(model, precision), checked(model, precision).problem
