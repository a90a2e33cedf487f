"""Small least-squares fits, with which the reader and the splitter ask what one column says about another."""

import numpy as np

from elmgen.arrays import Array
from elmgen.data.statistics import typical_values

_CLASSES = 30


def tamed(rows: Array) -> Array:
    """Standardised columns, with the median for what is missing, and wild values clipped."""
    rows = np.nan_to_num(rows - typical_values(rows, ()))
    reach = 3 * np.quantile(np.abs(rows), 0.98, axis=0)
    rows = np.clip(rows / np.where(reach > 0, reach, np.abs(rows).max(axis=0) + 1e-300), -1, 1)
    rows -= rows.mean(axis=0)
    deviation = rows.std(axis=0)
    return np.asarray(rows / np.where(deviation > 0, deviation, 1))


def one_hot(labels: Array) -> Array:
    """A column for each of the commonest classes."""
    found, counts = np.unique(labels, return_counts=True)
    return np.asarray(labels[:, None] == found[np.argsort(-counts)[:_CLASSES]], float)


def closest(columns: Array, targets: Array, count: int) -> Array:
    """The places of the `count` standardised columns that correlate most with any of the targets."""
    return np.argsort(-np.abs(columns.T @ targets).max(axis=1), kind="stable")[:count]


def coefficients(terms: Array, targets: Array) -> Array:
    """Terms may repeat each other."""
    return np.linalg.lstsq(terms, targets, rcond=1e-9)[0]


def residuals(terms: list[Array], targets: Array) -> Array:
    design = np.column_stack([np.ones(len(targets)), *terms])
    return np.asarray(targets - design @ coefficients(design, targets))
