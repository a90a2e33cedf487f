"""Small least-squares fits, with which the reader asks what one column says about another."""

import numpy as np

from elmgen.arrays import Array
from elmgen.data.statistics import typical_values
from elmgen.limits import LARGEST_VALUE

_CLASSES = 30


def tamed(rows: Array) -> Array:
    """Standardised columns, with the median for what is missing, and wild values clipped."""
    rows = np.where(np.isnan(rows), np.nan_to_num(typical_values(rows, ())), rows)
    low, high = np.quantile(rows, [0.05, 0.95], axis=0)
    reach = np.where(high > low, (high - low) / 2, LARGEST_VALUE)
    rows = np.clip(np.clip(rows, low - reach, high + reach), -LARGEST_VALUE, LARGEST_VALUE)
    rows = rows - rows.mean(axis=0)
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
    """A slight ridge, since terms may repeat each other."""
    gram = terms.T @ terms
    return np.linalg.solve(gram + np.diag(1e-9 * gram.diagonal() + 1e-12), terms.T @ targets)


def residuals(terms: list[Array], targets: Array) -> Array:
    design = np.column_stack([np.ones(len(targets)), *terms])
    return np.asarray(targets - design @ coefficients(design, targets))
