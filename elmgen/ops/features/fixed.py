"""Features of a window of samples, in integers.

Each window is centred and scaled to fill 16 bits, so that a faint one keeps as many digits as a loud one.
Ratios and roots are taken as differences of logarithms, which need no 64-bit division.
"""

from dataclasses import dataclass

import numpy as np

from elmgen.arrays import Array
from elmgen.ir import OUT_OF_RANGE, Role, Value
from elmgen.ir.op import flag
from elmgen.ir.precision import MAX_BITS
from elmgen.ops.features.fourier import IntTransform
from elmgen.ops.features.real import (
    CREST,
    CROSSINGS,
    FIRST_BAND,
    FREQUENCY,
    KURTOSIS,
    MEAN,
    PEAK,
    RMS,
    SKEWNESS,
    WindowOp,
)

FULL_SCALE = 23_000
"""The largest scaled sample. √2 times this, with all rounding, bounds every point and bin within int16."""
COUNT_BITS, RATIO_BITS, LOG_BITS = 8, 12, 16
"""The fractional bits of what counts samples or steps, of ratios, and of logarithms."""
MOST_VALUE = 1 << 30
_SQUARE_SHIFT = 14
_LOG_OF_ZERO = -64 << LOG_BITS
# Least-squares fits of log2(1 + f) / f and (2^f - 1) / f from 0 to 1, with 15 fractional bits.
_LOG2_SERIES = (1503, -6370, 13612, -23222, 47246)
_EXP2_SERIES = (442, 1706, 7910, 22709)


@dataclass(frozen=True, eq=False)
class IntFeatures(WindowOp):
    """Of what `Clamp` gives. Each value becomes an activation: ((value - low) << lift) * gain >> 32.

    Values outside `low` to `low + span` are clamped, and flagged.
    """

    floor: Array
    """The least value of a band, for each channel."""
    low: Array
    span: Array
    lift: Array
    gain: Array

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_vectors(self.n_channels, "i", self.floor)
        self.require_vectors(self.n_outputs, "i", self.low, self.span, self.lift, self.gain)
        signed = np.concatenate([self.floor, self.low])
        self.require(signed.min() >= -MOST_VALUE and signed.max() <= MOST_VALUE, "ranges within 30 bits")
        for values, limit in ((self.span, MOST_VALUE), (self.lift, 32), (self.gain, 2**31)):
            self.require(values.min() >= 0 and values.max() < limit, "scales within 32 bits")
        self.require((self.span << self.lift).max() < 2**32, "scales within 32 bits")
        self.require(self._activations(self.span).max() < 2**MAX_BITS, "outputs of at most 15 bits")

    @property
    def log_length(self) -> int:
        return int(log2(np.array(self.length)))

    def output_type(self, x: Value) -> Value:
        self.require_type(x, np.uint16, Role.CHECKED)
        return Value(Role.ACTIVATIONS, x.dtype, self._activations(self.span))

    def values(self, x: Array) -> Array:
        """The features before they become activations."""
        return self._features(x.astype(np.int32), self._measure)

    def run(self, x: Array, status: Array) -> Array:
        above = self.values(x) - self.low
        inside = np.clip(above, 0, self.span)
        flag(status, inside != above, OUT_OF_RANGE)
        return self._activations(inside)

    def _activations(self, inside: Array) -> Array:
        return np.asarray((inside << self.lift) * self.gain >> 32)

    def _measure(self, samples: Array, channel: int) -> dict[int, Array]:
        kinds, lowest, highest = self.kinds_of(channel), samples.min(axis=0), samples.max(axis=0)
        mean = (self._total(samples) << COUNT_BITS) // self.length
        whole, fraction = (part.astype(np.int32) for part in np.divmod(mean, 1 << COUNT_BITS))
        gain = (FULL_SCALE << 16) // np.maximum(highest - whole, whole + 1 - lowest)
        centred = ((samples - whole) * gain >> 16) - (fraction * (gain >> COUNT_BITS) >> 16)
        peak = np.maximum((highest << COUNT_BITS) - mean, mean - (lowest << COUNT_BITS))
        found = {MEAN: mean, PEAK: peak, CROSSINGS: np.diff(centred < 0, axis=0).sum(axis=0) << COUNT_BITS}

        one, squares = 1 << LOG_BITS, centred * centred
        log_gain = log2(gain) - 16 * one
        log_variance = log2(self._total(squares) | 1) - self.log_length
        log_rms = (log_variance >> 1) - log_gain + COUNT_BITS * one
        found[RMS], found[CREST] = exp2(log_rms), exp2(log2(peak) - log_rms + RATIO_BITS * one)
        if kinds & {SKEWNESS, KURTOSIS}:
            squares >>= _SQUARE_SHIFT
            cubes, fourths = self._total(squares * centred), self._total(squares * squares)
            base = (RATIO_BITS + _SQUARE_SHIFT) * one - self.log_length - log_variance
            found[SKEWNESS] = np.sign(cubes) * exp2(log2(np.abs(cubes)) + base - (log_variance >> 1))
            found[KURTOSIS] = exp2(log2(fourths) + base + _SQUARE_SHIFT * one - log_variance)
        if max(kinds) >= FREQUENCY:
            strongest, sums = self._spectrum(*IntTransform(self.length, samples.dtype).powers(centred))
            found[FREQUENCY] = strongest << COUNT_BITS
            found.update(
                enumerate(np.maximum(log2(sums | 1) - 2 * log_gain, self.floor[channel]), FIRST_BAND)
            )
        return found

    def _total(self, values: Array) -> Array:
        return np.asarray(values.sum(axis=0, dtype=np.int64))


def log2(values: Array) -> Array:
    """Of whole numbers below 2^53, with 16 fractional bits, of which 13 are right."""
    mantissa, exponent = np.frexp(values.astype(float))
    fraction = (mantissa * 65536).astype(np.int64) - 32768
    logs = ((exponent.astype(np.int64) - 1) << LOG_BITS) + (_series(_LOG2_SERIES, fraction) >> 14)
    return np.where(values > 0, logs, _LOG_OF_ZERO)


def exp2(logs: Array) -> Array:
    """The inverse of `log2`, for results below 2^30."""
    mantissa = 32768 + (_series(_EXP2_SERIES, (logs & 65535) >> 1) >> 15)
    return np.asarray((mantissa << 14) >> (29 - np.clip(logs >> LOG_BITS, -1, 29)))


def _series(coefficients: tuple[int, ...], fraction: Array) -> Array:
    total = np.zeros_like(fraction)
    for coefficient in coefficients:
        total = ((total >> 15) + coefficient) * fraction
    return total
