"""Random ReLU layers."""

import zlib
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import linalg

from elmgen.arrays import Array, matmul
from elmgen.errors import unknown
from elmgen.ir.activation import RELU
from elmgen.limits import check_limit
from elmgen.ops import Dense

_REACH = 2 / 3  # of the way from the mean to a row: a threshold at the rim would divide too few rows
_JITTER = 0.1  # of a node's deviation, so that no threshold gives away the row that placed it


def _orthogonal(rng: Generator, nodes: int, inputs: int) -> Array:
    """Only as many nodes as there are inputs can be orthogonal, so they come in sets of that size."""
    size = min(nodes, inputs)
    q, r = np.linalg.qr(rng.standard_normal((-(-nodes // size), inputs, size)))
    q *= np.sign(np.diagonal(r, axis1=1, axis2=2))[:, None]
    return np.asarray(q.swapaxes(1, 2).reshape(-1, inputs)[:nodes])


def _sparse(rng: Generator, nodes: int, inputs: int) -> Array:
    draws = rng.uniform(-1, 1, (nodes, inputs))
    size = np.abs(draws)
    return np.asarray(np.sign(draws) * (size >= np.minimum(2 / 3, size.max(axis=1, keepdims=True))))


SCHEMES: dict[str, Callable[[Generator, int, int], Array]] = {
    "uniform": lambda rng, nodes, inputs: rng.uniform(-1, 1, (nodes, inputs)),
    "normal": lambda rng, nodes, inputs: rng.standard_normal((nodes, inputs)),
    "orthogonal": _orthogonal,
    "xavier": lambda rng, nodes, inputs: rng.uniform(-1, 1, (nodes, inputs)) * np.sqrt(6 / (nodes + inputs)),
    "he": lambda rng, nodes, inputs: rng.normal(0, np.sqrt(2 / inputs), (nodes, inputs)),
    "lecun": lambda rng, nodes, inputs: rng.normal(0, np.sqrt(1 / inputs), (nodes, inputs)),
    "binary": lambda rng, nodes, inputs: rng.choice([-1.0, 1.0], (nodes, inputs)),
    "sparse": _sparse,
}


def stream(seed: int, *purpose: str) -> Generator:
    """Random numbers that no other purpose shares, so that one setting never reshuffles another's draws."""
    return np.random.default_rng([seed, *(zlib.crc32(word.encode()) for word in purpose)])


def draw_weights(scheme: str, nodes: int, inputs: int, seed: int = 0) -> Array:
    if scheme not in SCHEMES:
        raise unknown("scheme", scheme, SCHEMES)
    check_limit("hidden nodes", nodes)
    check_limit("weights", nodes * inputs)
    return SCHEMES[scheme](stream(seed, scheme, "weights"), nodes, inputs)


def random_layer(
    rows: Array,
    nodes: int,
    *,
    scheme: str = "uniform",
    seed: int = 0,
    bias_ratio: float | None = None,
    scale_normalize: bool = True,
    decorrelate: bool = False,
) -> Dense:
    """A ReLU layer for inputs like `rows`.

    With a `bias_ratio`, biases are uniform within ± that. Without, each threshold lies near a random row.
    """
    weights = draw_weights(scheme, nodes, rows.shape[1], seed)
    rng = stream(seed, scheme, "biases")
    bias = rng.uniform(-1, 1, nodes) * (bias_ratio or 0)
    mean = rows.mean(axis=0)
    spread = linalg.qr((rows - mean) / np.sqrt(len(rows)), mode="raw", check_finite=False)[1]

    def deviations(weights: Array) -> Array:
        found = np.linalg.norm(matmul(weights, spread.T), axis=1)
        return np.where(found > 1e-12 * found.max(), found, 1)

    if scale_normalize:
        unit = deviations(weights)
        weights, bias = weights / unit[:, None], bias / unit
    if decorrelate:
        # The nearest matrix with orthogonal nodes or, if nodes outnumber inputs, orthogonal columns.
        left, _, right = linalg.svd(weights, full_matrices=False)
        nearest = matmul(left, right)
        weights = nearest * np.linalg.norm(deviations(weights)) / np.linalg.norm(deviations(nearest))
    if bias_ratio is None:
        anchors = mean + _REACH * (rows[rng.integers(len(rows), size=nodes)] - mean)
        bias = _JITTER * deviations(weights) * rng.standard_normal(nodes) - (weights * anchors).sum(axis=1)
    return Dense(weights, bias, RELU)
