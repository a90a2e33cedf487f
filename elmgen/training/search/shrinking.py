"""Narrowing a trained network: the nodes go whose loss costs the least error for the work that it saves."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.random import Generator

from elmgen.arrays import Array
from elmgen.training.search.net import REAL, Net

Widths = tuple[int, ...]

NARROWEST = 2
_DAMPING = 1e-4


def narrower(width: int) -> int:
    """The next width down that fills the kernels' tiles."""
    step = 4 if width > 24 else 2
    return max(NARROWEST, (width - 1) // step * step)


def widths_from(width: int) -> list[int]:
    widths = [width]
    while widths[-1] > NARROWEST:
        widths.append(narrower(widths[-1]))
    return widths


def with_projection(net: Net) -> Net:
    """The same function, with its first layer split into a linear projection and the rest."""
    first, *rest = net.matrices
    axes, sizes, mixing = np.linalg.svd(first[:-1], full_matrices=False)
    projection = np.vstack([axes, np.zeros(len(sizes), REAL)])
    return Net((projection, np.vstack([sizes[:, None] * mixing, first[-1]]), *rest), projected=True)


class Shrinker:
    """Ranks the nodes of every layer, by a second-order estimate of the loss on `rows`."""

    def __init__(self, net: Net, rows: Array, classify: bool, rng: Generator) -> None:
        self._matrices = [matrix.astype(float) for matrix in net.matrices]
        self._projected = net.projected
        self._widths = net.widths
        *nodes, _ = net.activations(rows)
        self._means = [values.mean(axis=0, dtype=float) for values in nodes]
        self._covariances = [_products(values - values.mean(axis=0)) for values in nodes]
        curvatures = [_products(errors) for errors in net.sensitivities(rows, classify, rng)[2:]]
        if net.projected:
            self._align_projection(curvatures[0])
        self._rankings = [
            _eliminate(covariance, matrix[:-1] @ curvature @ matrix[:-1].T)
            for covariance, matrix, curvature in zip(
                self._covariances, self._matrices[1:], curvatures, strict=True
            )
        ]

    def path(self, cost: Callable[[Widths], float]) -> Iterator[Widths]:
        """Ever cheaper widths, down to the narrowest."""
        widths = self._widths
        while True:
            options = {}
            for layer, (width, (_, harm)) in enumerate(zip(widths, self._rankings, strict=True)):
                if width > NARROWEST:
                    option = (*widths[:layer], narrower(width), *widths[layer + 1 :])
                    options[option] = harm[option[layer] : width].sum() / (cost(widths) - cost(option))
            if not options:
                return
            widths = min(options, key=options.__getitem__)
            yield widths

    def cut(self, widths: Sequence[int]) -> Net:
        """Keep the best nodes, and let them stand in for the others by least squares."""
        matrices = list(self._matrices)
        for layer, width in enumerate(widths):
            kept, gone = np.split(self._rankings[layer][0], [width])
            covariance, mean, after = self._covariances[layer], self._means[layer], matrices[layer + 1]
            stand_in = np.linalg.solve(covariance[np.ix_(kept, kept)], covariance[np.ix_(kept, gone)])
            weights = after[kept] + stand_in @ after[gone]
            bias = after[-1] + mean @ after[:-1] - mean[kept] @ weights
            before = matrices[layer][:, kept]
            # One learning rate suits a node's two sides only if they are of like size.
            balance = np.sqrt(_length(weights, 1) / _length(before[:-1], 0))
            matrices[layer : layer + 2] = before * balance, np.vstack([weights / balance[:, None], bias])
        return Net(tuple(matrix.astype(REAL) for matrix in matrices), self._projected)

    def _align_projection(self, curvature: Array) -> None:
        """Any basis serves a linear layer. In this one, dropping nodes is the best reduction of its rank."""
        root = np.linalg.cholesky(self._covariances[0])
        weights = root.T @ self._matrices[1][:-1]
        turn = np.linalg.eigh(weights @ curvature @ weights.T)[1]
        change = np.linalg.solve(root.T, turn)
        self._matrices[0] = self._matrices[0] @ change
        self._matrices[1][:-1] = turn.T @ weights
        self._means[0], self._covariances[0] = self._means[0] @ change, np.eye(len(turn))


def _products(values: Array) -> Array:
    products = (values.T @ values).astype(float) / len(values)
    return np.asarray(products + (_DAMPING * products.diagonal().mean() + 1e-20) * np.eye(len(products)))


def _length(matrix: Array, axis: int) -> Array:
    return np.asarray(np.linalg.norm(matrix, axis=axis) + 1e-6)


def _eliminate(covariance: Array, importance: Array) -> tuple[Array, Array]:
    """Backward elimination: the nodes from the last to go to the first, and the harm of losing each."""
    inverse, count = np.linalg.inv(covariance), len(covariance)
    left = np.ones(count, bool)
    order, harm = np.empty(count, int), np.empty(count)
    for place in reversed(range(count)):
        harms = np.divide(importance.diagonal(), inverse.diagonal(), out=np.full(count, np.inf), where=left)
        node = order[place] = harms.argmin()
        harm[place], left[node] = harms[node], False
        share = inverse[node] / inverse[node, node]
        inverse -= np.outer(share, inverse[node])
        moved = np.outer(share, importance[node] - importance[node, node] / 2 * share)
        importance -= moved + moved.T
    return order, harm
