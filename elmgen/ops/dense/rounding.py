"""Rounding a layer's weights so that the errors cancel on realistic inputs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array

ROWS_PER_WEIGHT = 4
_DAMPING = 1e-4  # of the mean variance; bounds the error in directions that calibration never visits
_ROUNDING_VARIANCE = 1 / 12
_BLOCK_ROWS = 1024
_PANEL = 64


class Group(NamedTuple):
    columns: slice
    factor: Array
    """Upper triangular, with factor @ factor.T the damped covariance of these inputs."""


class Rounder:
    """Knows how the inputs of one layer vary together.

    Inputs are taken in groups, each narrow enough for the rows to tell its covariance.
    """

    def __init__(self, inputs: Array) -> None:
        from scipy.linalg import cholesky

        self.mean: Array = inputs.mean(axis=0)
        self._inputs = inputs
        self._groups = []
        width = len(inputs) // ROWS_PER_WEIGHT
        for columns in (slice(start, start + width) for start in range(0, inputs.shape[1], width)):
            covariance = np.asarray(sum(part.T @ part for _, part in self._centred(columns))) / len(inputs)
            damping = _DAMPING * covariance.diagonal().mean() + _ROUNDING_VARIANCE
            covariance[np.diag_indices_from(covariance)] += damping
            factor = cholesky(covariance[::-1, ::-1], lower=True, check_finite=False)[::-1, ::-1]
            self._groups.append(Group(columns, np.ascontiguousarray(factor)))

    def refit(self, weights: Array, wanted: Array) -> Array:
        """Move the weights to make up for what earlier layers lost. `wanted` holds the true sums."""
        from scipy.linalg import solve_triangular

        weights, centre = weights.copy(), wanted.mean(axis=0)
        for columns, factor in self._groups:
            pull = sum(
                part[:, columns].T @ (wanted[rows] - centre - part @ weights.T)
                for rows, part in self._centred(slice(None))
            )
            half_way = solve_triangular(factor, pull / len(wanted), check_finite=False)
            weights[:, columns] += solve_triangular(factor, half_way, trans="T", check_finite=False).T
        return weights

    def _centred(self, columns: slice) -> Iterator[tuple[slice, Array]]:
        for start in range(0, len(self._inputs), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            yield rows, self._inputs[rows, columns] - self.mean[columns]

    def round(self, weights: Array, limit: int) -> Array:
        """Whole weights within ±limit: each makes up for those before it (Babai's nearest plane)."""
        return np.hstack([_nearest_plane(weights[:, part], factor, limit) for part, factor in self._groups])


def _nearest_plane(weights: Array, factor: Array, limit: int) -> Array:
    exact = np.ascontiguousarray(weights.T)
    whole, error = np.empty_like(exact), np.empty_like(exact)
    share = factor / factor.diagonal()
    for start in range(0, len(exact), _PANEL):
        panel = slice(start, start + _PANEL)
        aims = exact[panel] + share[:start, panel].T @ error[:start]
        for i, aim in enumerate(aims, start):
            whole[i] = np.clip(np.rint(aim + share[start:i, i] @ error[start:i]), -limit, limit)
            error[i] = exact[i] - whole[i]
    return whole.T
