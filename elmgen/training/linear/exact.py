"""Matrix products to about 90 bits, from ordinary BLAS calls.

Each operand is cut into pieces of 19 bits on a common grid. Products of such pieces, and sums of up to
2^14 of them, fit in a float64, so BLAS computes them without error in any order.
"""

from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array

_PIECE_BITS = 19
LONGEST_SUM = 1 << 14


class Wide(NamedTuple):
    """The unrounded sum high + low."""

    high: Array
    low: Array

    def plus(self, high: Array, low: Array | float = 0.0) -> "Wide":
        total, error = two_sum(self.high, high)
        return two_sum(total, error + self.low + low)


def two_sum(a: Array, b: Array) -> Wide:
    total = a + b
    part = total - a
    return Wide(total, (a - (total - part)) + (b - part))


def pieces(values: Array, bound: Array | float) -> tuple[Array, Array, Array]:
    """Two pieces and the rest, which sum to `values`. No magnitude may pass `bound`."""
    rounder = np.ldexp(1.5, np.frexp(bound)[1] + 52 - _PIECE_BITS)
    first = values + rounder
    first -= rounder
    rest = values - first
    rounder = rounder * 2.0**-_PIECE_BITS
    second = rest + rounder
    second -= rounder
    rest -= second
    return first, second, rest


def product(matrix: tuple[Array, ...], right: Wide) -> Wide:
    """The pieces of a matrix, times a few columns."""
    first, second, rest = pieces(right.high, np.abs(right.high).max(axis=0))
    columns, n = np.concatenate([first, second, rest + right.low], axis=1), first.shape[1]
    # Transposed, so that each column of the results is contiguous.
    a, b = (columns.T @ matrix[0].T).T, (columns.T @ matrix[1].T).T
    small = a[:, 2 * n :] + b[:, n : 2 * n] + b[:, 2 * n :] + matrix[2] @ right.high
    total, error = two_sum(a[:, :n], a[:, n : 2 * n] + b[:, :n])
    return two_sum(total, error + small)
