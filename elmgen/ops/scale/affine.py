"""Scaling and shifting each value."""

from dataclasses import dataclass

import numpy as np

from elmgen.arrays import Array, float32
from elmgen.errors import ElmgenError
from elmgen.ir import Affine, Op, Precision, Quantizing, Role, Value

_SINGLE_RANGE = 1e20


@dataclass(frozen=True, eq=False)
class Scale(Op):
    """(x - offset) * gain. The offset comes first, so that a large one costs no digits."""

    offset: Array
    gain: Array

    def __post_init__(self) -> None:
        self.require_vectors(self.n_inputs, "f", self.offset, self.gain)

    @property
    def n_inputs(self) -> int:
        return len(self.offset)

    def run(self, x: Array, status: Array) -> Array:
        scaled: Array = np.subtract(x, self.offset, dtype=self.offset.dtype)
        scaled *= self.gain
        return scaled

    def evaluate_as(self, x: Array, real: type) -> Array:
        gains = self.gain[self.gain > 0]
        if not ((gains > 1 / _SINGLE_RANGE) & (gains < _SINGLE_RANGE)).all():
            return np.ascontiguousarray(self.evaluate(x), real)
        # Unless the offsets are exact in the narrower type, subtracting in it would cost digits.
        values: Array = np.empty(x.shape, real)
        narrow: Array = self.offset.astype(real)
        np.subtract(x, narrow if (narrow == self.offset).all() else self.offset, out=values)
        values *= self.gain.astype(real)
        return values

    def output_type(self, x: Value) -> Value:
        raise ElmgenError("a bare Scale has no C; it must be folded into a layer")

    def as_affine(self, before: Affine) -> Affine | None:
        # Subtracting the two offsets from each other first keeps the digits that a large one would take.
        return Affine(before.step * self.gain, (before.base - self.offset) * self.gain)


@dataclass(frozen=True, eq=False)
class Output(Op):
    """x * step + offset: back to the user's units. The offset comes last, so that it costs no digits."""

    step: Array
    offset: Array

    sets_status = False

    def __post_init__(self) -> None:
        self.require_vectors(self.n_inputs, "f", self.step, self.offset)

    @property
    def n_inputs(self) -> int:
        return len(self.step)

    def run(self, x: Array, status: Array) -> Array:
        return np.asarray(x.astype(self.step.dtype) * self.step + self.offset)

    def output_type(self, x: Value) -> Value:
        is_real = x.dtype.kind == "f"
        self.require_type(x, self.step.dtype if is_real else np.int32, Role.SUMS)
        self.require(not is_real or (self.step == 1).all(), "steps of one in floating point")
        return Value(Role.OUTPUTS, self.step.dtype, x.upper * np.abs(self.step) + np.abs(self.offset))

    def as_affine(self, before: Affine) -> Affine | None:
        return Affine(before.step * self.step, before.base * self.step + self.offset)

    def input_bits(self, precision: Precision, first: bool) -> int:
        return 0

    def quantized(self, state: Quantizing) -> tuple[list[Op], Quantizing]:
        step, held = state.meaning.step, np.finfo(np.float32)
        if float32(step).min() < held.tiny or step.max() * 2.0**32 > held.max:
            raise ElmgenError("the outputs are beyond the range of float; rescale the target, or use double")
        return [Output(float32(step), float32(self.offset))], state
