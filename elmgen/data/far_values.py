"""The values that lie far off the rest of their column."""

from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array

# What loggers write for no reading.
_NINES = [10**digits - last for digits in range(3, 10) for last in (1, 0.1, 0.01)]
_MARKS = [*_NINES, *(-nines for nines in _NINES), -99, -99.9, -127, -200, 2**31 - 1, -(2**31), 2**32 - 1]
_HUGE = 1e30
# A converter's rails and a thermometer's lowest and reset values, which may also be readings.
_RAILS = [0, -1, -40, 85, 99.9, 255, 1023, 4095, 32767, -32768, 65535]
_FEWEST_READINGS, _MANY_READINGS = 8, 20
_REPEATS = 3
_NEAR = 0.2
_DECADES = 5


class Bulk(NamedTuple):
    """The readings of a column that no gap parts from the median."""

    low: float
    high: float
    floor: float
    ceiling: float
    """How far the tails, heavy or light, could reach in many more rows."""
    repeated: Array
    """The values outside it that recur."""
    size: int

    def is_far(self, values: Array, spans: float = 0.5) -> Array:
        reach = spans * (self.high - self.low)
        return np.asarray((values < self.low - reach) | (values > self.high + reach))

    def is_wild(self, values: Array) -> Array:
        return np.asarray((values < self.floor) | (values > self.ceiling))

    def is_marked(self, values: Array) -> Array:
        """Whether each is one of the values that could stand for no reading."""
        recurs, is_known = np.isin(values, self.repeated), is_mark(values) | is_rail(values)
        # A few different values may be the settings of an experiment, in ever larger steps.
        is_lone = is_mark(values) | (is_known & (self.size >= _FEWEST_READINGS))
        is_off = self.is_far(values, 1.5 if self.size > _MANY_READINGS else 5)
        return np.asarray((recurs & is_known) | ((recurs | is_lone) & is_off))


def is_mark(values: Array) -> Array:
    return np.asarray(_among(values, _MARKS) | (np.abs(values) > _HUGE))


def is_rail(values: Array) -> Array:
    return _among(values, _RAILS)


def bulk_of(column: Array) -> Bulk:
    """Each value counts once, so that a mark may be in any share of the rows."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    values = values.astype(float)
    ordinary = values[~is_mark(values)]
    if len(ordinary) < 2:
        return Bulk(-np.inf, np.inf, -np.inf, np.inf, values[:0], 0)
    middle = (ordinary[(len(ordinary) - 1) // 2] + ordinary[len(ordinary) // 2]) / 2
    below, above = values <= middle, values >= middle
    low, floor = _side(-values[below][::-1], counts[below][::-1], -middle)
    high, ceiling = _side(values[above], counts[above], middle)
    if -low > 0:  # in a small sample, the tail of a skewed column is better judged by ratios
        ceiling = max(ceiling, middle * (np.quantile(values[values <= high], 0.85) / middle) ** _DECADES)
    inside = (values >= -low) & (values <= high)
    repeated = values[~inside & (counts >= _REPEATS) & (inside.sum() >= _FEWEST_READINGS)]
    return Bulk(-low, high, -floor, ceiling, repeated, int(inside.sum()))


def _side(values: Array, counts: Array, middle: float) -> tuple[float, float]:
    """The last of some rising values that belongs to the bulk, and the limit of their tail."""
    reach, gaps = values[:-1] - middle, np.diff(values)
    is_heap = (counts[1:] >= _REPEATS * counts[:-1]) & (2 * len(values) > _MANY_READINGS)
    is_gap = (gaps > np.where(is_heap, _NEAR, 1) * reach) & (reach > 0)
    is_gap[: min((len(values) - 1) // 2, max(0, len(values) - 4))] = False
    values = values[: is_gap.argmax() + 1] if is_gap.any() else values
    if 2 * len(values) <= _MANY_READINGS:
        return values[-1], np.inf
    # Each tenth of a tail is some times as long as the one before: 1 if it is exponential, 10 for Cauchy's.
    inner, outer = values[[int(0.8 * len(values)), min(len(values) - 1, int(0.98 * len(values)))]]
    growth = max(1, 0.85 * (outer - inner) / (inner - middle))
    limit = outer + 2 * (outer - inner) * np.sum(growth ** np.arange(1.0, _DECADES + 1))
    return values[-1], max(limit, middle + 3 * (values[-1] - middle))


def _among(values: Array, known: list[float]) -> Array:
    """In single precision, as a logger may have held them."""
    return np.isin(values.astype(np.float32), np.array(known, np.float32))
