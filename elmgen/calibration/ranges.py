"""The range over which each input is supported."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array, spread
from elmgen.calibration.margins import margins
from elmgen.schema import Schema

_FLAGGED = 0.001  # of ordinary rows, on average over training sets, so that few sets reach 0.5%
_CLEAR = 0.35  # of the way from the median to the nearest value
_TOWARDS_ZERO = 0.9
_MEDIAN_ROWS = 255
_IMAGE_WIDTH = 32
_BACKGROUND_SHARE = 0.3
_SHORT, _ACTIVE_ROWS = 0.1, 200


class Ranges(NamedTuple):
    low: Array
    high: Array

    def held_by(self, integer_type: str | None) -> "Ranges":
        if not integer_type:
            return self
        held = np.iinfo(integer_type)
        return Ranges(np.maximum(np.ceil(self.low), held.min), np.minimum(np.floor(self.high), held.max))


def shares_scale(minimum: Array, maximum: Array) -> bool:
    """Whether the inputs look like one kind of reading, such as pixels or the samples of one signal."""
    span = maximum.max() - minimum.min()
    if span == 0:
        return False
    covered = (maximum - minimum) / span
    if len(minimum) < _IMAGE_WIDTH:
        return bool((covered >= 0.5).all())
    # The border of an image barely leaves the background.
    return bool(np.median(covered) >= 0.5 and ((covered >= 0.25) | (minimum == minimum.min())).all())


def supported_ranges(schema: Schema, rows: Array, earlier: Iterable[Ranges] = ()) -> Ranges:
    """The declared range of each input, or else its training range with a margin.

    `rows` is a sample in file order. `earlier` holds what models supported whose rows are gone.
    """
    extremes = Ranges(schema.minimum.astype(float), schema.maximum.astype(float))
    alike = not schema.categories and shares_scale(*extremes)
    floor, ceiling = extremes.low.min(), extremes.high.max()
    if alike and schema.n_inputs >= _IMAGE_WIDTH and np.mean(rows == floor) >= _BACKGROUND_SHARE:
        low, high = _over_a_background(extremes, rows)
    else:
        # A window's samples and its features may each be flagged.
        low, high = with_margins(extremes, rows, schema.n_inputs * (2 if schema.source_windows else 1))
    for each in earlier:
        low, high = np.minimum(low, each.low), np.maximum(high, each.high)
    if alike and low.max() <= floor and high.min() >= ceiling and np.ptp(np.sign(low)) == 0:
        # Each range holds all the others' values anyway, and one scale needs no table in the C.
        low, high = np.full_like(low, low.min()), np.full_like(high, high.max())
    for column, values in schema.categories.items():
        # Short of the half-way points, beyond which an index would belong to no category.
        low[column], high[column] = -0.25, len(values) - 0.75
    for column, name in enumerate(schema.input_names):
        low[column], high[column] = schema.ranges.get(name, (low[column], high[column]))
    return Ranges(low, high).held_by(schema.integer_type)


def _over_a_background(extremes: Ranges, rows: Array) -> Ranges:
    """A background that most values rest on is a floor. As activation zero, the C can skip it."""
    floor, ceiling, count = extremes.low.min(), extremes.high.max(), rows.shape[1]
    # Pixels that hardly ever leave it borrow the others' top. One that shows its own ends keeps them.
    stops_short = extremes.high < ceiling - _SHORT * (ceiling - floor)
    raised = extremes.low > floor
    own = raised | (stops_short & (np.count_nonzero(rows > floor, axis=0) >= _ACTIVE_ROWS))
    top = with_margins(
        Ranges(np.array([floor]), np.array([ceiling])), rows.max(axis=1, keepdims=True), 2
    ).high
    low, high = np.full(count, floor), np.full(count, top[0])
    if own.any():
        wider = with_margins(Ranges(extremes.low[own], extremes.high[own]), rows[:, own], 2 * own.sum())
        low[own], high[own] = np.where(raised[own], wider.low, floor), wider.high
    return Ranges(low, high)


def with_margins(extremes: Ranges, rows: Array, n_checked: int) -> Ranges:
    """The `extremes` of all rows, widened as their sample suggests. `n_checked` values may flag a row."""
    low, high = extremes
    below, above = margins(rows, _FLAGGED / (2 * n_checked))
    # An input that never moved in the sample shows no tail.
    blind = 0.5 * np.where(high > low, high - low, np.where(low == 0, 1, np.abs(low)))
    below, above = (np.where(margin > 0, margin, blind) for margin in (below, above))
    # A dead sensor reads zero, so a margin stops short of a zero that lies clear of the values.
    typical = np.median(rows[spread(len(rows), _MEDIAN_ROWS)], axis=0)
    below = np.where(low > _CLEAR * (typical - low), np.minimum(below, _TOWARDS_ZERO * low), below)
    above = np.where(high < _CLEAR * (typical - high), np.minimum(above, -_TOWARDS_ZERO * high), above)
    return Ranges(low - below, high + above)
