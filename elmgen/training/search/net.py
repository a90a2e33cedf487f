"""A small network under training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from elmgen.arrays import Array
from elmgen.ir import IDENTITY, Program
from elmgen.ir.activation import RELU
from elmgen.ops import Dense

REAL = np.float32
_FIRST_BIASES = 0.3
_FIRST_READOUT = 0.1
_LOWEST_LOGIT = -30  # below this, probabilities soon turn subnormal, and arithmetic on those is slow


def to_probabilities(logits: Array, axis: int = 1) -> Array:
    """Softmax, in place."""
    logits -= logits.max(axis=axis, keepdims=True)
    np.exp(np.maximum(logits, _LOWEST_LOGIT, out=logits), out=logits)
    logits /= logits.sum(axis=axis, keepdims=True)
    return logits


@dataclass(frozen=True, eq=False)
class Net:
    """An optional linear projection, any number of ReLU layers, and a readout."""

    matrices: tuple[Array, ...]
    """Each is inputs × outputs, with the biases as one more row."""
    projected: bool = False

    @staticmethod
    def drawn(sizes: Sequence[int], rng: Generator) -> "Net":
        """`sizes` runs from the inputs to the outputs."""
        matrices = [rng.standard_normal((n + 1, m), REAL) / n**0.5 for n, m in pairwise(sizes)]
        for matrix in matrices:
            matrix[-1] = 0
        if len(matrices) > 1:
            matrices[0][-1] = rng.normal(0, _FIRST_BIASES, sizes[1])
        matrices[-1] *= _FIRST_READOUT
        return Net(tuple(matrices))

    @property
    def widths(self) -> tuple[int, ...]:
        """Of every layer but the readout."""
        return tuple(matrix.shape[1] for matrix in self.matrices[:-1])

    def rectifies(self, layer: int) -> bool:
        return self.projected <= layer < len(self.widths)

    def activations(self, rows: Array) -> Iterator[Array]:
        for layer in self.layers(REAL):
            yield (rows := layer.evaluate(rows))

    def outputs(self, rows: Array) -> Array:
        return Program(tuple(self.layers(REAL))).evaluate(rows)

    def sensitivities(self, rows: Array, classify: bool, rng: Generator) -> list[Array]:
        """Random gradients at the inputs and at each layer's sums, whose covariance is the curvature."""
        *nodes, outputs = self.activations(rows)
        found = [rng.standard_normal(outputs.shape, REAL)]
        if classify:
            probabilities = to_probabilities(outputs)
            found[0] *= np.sqrt(probabilities)
            found[0] -= probabilities * found[0].sum(axis=1, keepdims=True)
        for layer in reversed(range(len(self.matrices))):
            found.insert(0, found[0] @ self.matrices[layer][:-1].T)
            if self.rectifies(layer - 1):
                found[0] *= nodes[layer - 1] > 0
        return found

    def after(self, gains: Array) -> "Net":
        """This network, with its inputs first multiplied by `gains`."""
        first, *rest = self.matrices
        return Net((first * np.append(gains, REAL(1))[:, None], *rest), self.projected)

    def layers(self, real: type = float) -> list[Dense]:
        matrices: list[Array] = [matrix.astype(real, copy=False) for matrix in self.matrices]
        return [
            Dense(m[:-1].T, m[-1], RELU if self.rectifies(i) else IDENTITY) for i, m in enumerate(matrices)
        ]
