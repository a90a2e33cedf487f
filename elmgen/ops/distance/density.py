"""Fitting a `Distance`: a few Gaussian clusters that cover the training rows."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.calibration.privacy import distinct_rows
from elmgen.calibration.ranges import shares_scale
from elmgen.ops.distance.op import MOST_DIMENSIONS, Distance

_COMPONENTS = 16  # of inputs that are too many to take as they are
_MOST_CLUSTERS = 16
_MOST_WEIGHTS = 1500
_ROWS_PER_DIMENSION, _FEWEST_ROWS = 4, 24  # distinct, in a cluster, whose statistics must not give a row away
_FEWEST_FOR_PRODUCTS = 32  # distinct rows in all; of fewer, only means and deviations are kept
_LEAST_VARIANCE = 1e-3  # of the scaled inputs: a relation that held exactly is believed to about 3%
_WORTH_DOUBLING = 0.4  # in mean distance, which is twice the negative log-likelihood
_ROUNDS = 8


class Density(NamedTuple):
    distance: Distance
    level: float
    """Added to the distance, this gives -2 log(density), which different fits have in common."""

    def surprise(self, rows: Array) -> Array:
        return np.asarray(self.distance.evaluate(rows)[:, 0] + self.level)


class Scaling(NamedTuple):
    offset: Array
    gain: Array

    @staticmethod
    def of(rows: Array) -> "Scaling":
        """Each input by its deviation, or if they are many readings of one kind, all alike."""
        rows = distinct_rows(rows)
        low, high, deviation = rows.min(axis=0), rows.max(axis=0), rows.std(axis=0)
        if rows.shape[1] > MOST_DIMENSIONS and shares_scale(low, high):
            deviation = np.full_like(deviation, np.sqrt(np.mean(deviation**2)))
        else:
            deviation = np.where(high > low, deviation, np.where(low == 0, 1, np.abs(low)))
        return Scaling(rows.mean(axis=0), 1 / deviation)


def count_clusters(rows: Array, unseen: Array, scaling: Scaling) -> int:
    """Double the clusters for as long as that makes `unseen` rows clearly more likely."""
    frame = _Frame(rows, scaling)
    size = frame.points.shape[1]
    most = min(_MOST_CLUSTERS, _MOST_WEIGHTS // (size * (size + 3) // 2))
    members, best, least = np.zeros(len(frame.points), int), 1, np.inf
    for count in (1, 2, 4, 8, 16):
        if count > most:
            break
        members = frame.split(members) if count > 1 else members
        surprise = frame.density(members).surprise(unseen)
        # A few wild rows must not decide. A ring gains little from its first split, so each count is tried.
        loss = np.minimum(surprise, np.quantile(surprise, 0.98)).mean() + _WORTH_DOUBLING * np.log2(count)
        if loss < least:
            best, least = count, loss
    return best


def fit_density(rows: Array, scaling: Scaling, clusters: int) -> Density:
    """With at most that many clusters, which is a power of two."""
    frame = _Frame(rows, scaling)
    members = np.zeros(len(frame.points), int)
    for _ in range(clusters.bit_length() - 1):
        members = frame.split(members)
    return frame.density(members)


class _Frame:
    """The distinct rows as points in the space of the clusters."""

    def __init__(self, rows: Array, scaling: Scaling) -> None:
        self.points = scaled = distinct_rows((rows - scaling.offset) * scaling.gain, scaled=True)
        self._few = len(scaled) < _FEWEST_FOR_PRODUCTS
        basis, outside, self._level = np.empty((rows.shape[1], 0)), 0.0, 0.0
        if rows.shape[1] > MOST_DIMENSIONS:
            count = min(_COMPONENTS, len(scaled) // (2 * _ROWS_PER_DIMENSION))
            basis = np.eye(rows.shape[1], 1) if self._few else _leading_directions(scaled, count)
            self.points, left = scaled @ basis, rows.shape[1] - basis.shape[1]
            missed = float(np.vdot(scaled, scaled)) - float(np.vdot(self.points, self.points))
            outside = 1 / max(missed / (len(scaled) * left), _LEAST_VARIANCE)
            self._level = -left * np.log(outside)
        size = self.points.shape[1]
        self._fewest = max(_FEWEST_ROWS, _ROWS_PER_DIMENSION * size)
        self._empty = Distance(
            *scaling, basis, np.array([outside]), np.zeros(1), np.zeros((1, size, size + 1))
        )

    def split(self, members: Array) -> Array:
        """Halve each cluster across its longest axis, then let the rows move to the likeliest."""
        halves = 2 * members
        for cluster in np.unique(members):
            inside = members == cluster
            centred = self.points[inside] - self.points[inside].mean(axis=0)
            if len(centred) >= 2 * self._fewest:
                along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
                halves[inside] += along > np.median(along)
        for _ in range(_ROUNDS):
            log_priors, whitening = self._gaussians(self._groups(halves))
            whitened = self.points @ whitening[:, :, 1:].swapaxes(1, 2) + whitening[:, None, :, 0]
            halves = (np.einsum("krd,krd->kr", whitened, whitened) + log_priors[:, None]).argmin(axis=0)
        return halves

    def density(self, members: Array) -> Density:
        # A row with few repeats may pass unnoticed among all the rows, but not in a cluster of its own.
        groups = (distinct_rows(points, scaled=True) for points in self._groups(members))
        large = [points for points in groups if len(points) >= self._fewest]
        log_priors, whitening = self._gaussians(large or [self.points])
        distance = replace(self._empty, log_priors=log_priors - log_priors.min(), whitening=whitening)
        return Density(distance, float(log_priors.min() + self._level))

    def _groups(self, members: Array) -> list[Array]:
        """The points of each cluster that has enough."""
        large = np.flatnonzero(np.bincount(members) >= self._fewest)
        return [self.points[members == cluster] for cluster in large] or [self.points]

    def _gaussians(self, groups: Iterable[Array]) -> tuple[Array, Array]:
        """The log prior and the whitening of each."""
        log_priors, whitening = [], []
        for points in groups:
            (count, size), mean = points.shape, points.mean(axis=0)
            covariance = (points - mean).T @ (points - mean) / count
            covariance = np.diag(covariance.diagonal()) if self._few else covariance
            # With few rows for its dimensions, a covariance is too thin in some directions.
            doubt = _LEAST_VARIANCE + covariance.diagonal() * (size / (count + size)) ** 2
            inverse = np.tril(np.linalg.inv(np.linalg.cholesky(covariance + np.diag(doubt))))
            log_priors.append(-2 * (np.log(inverse.diagonal()).sum() + np.log(count / len(self.points))))
            whitening.append(np.column_stack([-inverse @ mean, inverse]))
        return np.array(log_priors), np.array(whitening)


def _leading_directions(scaled: Array, count: int) -> Array:
    """By subspace iteration, which needs no matrix of inputs × inputs."""
    basis = np.random.default_rng(0).standard_normal((scaled.shape[1], count))
    for _ in range(4):
        basis = np.linalg.qr(scaled.T @ (scaled @ basis))[0]
    return np.asarray(basis)
