"""Telling a column that only counts rows or tells the time from an input that was swept or sorted."""

from collections.abc import Collection, Sequence
from itertools import chain

import numpy as np

from elmgen.arrays import Array, spread
from elmgen.data.far_values import bulk_of
from elmgen.data.regression import closest, one_hot, residuals, tamed
from elmgen.data.scan import Scan
from elmgen.data.table import ROW_NAMES
from elmgen.errors import ElmgenError, note
from elmgen.text import words

_INDEX_NAMES = (ROW_NAMES, "unnamed 0", "index level 0")  # what R and pandas leave behind
_LONG_RUN = 30  # fewer steps may be the settings of an experiment
_ROWS, _FEWEST_ROWS, _CELLS, _RUN = 4000, 400, 1 << 19, 8
_OTHERS, _CLASSES = 16, 20
_EVEN = 0.38  # how much a step differs from the last: 0 in a sweep, 0.5 among sorted random values
_WAVES = (0, 4, 10, 24, 56)  # the terms beyond a cubic, in ever closer fits


@np.errstate(all="ignore")
def without_clocks(
    scan: Scan,
    places: list[int],
    wanted: Collection[int],
    label_places: Sequence[int],
    y: Array | None,
    windows: bool,
) -> list[int]:
    """Of the columns at `places`, those to learn from. `y` is what the columns at `label_places` mean."""
    suspects = [place for place in places if place not in wanted and _may_be_a_clock(scan, place)]
    if not suspects:
        return places
    rows = scan.rows[_runs_of_rows(*scan.rows.shape)]
    rows = rows[~np.isnan(rows[:, label_places]).any(axis=1)]
    is_class = y is not None and y.dtype.kind != "f" and len(np.unique(rows[:, label_places])) <= _CLASSES
    for label in () if is_class else label_places:  # a failed reading would hide the course of a target
        bulk, target = bulk_of(rows[:, label]), rows[:, label]
        rows = rows[~(bulk.is_marked(target) | bulk.is_wild(target))]
    for place in suspects:
        name, others = scan.columns[place].name, [other for other in places if other != place]
        is_clock = words(name) in _INDEX_NAMES or _is_clock(scan, place, others, rows, label_places, is_class)
        if is_clock is None and others and not windows:
            raise ElmgenError(
                f"the label changes with column {name!r} and with no other. If that is a clock or a counter, "
                "--drop it; if it is an input, name the inputs with --features"
            )
        if is_clock is not False:
            scan.clocks.add(place)
    if len(scan.clocks) == len(places):  # as in a calibration at 1, 2, 3...
        note(f"column {scan.columns[places[0]].name!r} is kept for want of other inputs, but may be a clock")
        return places
    for place in sorted(scan.clocks):
        name = scan.columns[place].name
        note(f"left out column {name!r}: it only counts rows or tells the time (--features can bring it in)")
    return [place for place in places if place not in scan.clocks]


def _may_be_a_clock(scan: Scan, place: int) -> bool:
    name, trend = scan.columns[place].name, scan.trends[place]
    if scan.columns[place].kind != "number":
        return False
    if words(name) in _INDEX_NAMES or trend.suggests_stamp(name):
        return True
    if not trend.is_ordered:  # shuffling a table leaves its row numbers a permutation
        is_permutation = trend.highest - trend.lowest == sum(scan.sizes) - 1 and trend.lowest in (0, 1)
        return is_permutation and (trend.steps >= _LONG_RUN or trend.suggests_clock(name))
    # The outer loop of a grid steps just as often as the inner one starts again.
    is_loop = any(scan.trends[other].turns == trend.moves for other in range(len(scan.columns)))
    return trend.suggests_clock(name) or (trend.moves >= _LONG_RUN and not is_loop)


