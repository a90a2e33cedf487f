"""How many rows apart two rows must be before one tells nothing of the other's error.

Neighbours vouch for each other only if their inputs are alike, and they also share something of the target
that the inputs do not explain. Order that comes from sorting, as in a sweep or a grid, is no such likeness.
"""

import numpy as np

from elmgen.arrays import Array
from elmgen.data.regression import residuals, tamed

_FEWEST_ROWS = 20
_FAINT = 0.1  # a correlation too weak to matter
_STANDARD_ERRORS = 3.5
_SHORT_LAGS = 32
_EXPLAINED = 0.01  # of a column's variance: less than this left over is the misfit of a curve
_TREND_KNOTS, _MOST_KNOTS, _ROWS_PER_TERM = 12, 96, 8
_ROUNDING = 1e-18
_MOST_MULTIPLIED = 6
_SHORTEST_RUN = 3


def correlation_length(inputs: Array, targets: Array | None, classes: Array | None) -> int:
    """In rows; 0 if they are independent. Without `targets`, it is that of the inputs alone."""
    if len(inputs) < _FEWEST_ROWS:
        return 0
    values = tamed(inputs)
    slow = _is_correlated(values)
    if not slow.any():
        return 0
    errors = closest = values if targets is None else tamed(targets)
    if targets is not None:
        closest = _unexplained(errors, curves(values, slow), _ROUNDING)
        if not _is_correlated(closest).any():
            return 0
        errors = _unexplained(errors, values[:, : len(values) // _ROWS_PER_TERM], _ROUNDING)

    if classes is not None:
        _, first, member = np.unique(classes, return_index=True, return_inverse=True)
        keys = _sort_keys(np.column_stack([inputs, first[member]]))
    else:
        keys = _sort_keys(inputs if targets is None else np.hstack([inputs, targets]))
    order = tamed(np.column_stack([np.arange(len(keys)), keys]))
    trends = [curves(order, np.ones(order.shape[1], bool), _TREND_KNOTS)]
    if classes is not None:
        trends.append(classes[:, None] == np.unique(classes)[: len(classes) // _SHORTEST_RUN])
    wandering = slow & _is_correlated(_unexplained(values, np.hstack(trends), _EXPLAINED))
    if wandering.any():
        return int(max(1, min(_lengths(errors).max(), _lengths(values[:, wandering]).max())))
    # Inputs that only follow a trend are a sweep, unless the target knows the order better than they do.
    return 0 if keys.size or targets is None else int(_lengths(closest).max())


def _summed_correlations(columns: Array) -> Array:
    """Lags × columns: the sum of the autocorrelations from lag 1 up to each, starting from lag 0."""
    n_rows = len(columns)
    size = 1 << (n_rows * 3 // 2).bit_length()
    products = np.fft.irfft(np.abs(np.fft.rfft(columns, size, axis=0)) ** 2, axis=0)[: n_rows // 2]
    correlations = products / np.where(products[0] > 0, products[0], 1)
    return np.asarray(correlations.cumsum(axis=0) - correlations[0])


def _is_correlated(columns: Array) -> Array:
    """Sums over lags also find logs in which several sensors take turns."""
    sums = _summed_correlations(columns)[: _SHORT_LAGS + 1]
    noise = np.sqrt(np.arange(len(sums)) / len(columns))
    return np.asarray((sums > _STANDARD_ERRORS * noise[:, None]).any(axis=0))


def _lengths(columns: Array) -> Array:
    """The lag past which each column's autocorrelation is faint on average."""
    sums = _summed_correlations(columns)
    return np.asarray((sums - _FAINT * np.arange(len(sums))[:, None]).argmax(axis=0))


def _unexplained(columns: Array, terms: Array, negligible: float) -> Array:
    """The residuals of standardised columns, or zero where their variance is negligible."""
    left = residuals([terms], columns)
    return np.asarray(left * (left.var(axis=0) > negligible))


def curves(values: Array, bent: Array, most_knots: int = _MOST_KNOTS) -> Array:
    """Terms for a straight line in each column, a spline in each that is `bent`, and a few products."""
    room, chosen = len(values) // _ROWS_PER_TERM, values[:, bent]
    terms = [chosen, values[:, ~bent]]
    if values.shape[1] <= _MOST_MULTIPLIED:
        terms += [values[:, i:] * values[:, [i]] for i in range(values.shape[1])]
    spare = min(room - sum(part.shape[1] for part in terms), _MOST_KNOTS)
    if bent.any() and (count := min(most_knots, spare // bent.sum())) > 0:
        knots = np.quantile(chosen, np.arange(count) / count, axis=0)
        terms += [np.maximum(chosen - knot, 0) ** 2 for knot in knots]
    return np.hstack(terms)[:, :room]


def _sort_keys(columns: Array) -> Array:
    """Those by which the table is sorted: one that never turns back, then any that do not within its runs."""
    steps = np.sign(np.diff(columns, axis=0))
    is_key, within = np.zeros(columns.shape[1], bool), np.ones(len(steps), bool)
    while _SHORTEST_RUN * (~within).sum() < len(steps):
        firsts = np.flatnonzero(np.append(True, ~within[:-1]))
        rises, falls = (np.logical_or.reduceat((steps == way) & within[:, None], firsts) for way in (1, -1))
        found = ~(rises & falls).any(axis=0) & steps.any(axis=0) & ~is_key
        if not found.any():
            break
        is_key |= found
        # The coarsest key has the runs. A finer one only follows it, as a reading follows its set point.
        within &= steps[:, np.flatnonzero(found)[np.count_nonzero(steps[:, found], axis=0).argmin()]] == 0
    return np.asarray(columns[:, is_key])
