"""Keeping single rows out of the statistics that a model file holds, however often they are repeated."""

from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array, spread
from elmgen.limits import STATE_ROWS

MOST_OF_ONE_ROW = 0.3
"""The share of a sum past which one repeated row shows in it, as it would among three rows."""
_LONE_SHARE = 0.5  # of a column's sum of squares
_NEAR = 0.09  # the RMS difference of two readings of one row, in deviations
_FAINT = 1e-3
_RADII = 2.0 ** (np.arange(-40, 1) / 2) * 8 * _NEAR
_INSIDE, _OUTSIDE = 4, 3  # steps of radius that hold a row's noise, and that lie clear around it
_FEWEST_READINGS, _JUDGED_ROWS = 4, 1000
_NOISE_TAIL = 4  # nine readings in ten lie within this many median distances of their centre
_PROBES, _ROUNDS, _DIMENSIONS = 32, 64, 32


class Repeats(NamedTuple):
    """Which rows are one row, read again. Whatever counts rows in order to hide one counts by this."""

    first: Array
    """For each row, the position of the one that stands for it."""

    @staticmethod
    def of(rows: Array, scaled: bool = False, states: bool = False) -> "Repeats":
        """Equal rows are one. So is a tight clump with clear space around it, which no smooth spread has.

        `scaled` rows are part of a larger set, whose inputs each have a deviation of 1. With `states`, a
        clump of many readings that really differ is a state of the machine, and they count as that many rows.
        """
        rng, mean = np.random.default_rng(0), rows.mean(axis=0, dtype=float)
        centred = np.subtract(rows, mean, order="C")
        low, high = centred.min(axis=0), centred.max(axis=0)
        deviation = np.ones(len(mean)) if scaled else _usual_deviation(centred, np.maximum(-low, high))
        gain = (high > low) / np.where(high > low, deviation, 1) / np.sqrt(max(1, np.sum(high > low)))
        # A row that alone moves an input is the easiest to read, however few its readings.
        lonely = np.abs(centred[:, np.argsort(np.minimum(low, -high) * gain)[:_PROBES]]).argmax(axis=0)
        keys = np.einsum("ij,j->i", centred, gain * rng.uniform(1, 2, len(gain)))
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        first, tried = first[inverse], np.zeros(len(rows), bool)
        if len(gain) > _DIMENSIONS:
            points = centred @ (gain[:, None] * rng.normal(0, _DIMENSIONS**-0.5, (len(gain), _DIMENSIONS)))
        else:
            points = centred * gain
        for _ in range(_ROUNDS):
            left = np.flatnonzero(~tried)
            probes, found = np.append(left[spread(len(left), _PROBES)], lonely), 0
            for probe, clump in _clumps(points, probes, states):
                first[clump], tried[clump], found = first[probe], True, found + 1
            tried[probes], lonely = True, lonely[:0]
            if found < _PROBES / 4:
                break
        return Repeats(first)

    @property
    def distinct(self) -> Array:
        """One position for each row, in order."""
        return np.unique(self.first)

    def n_distinct(self, n_rows: int) -> float:
        """The distinct rows among the `n_rows` that these were drawn from: those seen once stand for more."""
        sizes = np.bincount(self.first)
        return float(np.count_nonzero(sizes) + np.sum(sizes == 1) * (n_rows / len(self.first) - 1))

    def shares(self, amounts: Array) -> Array:
        """Of each column's sum, the most that one repeated row holds. No amount may be negative."""
        repeated = np.flatnonzero(np.bincount(self.first)[self.first] > 1)
        if not len(repeated):
            return np.zeros(amounts.shape[1])
        repeated = repeated[np.argsort(self.first[repeated])]
        starts = np.unique(self.first[repeated], return_index=True)[1]
        most = np.add.reduceat(amounts[repeated].astype(float), starts).max(axis=0)
        return np.asarray(most / np.maximum(amounts.sum(axis=0), 1e-300))

    @property
    def largest_share(self) -> float:
        return float(self.shares(np.ones((len(self.first), 1)))[0])

    def hide(self, n_rows: int, needed: float) -> bool:
        """Whether sums over all `n_rows` mix that many distinct rows, and none that outweighs the others."""
        return self.n_distinct(n_rows) >= needed and self.largest_share <= MOST_OF_ONE_ROW


def _usual_deviation(centred: Array, farthest: Array) -> Array:
    """Without any wild value, beside which all the others would look alike."""
    deviation = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred))
    wild = farthest > deviation * np.sqrt(_LONE_SHARE * len(centred))
    rest = without_lone_values(centred[:, wild]).std(axis=0)
    deviation[wild] = np.where(rest > 1e-9 * deviation[wild], rest, deviation[wild])
    return np.asarray(deviation)


def _clumps(points: Array, probes: Array, states: bool) -> list[tuple[int, Array]]:
    """Each of these rows that has noisy repeats, with all its readings."""
    norms, found = np.einsum("ij,ij->i", points, points), []
    for probe, squares in zip(
        probes, norms[probes, None] + norms - 2 * points[probes] @ points.T, strict=True
    ):
        near = np.sort(squares[squares <= _RADII[-1] ** 2])
        if len(near) < _FEWEST_READINGS:
            continue
        within = np.searchsorted(near, _RADII**2, "right")
        core, count, around = (
            within[: -_INSIDE - _OUTSIDE],
            within[_INSIDE:-_OUTSIDE],
            within[_INSIDE + _OUTSIDE :],
        )
        radii = _RADII[_INSIDE:-_OUTSIDE]
        # A row that makes up much of the data shrinks the deviations, against which its noise is judged.
        tight = radii**2 * (1 - count / len(points)) <= 1.01 * _NEAR**2
        clear = (count - core >= _FEWEST_READINGS - 1) & (10 * (around - count) <= count - core)
        if (tight & clear).any():
            clump = np.flatnonzero(squares <= _RADII[_INSIDE + _OUTSIDE :][tight & clear].max() ** 2)
            apart = squares[clump][squares[clump] > _FAINT**2]
            is_state = states and len(np.unique(apart)) > STATE_ROWS
            if not is_state and _is_noise(points[clump[spread(len(clump), _JUDGED_ROWS)]]):
                found.append((probe, clump))
    return found


def _is_noise(points: Array) -> bool:
    """Noise has one size. The small values of an input that spans decades crowd together at every size."""
    distances = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    usual, far = np.quantile(distances[distances > 0], [0.5, 0.9]) if distances.any() else (0, 0)
    return bool(far <= _NOISE_TAIL * usual)


def distinct_rows(rows: Array, scaled: bool = False) -> Array:
    """Each row once, and with no lone value. A density must know the states that a machine rests in."""
    return without_lone_values(rows[Repeats.of(rows, scaled, states=True).distinct])


def without_lone_values(values: Array, rounds: int = 4) -> Array:
    """The rows, with the median in place of any value that holds most of its column's variance.

    The products of that column with the others would be that one row, scaled.
    """
    mean = values.mean(axis=0)
    farthest = np.maximum(values.max(axis=0) - mean, mean - values.min(axis=0))
    columns = np.flatnonzero(farthest**2 > _LONE_SHARE * len(values) * values.var(axis=0))
    if not (len(columns) and rounds):
        return values
    part, cleaned = values[:, columns], values.copy()
    part[np.abs(part - mean[columns]).argmax(axis=0), np.arange(len(columns))] = np.median(part, axis=0)
    cleaned[:, columns] = without_lone_values(part, rounds - 1)
    return cleaned
