"""How well a hidden layer uses its nodes."""

from typing import Any

import numpy as np
from scipy import linalg

from elmgen.arrays import Array, matmul, row_blocks
from elmgen.training.algebra.gram import Gram
from elmgen.training.elm.network import Network

_NO_VARIANCE = 1e-6  # of a node's shifted sum of squares: what rounding leaves of a constant


def diagnose_nodes(network: Network, gram: Gram, spectrum: Array | None, rows: Array) -> dict[str, Any]:
    width = network.width
    if spectrum is None:
        spectrum = linalg.eigvalsh(gram.scatter(width), lower=False, overwrite_a=True)
    active = np.zeros(width)
    for part in row_blocks(len(rows), width):
        active += (network.nodes(rows[part]) > -network.node_shift).sum(axis=0)
    dead = (gram.squares <= _NO_VARIANCE * gram.products.diagonal())[:width]
    mean, largest = _cosines(network.hidden.weights)
    return {
        "effective_rank": effective_rank(spectrum),
        "mean_cosine": mean,
        "largest_cosine": largest,
        "dead_nodes": dead.sum(),
        "active_share": active.mean() / len(rows),
    }


def effective_rank(eigenvalues: Array) -> float:
    """The exponential of the entropy of the singular values: n for n equal ones, and 1 for one."""
    singular = np.sqrt(eigenvalues[eigenvalues > 0])
    shares = singular / singular.sum()
    return float(np.exp(-(shares * np.log(shares)).sum())) if len(shares) else 0.0


def _cosines(weights: Array) -> tuple[float, float]:
    """The mean and the largest |cosine| between the weights of two different nodes."""
    count, total, largest = len(weights), 0.0, 0.0
    directions = weights / np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1e-300)
    for part in row_blocks(count, count):
        cosines = np.abs(matmul(directions[part], directions.T))
        np.fill_diagonal(cosines[:, part], 0)
        total, largest = total + cosines.sum(), max(largest, cosines.max())
    return total / max(1, count * (count - 1)), min(largest, 1.0)
