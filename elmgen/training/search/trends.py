"""Inputs that only tell the time: a falling battery voltage in a log, or the room's temperature in a sweep.

A model can use such an input to learn whatever happened to drift in this one recording, and is then far out
once the input has moved on. So it gets a weight only if it clearly earns one.
"""

import numpy as np

from elmgen.arrays import Array, row_blocks
from elmgen.data.autocorrelation import curves
from elmgen.data.dataset import Dataset
from elmgen.data.inputs import Inputs
from elmgen.data.regression import one_hot, residuals, tamed
from elmgen.data.spill import SpillingRows
from elmgen.training.stand_in import StandIn

_ROWS = 1000
_TREND = 0.9  # the correlation of an input's rank with the time
_LEAST_GAIN, _DECISIVE_GAIN = 0.1, 0.5  # shares of the squared error
_STANDARD_ERRORS = 2.5
_MOST_SWEPT, _KNOTS = 6, 24


def suspects(data: Dataset) -> Array:
    """A mask of the inputs: those that trend in a log, or drift beside the swept one in a sweep."""
    some = data.evenly(_ROWS)
    rows = some.sample(_ROWS)[0]
    rows = rows if some.split.times is None else rows[np.argsort(some.split.times)]
    varies = np.ptp(rows.astype(float), axis=0) > 0
    order = np.arange(len(rows)) - (len(rows) - 1) / 2
    # Ties are broken against the trend in one ranking and for it in the other, so they count for nothing.
    up, down = ((way * rows.astype(float)).argsort(0, "stable").argsort(0) for way in (1, -1))
    ranks = (up - down) / 2
    trends = np.abs(order @ ranks) > _TREND * (order @ order)
    if data.split.is_independent:
        slow = np.square(np.diff(ranks, axis=0)).mean(axis=0) < 2 * (1 - _TREND) * ranks.var(axis=0)
        found = slow & varies & ~trends & trends.any() & (data.n_inputs <= _MOST_SWEPT)
    else:
        found = trends & (varies & ~trends).any()
    found[list(data.categories)] = False
    return np.asarray(found)


def idle_among(data: Dataset, suspected: Array) -> Array:
    return (_idle_in_a_sweep if data.split.is_independent else _idle_in_a_log)(data, suspected)


def _idle_in_a_sweep(data: Dataset, suspected: Array) -> Array:
    """Those without which a smooth curve in each input still explains nearly all of the target."""
    rows, labels = data.sample(_ROWS)
    values, targets = tamed(rows.astype(float)), tamed(one_hot(labels) if data.classes else labels)

    def noise(kept: Array) -> Array:
        terms = curves(values[:, kept], kept[kept], _KNOTS)
        return np.asarray(residuals([terms], targets).var(axis=0) / (1 - terms.shape[1] / len(terms)))

    idle = np.zeros_like(suspected)
    allowed = np.minimum((1 + _LEAST_GAIN) * noise(~idle), _LEAST_GAIN)
    for column in np.flatnonzero(suspected):
        idle[column] = True
        idle[column] = (noise(~idle) <= allowed).all()
    return idle


def _idle_in_a_log(data: Dataset, suspected: Array) -> Array:
    """Those that do not clearly help on held-out blocks."""
    stand_in, idle = StandIn(data), suspected.copy()

    def errors(kept: Array) -> Array:
        return min((stand_in.loss(kept, nodes).by_fold for nodes in (0, 16, 96)), key=np.mean)

    while idle.any() and stand_in.scored.any():
        without, columns = errors(~idle), np.flatnonzero(idle)
        gains = [without - errors(~idle | (np.arange(len(idle)) == column)) for column in columns]
        best = int(np.mean(gains, axis=1).argmax())
        gain, noise = gains[best].mean(), gains[best].std() / np.sqrt(max(len(without) - 1, 1))
        clear = max(_LEAST_GAIN * without.mean(), _STANDARD_ERRORS * noise)
        if not gain > min(clear, _DECISIVE_GAIN * without.mean()):
            break
        idle[columns[best]] = False
    return idle


def held_still(data: Dataset, columns: Array) -> Inputs:
    """With one value in each of these columns, to which every learner gives no weight."""
    if not columns.any():
        return data.inputs
    values, usual = data.inputs.values, data.schema.fill[columns]
    spill = SpillingRows(data.n_inputs, values.dtype)
    for part in row_blocks(*values.shape):
        block = np.array(values[part])
        block[:, columns] = usual
        spill.append(block)
    return data.inputs._replace(values=spill.rows())
