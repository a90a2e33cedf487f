"""A dense layer in fixed point. Sums are exact, so a target may add them up in any order."""

from dataclasses import dataclass

import numpy as np

from elmgen.arrays import Array, matmul
from elmgen.ir import OUT_OF_RANGE, Layer, Role, Value
from elmgen.ir.op import flag
from elmgen.ir.precision import FIXED, MAX_BITS, PRECISIONS, SEGMENT


@dataclass(frozen=True, eq=False, kw_only=True)
class IntDense(Layer):
    """(weights @ x + bias) >> shift, clamped to `bits` bits; with no bits, an output that fits int32.

    Clamping is flagged, except at zero where that is the activation.
    """

    shift: int
    bits: int

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.weights.dtype.name in FIXED, "the weights of a fixed-point precision")
        self.require(self.weights.min() > np.iinfo(self.weights.dtype).min, "a symmetric range of weights")
        self.require_vectors(self.n_outputs, "i", self.bias)
        self.require(self.bias.min() > -(2**50) and self.bias.max() < 2**50, "biases below 2^50")
        self.require(0 <= self.shift <= 40 and 0 <= self.bits <= MAX_BITS, "a shift and a width in range")
        clamped = self.bits and self.activation.skips_zeros
        self.require(self.activation.is_linear or clamped, "an activation that its clamp computes")

    @property
    def segment_bits(self) -> int:
        return PRECISIONS[self.weights.dtype.name].segment_bits

    def run(self, x: Array, status: Array) -> Array:
        # Each segment's sum fits 32 bits, in which numpy multiplies several times faster.
        inputs, weights = x.astype(np.int32), self.weights.astype(np.int32)
        step = (
            SEGMENT
            if np.abs(weights).sum(axis=1).max() * int(inputs.max(initial=0)) >= 2**31
            else self.n_inputs
        )
        sums = np.zeros((len(x), self.n_outputs), np.int64)
        for part in (slice(start, start + step) for start in range(0, self.n_inputs, step)):
            sums += np.einsum("ij,kj->ik", inputs[:, part], weights[:, part])
        return self._finished(sums, status)

    def evaluate(self, x: Array) -> Array:
        """Through BLAS, which is exact while the sums stay below 2^53, as those of 16-bit weights do."""
        sums = matmul(x.astype(np.float64), self.weights.T.astype(np.float64)).astype(np.int64)
        return self._finished(sums, np.zeros(len(x), np.uint8))

    def _finished(self, sums: Array, status: Array) -> Array:
        sums += self.bias
        sums >>= self.shift
        if not self.bits:
            return sums.astype(np.int32)
        flag(status, sums >= 1 << self.bits, OUT_OF_RANGE)
        if self.activation.is_linear:
            flag(status, sums < 0, OUT_OF_RANGE)
        return np.asarray(np.clip(sums, 0, (1 << self.bits) - 1, out=sums))

    def sum_range(self, x: Array) -> tuple[Array, Array]:
        """The least and greatest sum of each output before the shift, given each input's bound."""
        down, up = swings(self.weights, x, self.n_inputs)
        return self.bias - down[:, 0].astype(np.int64), self.bias + up[:, 0].astype(np.int64)

    def run_fits(self, x: Array, length: int, bits: int) -> bool:
        """Whether the sum over each aligned run of `length` inputs fits `bits` bits, without the bias."""
        return bool(np.max(swings(self.weights, x, length)) < 2 ** (bits - 1))

    def output_type(self, x: Value) -> Value:
        self.require_type(x, np.uint16)
        self.require(self.run_fits(x.upper, SEGMENT, self.segment_bits), "sums that cannot overflow")
        least, greatest = (sums >> self.shift for sums in self.sum_range(x.upper))
        if self.bits:
            return Value(Role.ACTIVATIONS, x.dtype, np.clip(greatest, 0, (1 << self.bits) - 1))
        self.require(least.min() >= -(2**31) and greatest.max() < 2**31, "outputs that fit 32 bits")
        return Value(Role.SUMS, np.dtype(np.int32), np.maximum(-least, greatest))


def swings(weights: Array, upper: Array, length: int) -> tuple[Array, Array]:
    """How far each run of `length` inputs, from 0 to their bounds, can pull each sum down and push it up."""
    products = weights * upper.astype(np.float64)
    starts = np.arange(0, weights.shape[1], length)
    up = np.add.reduceat(np.maximum(products, 0), starts, axis=1)
    return up - np.add.reduceat(products, starts, axis=1), up
