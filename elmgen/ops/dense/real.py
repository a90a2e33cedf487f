"""A dense layer in floating point."""

from dataclasses import dataclass, replace

import numpy as np

from elmgen.arrays import Array, matmul
from elmgen.errors import ElmgenError
from elmgen.ir import ACTIVATIONS, Affine, Layer, Op, Precision, Quantizing, Role, Value
from elmgen.ops.dense.rounding import Rounder
from elmgen.ops.dense.scales import LayerFit, activation_bits


@dataclass(frozen=True, eq=False)
class Dense(Layer):
    """weights @ x + bias, then the activation: a projection, a hidden layer or a readout."""

    sets_status = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.weights.dtype.kind == "f" and np.isfinite(self.weights).all(), "finite weights")
        self.require_vectors(self.n_outputs, "f", self.bias)

    @staticmethod
    def example(rng: np.random.Generator, n_inputs: int) -> Op:
        width, activations = int(rng.integers(1, 20)), list(ACTIVATIONS.values())
        activation = activations[rng.integers(len(activations))]
        return Dense(rng.normal(size=(width, n_inputs)), rng.normal(size=width), activation)

    @property
    def lanes(self) -> int:
        """With few outputs, a single chain of additions would stall any FPU."""
        return 8 if self.n_outputs < 4 and self.n_inputs >= 32 else 1

    def run(self, x: Array, status: Array) -> Array:
        # Outputs × rows, so that numpy's inner loop is long even where outputs are few.
        sums = np.zeros((self.lanes, self.n_outputs, len(x)), self.weights.dtype)
        sums[0] += self.bias[:, None]
        product = np.empty_like(sums[0])
        for i, column in enumerate(np.ascontiguousarray(x.T)):
            sums[i % self.lanes] += np.multiply(self.weights[:, i, None], column, out=product)
        while len(sums) > 1:
            sums = sums[: len(sums) // 2] + sums[len(sums) // 2 :]
        return self.activation.apply(sums[0].T)

    def evaluate(self, x: Array) -> Array:
        """In the type of `x`, so that a fit can take float32 rows through float64 layers."""
        return self.activation.apply(self._sums(x))

    def _sums(self, x: Array) -> Array:
        real = x.dtype if x.dtype.kind == "f" else self.weights.dtype
        sums = matmul(x.astype(real, copy=False), self.weights.astype(real, copy=False).T)
        sums += self.bias.astype(real, copy=False)
        return sums

    def output_type(self, x: Value) -> Value:
        """The bound holds for every partial sum too."""
        self.require_type(x, self.weights.dtype)
        sums = np.abs(self.weights) @ x.upper + np.abs(self.bias)
        role = Role.SUMS if self.activation.is_linear else Role.ACTIVATIONS
        return Value(role, x.dtype, np.maximum(sums, self.activation.upper(sums)))

    def substituted(self, change: Affine, rest: list[Op]) -> list[Op]:
        return [self._after(change), *rest]

    def _after(self, change: Affine) -> "Dense":
        return replace(self, weights=self.weights * change.step, bias=self.bias + self.weights @ change.base)

    def followed_by(self, change: Affine) -> Op:
        if not self.activation.is_linear:
            return super().followed_by(change)
        step, base = change
        return replace(self, weights=self.weights * step[:, None], bias=self.bias * step + base)

    def merged_with(self, after: Op) -> Op | None:
        if not (isinstance(after, Dense) and self.activation.is_linear):
            return None
        if after.n_outputs * self.n_inputs > self.weights.size + after.weights.size:
            return None
        return replace(
            after, weights=after.weights @ self.weights, bias=after.weights @ self.bias + after.bias
        )

    def input_bits(self, precision: Precision, first: bool) -> int:
        if not (self.activation.is_linear or self.activation.skips_zeros):
            raise ElmgenError(f"the activation {self.activation.name} has no fixed-point form; use float")
        return activation_bits(precision, self.n_inputs, first)

    def quantized(self, state: Quantizing) -> tuple[list[Op], Quantizing]:
        sums, extremes, rounder = self._sums(state.exact), self._sums(state.extremes), Rounder(state.integers)
        weights = rounder.refit(self._after(state.meaning).weights, sums)
        fit = LayerFit(state.precision, weights, sums.mean(axis=0), rounder, state.value.upper)
        if bits := state.rest[0].input_bits(state.precision, first=False):
            reached = np.vstack([extremes, sums.min(axis=0), sums.max(axis=0)])
            layer, meaning = fit.hidden(reached, self.activation, bits)
        else:
            layer, meaning = fit.readout(state.scores)
        exact, extremes = map(self.activation.apply, (sums, extremes))
        return [layer], replace(state, exact=exact, extremes=extremes, meaning=meaning)
