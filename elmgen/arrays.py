"""What every stage shares about arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from elmgen.errors import ElmgenError

Array = NDArray[Any]
_THREADED_PRODUCT = 1 << 18  # multiply-adds, below which a BLAS starts no threads


def row_blocks(n_rows: int, width: int, cells: int = 1 << 20) -> Iterator[slice]:
    """Slices of rows that hold about `cells` values each, so that memory does not grow with the rows."""
    step = max(1, cells // max(1, width))
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def spread(total: int, count: int) -> Array:
    """At most `count` evenly spaced positions."""
    return np.linspace(0, total - 1, min(total, count)).round().astype(int)


def float32(values: Array) -> Array:
    """Round to float. There is no negative zero, so that skipping a zero input changes no bit."""
    if np.abs(values).max(initial=0) > np.finfo(np.float32).max:
        raise ElmgenError("the model's values are beyond the range of float; rescale the data, or use double")
    return values.astype(np.float32) + np.float32(0)


def matmul(a: Array, b: Array) -> Array:
    """a @ b of two matrices, in C order, with no copy of a contiguous operand.

    numpy and scipy each bring their own BLAS, whose idle threads spin for a while. A loop that alternates
    between the two fights itself for the cores, so all large products come from scipy, as the solvers' do.
    """
    if a.size * b.shape[1] < _THREADED_PRODUCT:
        return np.asarray(a @ b)
    from scipy.linalg import get_blas_funcs

    (first, flip_first), (second, flip_second) = for_fortran(b), for_fortran(a)
    product: Array = get_blas_funcs("gemm", (a, b))(
        1.0, first, second, trans_a=flip_first, trans_b=flip_second
    )
    return product.T


def for_fortran(matrix: Array) -> tuple[Array, bool]:
    """An operand and a flag that together mean matrix.T to Fortran."""
    return (matrix, True) if matrix.flags.f_contiguous else (matrix.T, False)
