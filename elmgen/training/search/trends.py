"""Inputs of a log that only rise or only fall, such as a battery's voltage.

Such an input is a clock in disguise. A model can use it to learn whatever happened to drift in this one
recording, and is then far out once the input has moved on. So it gets a weight only if it clearly earns one.
"""

import numpy as np

from elmgen.arrays import Array, row_blocks
from elmgen.data.dataset import Dataset
from elmgen.data.matrix import Inputs
from elmgen.data.spool import Spool
from elmgen.training.stand_in import StandIn

_ROWS = 1000
_TREND = 0.9  # the correlation of an input's rank with the time
_LEAST_GAIN, _DECISIVE_GAIN = 0.1, 0.5  # shares of the squared error
_STANDARD_ERRORS = 2.5


def trending(data: Dataset) -> Array:
    """A mask of the inputs. Where they all trend, the rows are a sweep and none counts."""
    found = np.zeros(data.n_inputs, bool)
    if data.split.is_independent:
        return found
    some = data.evenly(_ROWS)
    rows = some.sample(_ROWS)[0]
    rows = rows if some.split.times is None else rows[np.argsort(some.split.times)]
    varies = np.ptp(rows.astype(float), axis=0) > 0
    order = np.arange(len(rows)) - (len(rows) - 1) / 2
    # Ties are broken against the trend in one ranking and for it in the other, so they count for nothing.
    ranks = sum(way * (way * rows.astype(float)).argsort(0, "stable").argsort(0) for way in (1, -1)) / 2
    found = np.abs(order @ ranks) > _TREND * (order @ order)
    found[list(data.categories)] = False
    return found if (varies & ~found).any() else found & False


def idle_trends(data: Dataset, trends: Array) -> Array:
    """Those of the `trends` that do not clearly help on held-out blocks."""
    stand_in, idle = StandIn(data), trends.copy()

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
    spool = Spool(data.n_inputs, values.dtype)
    for part in row_blocks(*values.shape):
        block = np.array(values[part])
        block[:, columns] = usual
        spool.append(block)
    return data.inputs._replace(values=spool.rows())
