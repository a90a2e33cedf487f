"""Principal components, by whichever method suits the shape of the data."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from elmgen.arrays import Array, matmul
from elmgen.ops import Dense
from elmgen.training.algebra.gram import Gram, worth_single

Blocks = Callable[[type], Iterable[Array]]
"""Starts a pass over the rows, roughly centred, in the given floating-point type."""

_LARGEST_EXACT = 2500  # the side of the largest matrix that is decomposed exactly
_POWER_PASSES = 5
_NEGLIGIBLE = 1e-14  # of the largest variance: below it a component is rounding error
_NEGLIGIBLE_IN_SINGLE = 1e-5


@dataclass(frozen=True, eq=False)
class Components:
    mean: Array
    axes: Array
    """Orthonormal rows, by falling variance."""
    variances: Array
    total_variance: float
    method: str

    def __len__(self) -> int:
        return len(self.axes)

    def first(self, count: int) -> "Components":
        return replace(self, axes=self.axes[:count], variances=self.variances[:count])

    @property
    def variance_kept(self) -> float:
        return min(1.0, float(self.variances.sum() / self.total_variance)) if self.total_variance else 1.0

    def projection(self, whiten: bool = False) -> Dense:
        weights = self.axes
        if whiten and self.total_variance:
            weights = weights / np.sqrt(self.variances)[:, None]
        return Dense(weights, -(weights * self.mean).sum(axis=1))


def fit_pca(blocks: Blocks, n_rows: int, width: int, count: int, seed: int = 0) -> Components:
    """The first `count` components, or as many as the data has."""
    count = max(1, min(count, width, n_rows - 1))
    if n_rows <= _LARGEST_EXACT and width > 2 * n_rows:
        found = _from_rows(blocks, count)
    elif width > _LARGEST_EXACT and 4 * count < width:
        found = _by_iteration(blocks, n_rows, width, count, seed)
    else:
        single = worth_single(n_rows, width)
        found = _from_covariance(blocks, width, count, np.float32 if single else np.float64)
        if single and found.variances[-1] < _NEGLIGIBLE_IN_SINGLE * found.variances[0]:
            found = _from_covariance(blocks, width, count, np.float64)
    found = found.first(max(1, int((found.variances > _NEGLIGIBLE * found.variances[0]).sum())))
    # LAPACK may return either sign of an axis.
    largest = found.axes[np.arange(len(found)), np.abs(found.axes).argmax(axis=1)]
    return replace(found, axes=np.ascontiguousarray(found.axes * np.sign(largest)[:, None]))


def _from_covariance(blocks: Blocks, width: int, count: int, real: type) -> Components:
    gram = Gram.of(blocks(real), width)
    values, vectors = _largest(gram.scatter(), count)
    total = float(gram.squares.sum() / gram.count)
    return Components(gram.mean, vectors.T, values / gram.count, total, "covariance")


def _from_rows(blocks: Blocks, count: int) -> Components:
    """Decompose rows × rows, where columns far outnumber them."""
    rows = np.concatenate(list(blocks(np.float64)))
    mean = rows.mean(axis=0)
    rows -= mean
    products = Gram.of([rows.T], len(rows)).products
    total = float(products.trace() / len(rows))
    values, vectors = _largest(products, count)
    axes = linalg.qr(matmul(rows.T, vectors), mode="economic")[0].T
    return Components(mean, axes, values / len(rows), total, "rows")


def _by_iteration(blocks: Blocks, n_rows: int, width: int, count: int, seed: int) -> Components:
    """Subspace iteration from a random start: a few passes, and never width × width of memory."""
    sums, squares = np.zeros(width), 0.0
    for block in blocks(np.float64):
        sums += block.sum(axis=0)
        squares += np.einsum("ij,ij->", block, block)
    mean = sums / n_rows
    image = np.random.default_rng(seed).standard_normal((width, min(width, count + max(16, count // 2))))
    for _ in range(_POWER_PASSES):
        basis = linalg.qr(image, mode="economic")[0]
        image = -n_rows * np.outer(mean, matmul(mean[None], basis))
        for block in blocks(np.float64):
            image += matmul(block.T, matmul(block, basis))
    values, vectors = _largest(matmul(basis.T, image), count)
    total = float(squares / n_rows - np.square(mean).sum())
    return Components(mean, matmul(basis, vectors).T, values / n_rows, total, "iteration")


def _largest(upper: Array, count: int) -> tuple[Array, Array]:
    """The largest eigenvalues and their vectors. The matrix is overwritten."""
    few = 4 * count < len(upper)
    options = {"subset_by_index": (len(upper) - count, len(upper) - 1)} if few else {"driver": "evd"}
    values, vectors = linalg.eigh(upper, lower=False, overwrite_a=True, check_finite=False, **options)
    return np.maximum(values[::-1][:count], 0), vectors[:, ::-1][:, :count]