def _runs_of_rows(n_rows: int, width: int) -> Array:
    """Short runs from all over the table, which show both its whole course and how neighbours differ."""
    count = max(_FEWEST_ROWS, min(_ROWS, _CELLS // width))
    if n_rows <= count:
        return np.arange(n_rows)
    return (spread(n_rows - _RUN + 1, count // _RUN)[:, None] + np.arange(_RUN)).ravel()


def _is_clock(
    scan: Scan, place: int, others: list[int], rows: Array, label_places: Sequence[int], is_class: bool
) -> bool | None:
    """None where a clock and a sweep would give the same table."""
    name, trend = scan.columns[place].name, scan.trends[place]
    rows = rows[~np.isnan(rows[:, place])]
    rows = rows if trend.is_ordered else rows[np.argsort(rows[:, place], kind="stable")]
    values, labels, is_named = rows[:, place], rows[:, label_places], trend.suggests_clock(name)
    if len(np.unique(values)) < 3:
        return is_named and trend.is_ordered
    is_even = _unevenness(values) < (_EVEN if np.mean(np.diff(values) == 0) < 0.1 else _EVEN / 4)
    is_likely = is_even or is_named
    if not (is_likely or _is_uniform(values)):
        return False  # the table is sorted by an input
    if not label_places or (is_even and len(label_places) == 1 and _is_sorted(labels[:, 0])):
        return is_likely

    targets = tamed(one_hot(labels[:, 0]) if is_class else labels)
    inputs = tamed(rows[:, [other for other in others if not _are_twins(scan, rows, place, other)]])
    inputs = inputs[:, closest(inputs, targets, min(_OTHERS, len(rows) // 8))]
    left = residuals([inputs, inputs**2], targets)
    chance = (2 * inputs.shape[1] + 6 * inputs.shape[1] ** 0.5 + 3 * np.log(left.shape[1]) + 1) / len(rows)
    is_alone = left.var(axis=0).min() >= 1 - chance  # no other input explains the labels
    position = np.unique(values, return_inverse=True)[1] if is_even else tamed(values[:, None])[:, 0]
    position = (position - position.min()) / np.ptp(position)
    in_turn = np.mean(_run_lengths(labels[np.diff(values, prepend=np.nan) != 0]) == 1) < 0.25
    repeats = _repeats(values, left)
    if in_turn and (repeats is None or trend.suggests_time(name)):  # each label was recorded for a while
        steps, changes = np.abs(np.diff(values)), (labels[1:] != labels[:-1]).any(axis=1)
        if not is_likely and steps[changes].sum() > 5 * changes.sum() * steps[~changes].mean():
            return False  # an input that jumps with the label
        if not is_likely and _follows(position, targets, residuals([targets], inputs), inputs, 0, False):
            return False  # the other inputs follow it, and the label only through it
        if not is_alone or trend.suggests_time(name):
            return True
        if (levels := len(np.unique(labels, axis=0))) <= _CLASSES:  # more are the steps of a rounded curve
            return is_likely and (len(_run_lengths(labels)) > 2 * levels or None)
    if repeats:
        return False
    # The share of the target that it must explain. Later rows are sure to lie past the last date.
    is_stamp = trend.is_ordered and trend.suggests_stamp(name)
    least = 0.5 if is_stamp else 0.05 if is_named and trend.is_ordered else 0.05 * left.var(axis=0)
    if _follows(position, inputs, left, targets, least, is_class):
        return False
    # Over four times as many rows a smooth curve, however steep, moves four times as far, and a walk twice.
    lag = 1 + len(rows) // 100
    if (
        is_alone
        and not (is_stamp or is_class)
        and len(rows) > _LONG_RUN
        and (_growth(labels, lag, 4 * lag) > 3.2).all()
    ):
        return False
    wanders = (_growth(left, 1, 2 + len(rows) // 25) > 1.3 + 4 / len(rows) ** 0.5).all()
    return is_likely or bool(wanders and not is_class)


def _are_twins(scan: Scan, rows: Array, place: int, other: int) -> bool:
    """Columns that move together must not each be found needless. If only one has a clock's name, it goes."""
    if not scan.is_ordered(other):
        return False
    named = [scan.trends[p].suggests_clock(scan.columns[p].name) for p in (place, other)]
    ranks = rows[:, [place, other]].argsort(axis=0).argsort(axis=0)
    return named != [True, False] and abs(np.prod(tamed(ranks), axis=1).mean()) > 0.9


def _follows(
    position: Array, inputs: Array, left: Array, targets: Array, least: float | Array, is_class: bool
) -> bool:
    """Whether a curve in `position` explains what the `inputs` have `left` of a target, but for noise."""
    count, line, before = len(position), 2 * position[:, None] - 1, left.var(axis=0)
    cubic = [line, line**2, line**3, line * inputs]
    curves = ([*cubic, np.cos(np.pi * np.outer(position, range(2, 2 + waves)))] for waves in _WAVES)
    sizes = [before, before]
    for step, terms in enumerate(chain([[line]], curves)):
        added = sum(term.shape[1] for term in terms)
        if step and added > count // 3:
            break
        after = residuals([inputs, inputs**2, *terms], targets)
        size, free = after.var(axis=0), max(1, count - added - 2 * inputs.shape[1] - 1)
        chance = (added + 10 * added**0.5) * (1 + 10 / free) / free  # an F test
        gains = before - size > np.maximum(least, chance * size)
        after = np.clip(after, *np.quantile(after, [0.02, 0.98], axis=0))
        is_white = (after[1:] * after[:-1]).mean(axis=0) < max(0.08, 2.5 / count**0.5) * after.var(axis=0)
        # A cubic leaves about a quarter of a random walk, and each closer fit about half of the rest.
        is_close = size < before * (0.03 if step < 2 else 0.25 if is_class else 0.002)
        is_loose = step < 2 or (step < 4 and added <= count // 8)
        is_sudden = (before > 0.5) & (size < sizes[-2] / 8)
        if (gains & (is_white | is_close) & (is_loose | is_sudden)).any():
            return True
        sizes.append(size)
    return False


def _growth(columns: Array, near: int, far: int) -> Array:
    """How much further each typically moves over `far` rows than over `near`. A few steps do not count."""
    short, long = (np.median(np.abs(columns[lag:] - columns[:-lag]), axis=0) for lag in (near, far))
    return np.asarray(long / short)


def _repeats(values: Array, left: Array) -> bool | None:
    """Whether the targets take the same course each time that the column starts again, if it does."""
    steps = np.diff(values, prepend=values[0]) * np.sign(np.sign(np.diff(values)).sum())
    passes, order = np.cumsum(steps < -np.ptp(values) / 10), np.argsort(values, kind="stable")
    across = np.flatnonzero(np.diff(passes[order]))
    if len(across) < len(values) / 4:
        return None
    rest = left - np.array([np.bincount(passes, column) / np.bincount(passes) for column in left.T]).T[passes]
    alike = (rest[order[across]] * rest[order[across + 1]]).mean(axis=0) / rest.var(axis=0)
    slow = np.square((rest[1:] * rest[:-1]).mean(axis=0) / rest.var(axis=0))
    chance = 4 * np.sqrt(np.abs((1 + slow) / (1 - slow)) / len(across))
    return bool(((alike > np.clip(chance, 0.3, 0.9)) & (rest.var(axis=0) > 0.01)).any())


def _unevenness(values: Array) -> float:
    changes = np.flatnonzero(np.diff(values, prepend=np.nan))
    rates = np.abs(np.diff(values[changes]) / np.diff(changes))
    return float(np.mean(np.abs(np.diff(rates)) / (rates[1:] + rates[:-1])))


def _is_uniform(values: Array) -> bool:
    """Whether values are spread like the times of random events."""
    course = np.cumsum(np.abs(np.diff(values)))
    return bool(np.abs(course / course[-1] - np.linspace(0, 1, len(course))).max() < 2 / len(course) ** 0.5)


def _is_sorted(target: Array) -> bool:
    """Sorting by the target makes any row number a curve in it."""
    steps = np.diff(target)
    is_monotonic = (steps >= 0).all() or (steps <= 0).all()
    return bool(is_monotonic and np.count_nonzero(steps) > _LONG_RUN and _unevenness(target) > _EVEN)


def _run_lengths(labels: Array) -> Array:
    return np.diff(np.flatnonzero(np.r_[True, (labels[1:] != labels[:-1]).any(axis=1), True]))
