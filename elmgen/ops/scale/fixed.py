"""The way into a fixed-point program: from the user's units to the first activations."""

from dataclasses import dataclass

import numpy as np

from elmgen.arrays import Array, float32
from elmgen.calibration.ranges import Ranges
from elmgen.errors import ElmgenError
from elmgen.ir import INVALID_INPUT, OUT_OF_RANGE, Affine, Op, Role, Value
from elmgen.ir.op import flag
from elmgen.ir.precision import MAX_BITS
from elmgen.ops.scale.affine import Scale
from elmgen.schema import INTEGER_TYPES


@dataclass(frozen=True, eq=False)
class Quantize(Scale):
    """The user's units to `elm_input_t`: round((x - offset) * gain), clamped to `bits` bits, plus `base`."""

    bits: int
    base: int
    integer_type: str

    checks_inputs = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.integer_type in INTEGER_TYPES, "an 8- or 16-bit type")
        self.require(self.gain.dtype == self.offset.dtype == np.float32, "float offsets and gains")
        self.require((self.gain > 0).all() and 0 < self.bits <= 16, "positive gains and at most 16 bits")
        held = np.iinfo(self.integer_type)
        self.require(held.min <= self.base <= held.max + 1 - 2**self.bits, "a range that its type holds")

    def output_type(self, x: Value) -> Value:
        self.require_type(x, np.float32, Role.UNCHECKED)
        return Value(Role.UNCHECKED, np.dtype(self.integer_type), np.full(self.n_inputs, 2**16))

    def run(self, x: Array, status: Array) -> Array:
        x = x.astype(np.float32, copy=False)
        finite = np.isfinite(x)
        flag(status, ~finite, INVALID_INPUT)
        scaled = super().run(x, status) + np.float32(0.5)
        scaled[~finite] = 0
        flag(status, (scaled < 0) | (scaled >= 2**self.bits), OUT_OF_RANGE)
        whole = np.clip(scaled, 0, 2**self.bits - 1).astype(np.int32)
        return np.asarray(whole + self.base).astype(self.integer_type)


@dataclass(frozen=True, eq=False)
class Clamp(Op):
    """`elm_input_t` to activations: (clamp(q, low, high) - low) * gain >> shift."""

    low: Array
    high: Array
    gain: Array
    shift: int

    def __post_init__(self) -> None:
        self.require_vectors(self.n_inputs, "i", self.low, self.high, self.gain)
        ordered = (self.low >= -(2**15)) & (self.low <= self.high) & (self.high < 2**16)
        self.require(ordered.all() and 0 <= self.shift <= 16, "16-bit ranges")
        self.require(((self.gain > 0) & (self.gain < 2**31)).all(), "positive gains")
        self.require(self.upper.max() < 2**MAX_BITS, "outputs of at most 15 bits")

    @property
    def n_inputs(self) -> int:
        return len(self.low)

    def run(self, x: Array, status: Array) -> Array:
        inside = np.clip(x.astype(np.int64), self.low, self.high)
        flag(status, inside != x, OUT_OF_RANGE)
        return np.asarray((inside - self.low) * self.gain >> self.shift)

    def output_type(self, x: Value) -> Value:
        self.require(x.role is Role.UNCHECKED and x.dtype.kind in "iu", "the caller's integers")
        return Value(Role.CHECKED, np.dtype(np.uint16), self.upper)

    @property
    def upper(self) -> Array:
        return np.asarray((self.high - self.low) * self.gain >> self.shift)


def integer_inputs(
    ranges: Ranges, integer_type: str | None, bits: int, fill_range: bool
) -> tuple[Quantize, Clamp, Affine]:
    """The two operations, and what their `bits`-bit activations mean in the user's units.

    `fill_range` stretches small integers over all the bits, as products need.
    """
    if integer_type:
        return _from_integers(ranges, integer_type, bits, fill_range)
    n, top = len(ranges.low), 2**bits - 1
    # Each end moves out by a rounding step, so that it is still inside when the caller rounds it to float.
    slack = np.maximum(np.abs(ranges.low), np.abs(ranges.high)) * 2.0**-23
    coarse = slack * top > (ranges.high - ranges.low) / 4
    offset = float32(ranges.low - slack * coarse)
    gain = float32(top / (ranges.high + slack * coarse - offset))
    if gain.min() < np.finfo(np.float32).tiny:
        raise ElmgenError("an input's range is too wide for float; rescale the data, or use double")
    clamp = Clamp(np.zeros(n, np.int64), np.full(n, top), np.ones(n, np.int64), 0)
    meaning = Affine(1 / gain.astype(float), offset.astype(float))
    return Quantize(offset, gain, bits, 0, "int16"), clamp, meaning


def _from_integers(
    ranges: Ranges, integer_type: str, bits: int, fill_range: bool
) -> tuple[Quantize, Clamp, Affine]:
    held, n, top = np.iinfo(integer_type), len(ranges.low), 2**bits - 1
    quantize = Quantize(
        np.full(n, held.min, np.float32), np.ones(n, np.float32), held.bits, held.min, integer_type
    )
    low, high = ranges.low.astype(np.int64), ranges.high.astype(np.int64)
    span = np.maximum(high - low, 1)
    if span.max() <= top and span.max() < 2 * span.min() and not fill_range:
        shift, gain = 0, np.ones(n, np.int64)
    else:
        # A whole gain is exact. A fraction is needed only to squeeze a range that is too wide.
        shift = 16 if span.max() > top else 0
        gain = np.where(span > top, (top << shift) // span, top // span << shift)
    step = 2.0**shift / gain
    dropped = np.where(span > top, step / 2, 0)
    return quantize, Clamp(low, high, gain, shift), Affine(step, low + dropped)
