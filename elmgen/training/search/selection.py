"""Choosing the best few of many random nodes, by greedy orthogonal least squares on their Gram matrix."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import blas

from elmgen.arrays import Array
from elmgen.data.dataset import Dataset
from elmgen.ir import Op, Program
from elmgen.ops import Dense
from elmgen.training.algebra.gram import Gram
from elmgen.training.algebra.ridge import ridge_unit
from elmgen.training.elm.network import Network, solve, validate
from elmgen.training.random_layer import random_layer
from elmgen.training.reservoir import Reservoir

_SMALLEST_RIDGE = 1e-9


def greedy_order(gram: Gram, width: int, count: int, alpha: float) -> Array:
    """`count` of the first `width` columns, each the best addition to those before it.

    This is a Cholesky factorisation that pivots on the targets, so it never returns to the rows.
    """
    upper = gram.scatter(width)
    ridge = max(alpha, _SMALLEST_RIDGE) * ridge_unit(gram, width)
    unexplained, cross = upper.diagonal() + ridge, gram.cross_scatter(width)
    factor, order = np.zeros((width, count), order="F"), np.empty(count, int)
    for place in range(count):
        gains = np.einsum("ij,ij->i", cross, cross) / np.maximum(unexplained, ridge)
        gains[order[:place]] = -1
        node = order[place] = gains.argmax()
        column = np.concatenate([upper[:node, node], upper[node, node:]])
        if place:
            column -= blas.dgemv(1.0, factor[:, :place], factor[node, :place])
        pivot = np.sqrt(max(unexplained[node], ridge))
        column /= pivot
        factor[:, place] = column
        cross -= np.outer(column, cross[node] / pivot)
        unexplained -= np.square(column)
    return order


class Selection:
    """A pool of random nodes in order of merit, from which an ELM of any width is one small solve."""

    def __init__(self, data: Dataset, preprocessing: Sequence[Op], pool: int, most: int, seed: int) -> None:
        reservoir = Reservoir.of(data)
        hidden = random_layer(
            Program(tuple(preprocessing)).evaluate(reservoir.rows, float), pool, scheme="normal", seed=seed
        )
        self._network = Network.of(preprocessing, hidden, reservoir.sample)
        self._gram = self._network.gram(data)
        checked = validate(
            self._network, self._gram, reservoir.sample if data.split.is_independent else data, None
        )
        self._pool_alpha = float(checked.held.alphas[0])
        self._order = greedy_order(self._gram, pool, most, self._alpha(most // 4))

    def hidden(self, width: int) -> Dense:
        return self._best(width)[0].hidden

    def program(self, width: int) -> Program:
        network, gram = self._best(width)
        return network.program(gram, solve(gram, width, self._alpha(width)).weights)

    def _best(self, width: int) -> tuple[Network, Gram]:
        return self._network.take(self._gram, np.sort(self._order[:width]))

    def _alpha(self, width: int) -> float:
        """Fewer nodes need larger weights to do the pool's work, and so a weaker ridge."""
        return self._pool_alpha * max(width, 1) / self._network.width
