"""How far past the training values of each input new ordinary values may lie."""

import numpy as np

from elmgen.arrays import Array, row_blocks

_TAIL_ROWS, _TAIL_SHARE = 40, 0.6
_THETAS = np.expm1(np.linspace(-6, 5, 24))[:, None]  # shape over scale, of a tail whose largest excess is 1
_LEAST, _STEP, _HALVINGS = 0.01, 2 ** (1 / 6), 6  # margins are from 0.01 to 14 spans
_BLOCKS, _SHORTEST_BLOCK = 48, 4
_AUTOCORRELATED, _IN_ORDER = 0.5, 0.98
_FEWEST_LEVELS = 5
_CHANCE_OF_A_SPAN = 2e-5


def margins(rows: Array, chance: float) -> Array:
    """Below and above each column, the margin past which a new value lies with that chance.

    `rows` is a fair sample, in file order.
    """
    parts = row_blocks(rows.shape[1], max(len(rows), _TAIL_ROWS * len(_THETAS)))
    return np.hstack([_margins(np.array(rows[:, part].T, float, order="C"), chance) for part in parts])


def _margins(columns: Array, chance: float) -> Array:
    low, span = columns.min(axis=1, keepdims=True), np.ptp(columns, axis=1, keepdims=True)
    found, varies = np.zeros((2, len(columns))), span[:, 0] > 0
    if not varies.any():
        return found
    columns = (columns - low)[varies] / span[varies]
    ordered = np.sort(columns)
    gaps = np.diff(ordered)
    resolution = np.where(gaps > 0, gaps, 1).min(axis=1, keepdims=True)
    shares = np.array([_past_the_top(side, resolution, chance) for side in (-ordered[:, ::-1], ordered)])
    if (logs := _wanders(columns, ordered)).any():
        # Neighbours in a log are alike, so its highest values are one excursion. Blocks hold several.
        count = min(_BLOCKS, columns.shape[1] // _SHORTEST_BLOCK)
        starts = np.arange(count) * columns.shape[1] // count
        for share, side in zip(shares, (-columns[logs], columns[logs]), strict=True):
            peaks = np.sort(np.maximum.reduceat(side, starts, axis=1))
            share[logs] = np.maximum(share[logs], _past_the_top(peaks, resolution[logs], chance))
    found[:, varies] = np.minimum(shares, _widest(ordered, gaps, chance)) * span[varies, 0]
    return found


def _past_the_top(ordered: Array, resolution: Array, chance: float) -> Array:
    """The margin by a generalised Pareto tail, averaged over its shapes as the highest values bear them out.

    A few values cannot tell a hard edge from a long tail, and the likeliest shape alone would flag too many.
    For each theta the scale integrates out, as in Zhang and Stephens (2009).
    """
    n = ordered.shape[1]
    k = min(_TAIL_ROWS, int(_TAIL_SHARE * n))
    # Equal readings stand for values spread over one step of the sensor.
    top = np.sort(ordered[:, -k - 1 :] - resolution * (np.arange(k, -1, -1) * 0.618034 % 1))
    unit = np.maximum(top[:, -1] - top[:, 0], 1e-12)
    excess = np.maximum((top[:, 1:] - top[:, :1]).T / unit, 1e-9)
    shape = np.log1p(_THETAS[:, :, None] * excess).mean(axis=1)
    scale = shape / _THETAS
    prior = np.gradient(shape, axis=0) * np.exp(-_implausibility(shape))
    likelihood = -k * (shape + np.log(scale))
    weights = prior * np.exp(likelihood - likelihood.max(axis=0)) + 1e-300
    weights *= (k + 1) / (n + 1) / weights.sum(axis=0)
    steps = np.zeros(len(ordered))
    for stride in 2 ** np.arange(_HALVINGS)[::-1]:
        reach = 1 + _LEAST * _STEP ** (steps + stride - 1) / unit
        beyond = np.log(np.maximum(1 + _THETAS * reach, 1e-300)) / shape
        steps += stride * ((weights * (1 + beyond / k) ** -k).sum(axis=0) > chance)
    return np.asarray(np.maximum(_LEAST * _STEP**steps, resolution[:, 0] * (steps > 0)))


def _implausibility(shape: Array) -> Array:
    """A uniform input has the shape -1, an exponential one 0, and one with no variance 0.5 or more."""
    return np.asarray(np.interp(shape, [-2, -1, 0, 0.5, 1, 5], [22, 2, 0, 1, 6, 100]))


def _wanders(columns: Array, ordered: Array) -> Array:
    """Which columns are autocorrelated, other than by being sorted."""
    if columns.shape[1] < _SHORTEST_BLOCK**2:
        return np.zeros(len(columns), bool)
    mean = columns.mean(axis=1, keepdims=True)
    centred, ranked = columns - mean, ordered - mean
    pairs = (
        (centred, centred),
        (centred[:, 1:], centred[:, :-1]),
        (centred, ranked),
        (centred, ranked[:, ::-1]),
    )
    whole, lagged, rising, falling = (np.einsum("ij,ij->i", *pair) for pair in pairs)
    return np.asarray((lagged > _AUTOCORRELATED * whole) & (np.maximum(rising, falling) < _IN_ORDER * whole))


def _widest(ordered: Array, gaps: Array, chance: float) -> Array:
    """Few rows rule nothing out, yet no fit holds far past them. Only a visible tail earns a wide margin."""
    low, high = np.quantile(ordered, [0.25, 0.75], axis=1)
    widest = (_CHANCE_OF_A_SPAN / chance) ** 0.25 / np.maximum(2 * (high - low), 0.1) ** 2
    widest = _STEP ** np.round(np.log(widest) / np.log(_STEP))  # or it would tell the quartiles
    # Even steps, each about as common as the next, are a sweep or a switch. Its ends were chosen.
    steps, n = np.count_nonzero(gaps, axis=1), ordered.shape[1]
    rarest_end = np.minimum((ordered == 0).sum(axis=1), (ordered == 1).sum(axis=1))
    even = (
        (gaps.max(axis=1) * steps < 1.5)
        & (rarest_end * (steps + 1) > 0.6 * n)
        & (steps + 1 >= _FEWEST_LEVELS)
    )
    half_step = np.maximum(0.5 / steps, _LEAST)
    return np.asarray(np.where(even | (steps == 1), np.minimum(widest, half_step), widest))
