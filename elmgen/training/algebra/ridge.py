"""Ridge regression for every strength at once, from one decomposition.

The strength is relative: λ = alpha · trace(G) / width, where G is the features' centred Gram matrix.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from elmgen.arrays import Array, matmul
from elmgen.training.algebra.gram import Gram


def alpha_grid(smallest: int) -> Array:
    """Candidates from 1000 down to 10^smallest, two to a decade."""
    return np.array([float(f"{10 ** (step / 2):.0e}") for step in range(6, 2 * smallest - 1, -1)])


@dataclass(frozen=True, eq=False)
class RidgePath:
    """G = vectors · diag(values) · vectors.T, with the targets in the same basis."""

    count: int
    values: Array
    vectors: Array
    cross: Array
    """vectors.T times the centred products of features and targets."""
    unit: float
    """trace(G) / width."""
    feature_mean: Array
    target_mean: Array
    intercept: bool = True

    @staticmethod
    def of(gram: Gram, width: int) -> "RidgePath":
        """From the Gram matrix of `width` features followed by the targets."""
        upper = gram.scatter(width, np.float32 if gram.single else np.float64)
        values, vectors = linalg.eigh(upper, lower=False, overwrite_a=True, check_finite=False, driver="evd")
        cross = matmul(vectors.T, gram.cross_scatter(width).astype(vectors.dtype)).astype(float)
        values, mean = np.maximum(values.astype(float), 0), gram.mean
        return RidgePath(
            gram.count, values, vectors, cross, ridge_unit(gram, width), mean[:width], mean[width:]
        )

    def inverses(self, alphas: Array) -> Array:
        """1 / (value + λ), as values × alphas. Without a ridge, a direction with no variance gets zero."""
        shifted = self.values[:, None] + self.unit * alphas
        return np.asarray(np.divide(1, shifted, out=np.zeros_like(shifted), where=shifted > 0))

    def weights(self, alpha: float) -> Array:
        """Features × targets."""
        return np.asarray(self.vectors @ (self.cross * self.inverses(np.array([alpha]))))

    def predictions(self, features: Array, alphas: Array, own: Array | None = None) -> Array:
        """Rows × alphas × targets. Training rows come with their `own` targets, and are each left out."""
        real = self.vectors.dtype
        rotated = matmul((features - self.feature_mean).astype(real, copy=False), self.vectors).astype(float)
        inverses = self.inverses(alphas)
        weights = (inverses[:, :, None] * self.cross[:, None]).reshape(
            len(inverses), len(alphas) * self.cross.shape[1]
        )
        fitted: Array = matmul(rotated, weights).reshape(len(features), len(alphas), -1) + self.target_mean
        if own is None:
            return fitted
        leverage = matmul(np.square(rotated, out=rotated), inverses) + self.intercept / self.count
        own = own[:, None]
        return np.asarray(own + (fitted - own) / np.maximum(1 - leverage, 1e-13)[:, :, None])

    def degrees_of_freedom(self, alphas: Array) -> Array:
        return np.asarray(self.values @ self.inverses(alphas) + self.intercept)


def ridge_unit(gram: Gram, width: int) -> float:
    return float(gram.squares[:width].mean()) or 1.0


def ridge_factor(gram: Gram, width: int, alpha: float) -> Array | None:
    """The upper Cholesky factor of G + λ, or None where rounding leaves that matrix indefinite."""
    upper = gram.scatter(width)
    upper[np.diag_indices(width)] += alpha * ridge_unit(gram, width)
    factor, failed = linalg.lapack.dpotrf(upper, overwrite_a=True, clean=False)
    return None if failed else np.asarray(factor)


def solve_with(factor: Array, right: Array) -> Array:
    return np.asarray(linalg.cho_solve((factor, False), right, check_finite=False))
