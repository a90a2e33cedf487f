"""The way into a floating-point program."""

from dataclasses import dataclass, replace

import numpy as np

from elmgen.arrays import Array
from elmgen.calibration.ranges import Ranges
from elmgen.ir import INVALID_INPUT, OUT_OF_RANGE, Affine, Op, Quantizing, Role, Value
from elmgen.ir.op import flag
from elmgen.limits import LARGEST_VALUE
from elmgen.ops.scale.affine import Scale
from elmgen.ops.scale.fixed import integer_inputs

SUPPORTED = 2.0
"""Normalised inputs are supported below this magnitude, which the C tests with one bit of the exponent."""


@dataclass(frozen=True, eq=False)
class Normalize(Scale):
    """The checked scaling with which a floating-point build starts."""

    reach: float
    """Unsupported inputs are extrapolated up to this magnitude, within which nothing can overflow."""

    checks_inputs = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(float(self.gain.min(initial=1)) > LARGEST_VALUE**-2, "positive gains")
        self.require(SUPPORTED <= self.reach < 2.0**127, "a reach that covers its range")

    @staticmethod
    def of(ranges: Ranges, reach: float) -> "Normalize":
        """With offsets and gains that `float` holds too."""
        offset = to_24_bits((ranges.low + ranges.high) / 2)
        half = np.maximum(ranges.high - offset, offset - ranges.low)
        # The slack keeps the ends of the range inside it, even once an input is rounded to float.
        half = np.where(half > 0, half, 0.25) * (1 + 2.0**-20) + np.abs(offset) * 2.0**-23
        return Normalize(offset, to_24_bits(SUPPORTED / half), reach)

    def output_type(self, x: Value) -> Value:
        self.require_type(x, self.offset.dtype, Role.UNCHECKED, Role.FEATURES)
        role = Role.CHECKED if x.role is Role.UNCHECKED else Role.ACTIVATIONS
        return Value(role, x.dtype, np.full(self.n_inputs, self.reach))

    def run(self, x: Array, status: Array) -> Array:
        x = x.astype(self.offset.dtype, copy=False)
        flag(status, ~np.isfinite(x), INVALID_INPUT)
        scaled = super().run(x, status)
        flag(status, np.abs(scaled) >= SUPPORTED, OUT_OF_RANGE)
        return np.clip(scaled, -self.reach, self.reach, out=scaled)

    def evaluate(self, x: Array) -> Array:
        return Scale.run(self, x, np.empty(0))

    def quantized(self, state: Quantizing) -> tuple[list[Op], Quantizing]:
        after = state.rest[0]
        bits, ranges = after.input_bits(state.precision, first=True), Ranges(*state.ranges)
        quantize, clamp, units = integer_inputs(ranges, state.integer_type, bits, after.wants_full_range)
        exact, extremes = self.evaluate(state.exact), self.evaluate(state.extremes)
        meaning = Affine(units.step * self.gain, (units.base - self.offset) * self.gain)
        return [quantize, clamp], replace(state, exact=exact, extremes=extremes, meaning=meaning)


def to_24_bits(values: Array) -> Array:
    fraction, exponent = np.frexp(values)
    return np.asarray(np.ldexp(fraction.astype(np.float32).astype(np.float64), exponent) + 0.0)
