"""Whether some rows could have been drawn at random from among the others."""

import numpy as np

from elmgen.arrays import Array

_CHANCE = 1e-3
_DIVERGENCE = 0.25  # a smaller difference says little about any one row, however sure it is


def stand_apart(group: Array, others: Array, draws: int) -> bool:
    """Whether any column of `group` is distributed unlike that of `others`. NaN is ignored.

    `draws` counts the independent rows of `group`: a run of neighbours in a log is one.
    """
    needed = max(_DIVERGENCE, np.log(4 * max(1, group.shape[1]) * draws**2 / _CHANCE) / draws)
    return any(_divergence(own, rest) > needed for own, rest in zip(group.T, others.T, strict=True))


def count_runs(places: Array) -> int:
    return 1 + int(np.count_nonzero(np.diff(places) > 1))


def _divergence(own: Array, rest: Array) -> float:
    """Kullback-Leibler, for the most telling interval. Chernoff bounds its chance by exp(-draws × this)."""
    own, rest = np.sort(own[~np.isnan(own)]), np.sort(rest[~np.isnan(rest)])
    if not (len(own) and len(rest)):
        return 0
    edges = own[np.linspace(0, len(own) - 1, 9).astype(int)]
    low, high = np.append(edges, [-np.inf] * 9), np.append([np.inf] * 9, edges)
    if len(own) > 4:  # between a few values there is always a narrow interval
        low, high = np.append(low, edges[[0, 1]]), np.append(high, edges[[-1, -2]])
    a, b = ((np.searchsorted(v, high, "right") - np.searchsorted(v, low)) / len(v) for v in (own, rest))
    a, b = np.clip(a, 1e-9, 1 - 1e-9), np.clip(b, 1 / (len(rest) + 2), 1 - 1 / (len(rest) + 2))
    return float((a * np.log(a / b) + (1 - a) * np.log((1 - a) / (1 - b))).max())
