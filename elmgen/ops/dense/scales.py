"""Choosing the scales of one fixed-point layer, so that no input can overflow it."""

from dataclasses import dataclass

import numpy as np

from elmgen.arrays import Array
from elmgen.ir import IDENTITY, Activation, Affine, Precision
from elmgen.ir.precision import MAX_BITS, SEGMENT
from elmgen.ops.dense.fixed import IntDense, swings
from elmgen.ops.dense.rounding import Rounder

_HEADROOM = 0.97  # for what rounding adds to a sum
_REACHED_MARGIN = 3.0
# Covering every possible sum makes the clamp and its check needless, and is worth this much range.
_WORTH_NO_CLAMP, _WORTH_NO_CLAMP_ABOVE = 4.0, 16.0
_SCORE_BITS = 22  # scores that differ still do so as floats, so both entry points pick the same class
_VALUE_BITS = 30
_SUM_BITS = 46


def activation_bits(precision: Precision, n_inputs: int, first: bool) -> int:
    """The widest activations that leave room for full-range weights in a segment's sum."""
    if precision.weight.itemsize > 1:
        return MAX_BITS
    # A layer of many real inputs gives up one more bit, so that its sums can run over two segments.
    run = min(n_inputs, 2 * SEGMENT if first else SEGMENT)
    return min(MAX_BITS, 17 - (run - 1).bit_length())


@dataclass
class LayerFit:
    """A float layer over integer activations, on its way to an `IntDense`."""

    precision: Precision
    weights: Array
    mean: Array
    """The mean of each sum on the calibration rows, which fixes the bias whatever the weights round to."""
    rounder: Rounder
    upper: Array

    def hidden(self, reached: Array, activation: Activation, bits: int) -> tuple[IntDense, Affine]:
        """A layer that feeds another, and what its activations mean. `reached` holds sums on real rows."""
        least, greatest = self._sum_range()
        deviation = np.abs(reached - self.mean).max(axis=0)
        low, high = self.mean - _REACHED_MARGIN * deviation, self.mean + _REACHED_MARGIN * deviation
        if activation.skips_zeros:
            base = np.zeros_like(high)
            covers = np.median(greatest - self.mean - _WORTH_NO_CLAMP_ABOVE * (high - self.mean)) <= 0
            span = greatest if covers else np.minimum(greatest, np.maximum(high, _REACHED_MARGIN * deviation))
        else:
            covers = greatest - least <= _WORTH_NO_CLAMP * (high - low)
            covers |= deviation == 0
            pad = (1 - _HEADROOM) * (greatest - least)
            base = np.where(covers, least - pad, low)
            span = np.where(covers, greatest + pad, high) - base
        room, span = _HEADROOM * (2**bits - 1), np.maximum(span, 0)
        scale = self._largest_scales(base)
        # One shift serves the layer. Rows that would overflow it give up weight bits, which int8 can
        # rarely spare; the others leave activation bits unused.
        needs = (scale * span / room)[span > 0]
        typical = (
            np.quantile(needs, 0.9 if self.precision.weight.itemsize == 1 else 0.2, method="lower")
            if len(needs)
            else 1
        )
        shift = int(np.clip(np.ceil(np.log2(typical)), 0, 30))
        scale = np.minimum(scale, _ratio(room * 2.0**shift, span))
        layer, scale = self._round(scale, base, shift, bits, activation, shared=False)
        return layer, Affine(2.0**shift / scale, base)

    def readout(self, scores: bool) -> tuple[IntDense, Affine]:
        """The last layer. Scores share one scale, so that they can be compared as integers."""
        base = np.zeros(len(self.mean))
        scale = self._largest_scales(base)
        if scores:
            scale[:] = scale.min()
        largest = (scale * np.abs(np.array(self._sum_range()) - base)).max() / _HEADROOM
        shift = max(0, int(largest).bit_length() - (_SCORE_BITS if scores else _VALUE_BITS))
        layer, scale = self._round(scale, base, shift, 0, IDENTITY, shared=scores)
        return layer, Affine(2.0**shift / scale, base)

    def _sum_range(self) -> tuple[Array, Array]:
        down, up = swings(self.weights, self.upper, len(self.upper))
        bias = self.mean - self.weights @ self.rounder.mean
        return bias - down[:, 0], bias + up[:, 0]

    def _largest_scales(self, base: Array) -> Array:
        """Integer steps per unit of each sum: as many as the weights' type and the accumulators allow."""
        room = _HEADROOM * 2.0 ** (self.precision.segment_bits - 1)
        whole_sum = np.abs(np.array(self._sum_range()) - base).max(axis=0)
        limits = [
            _ratio(np.iinfo(self.precision.weight).max, np.abs(self.weights).max(axis=1)),
            _ratio(room, np.max(swings(self.weights, self.upper, SEGMENT), axis=(0, 2))),
            # A short layer keeps its whole sum in the accumulator, and so needs no wider total.
            _ratio(
                room if len(self.upper) <= SEGMENT * self.precision.weight.itemsize else 2.0**_SUM_BITS,
                whole_sum,
            ),
        ]
        scale: Array = np.min(limits, axis=0)
        # A row of zeros has no limit. Its activation must weigh little in the next layer's scales.
        finite = np.isfinite(scale)
        return np.where(finite, scale, scale[finite].max(initial=1))

    def _round(
        self, scale: Array, base: Array, shift: int, bits: int, activation: Activation, shared: bool
    ) -> tuple[IntDense, Array]:
        while True:
            weights = self.rounder.round(self.weights * scale[:, None], np.iinfo(self.precision.weight).max)
            bias = np.rint((self.mean - base) * scale - weights @ self.rounder.mean) + (1 << shift >> 1)
            swing = np.max(swings(weights, self.upper, SEGMENT), axis=(0, 2))
            overflows = swing >= 2 ** (self.precision.segment_bits - 1)
            if not overflows.any():
                whole = weights.astype(self.precision.weight)
                return IntDense(whole, bias.astype(np.int64), activation, shift=shift, bits=bits), scale
            scale = np.where(overflows | shared, 0.9 * scale, scale)


def _ratio(room: float, need: Array) -> Array:
    with np.errstate(divide="ignore", over="ignore"):
        return np.asarray(room / need)
