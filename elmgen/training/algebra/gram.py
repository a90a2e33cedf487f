"""Sums of products of columns: all that PCA and a ridge need to know of the rows."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import get_blas_funcs

from elmgen.arrays import Array, for_fortran

BLOCK_ROWS = 1024
_ROWS_BETWEEN_FLUSHES = 1 << 14  # a float32 sum that ran on would lose digits with the number of rows
_SMALL_JOB = 4e9  # multiply-adds below which float32 saves nothing worth having


@dataclass(frozen=True, eq=False)
class Gram:
    """Of rows whose columns are roughly centred, so that centring them exactly cancels no digits."""

    count: int
    sums: Array
    products: Array
    """Only the upper triangle holds values."""
    single: bool = False
    """Whether some of the products were taken in float32."""

    @staticmethod
    def of(blocks: Iterable[Array], width: int) -> "Gram":
        """Products are taken in the type of the blocks, and gathered in float64."""
        count, sums, products = 0, np.zeros(width), np.zeros((width, width), order="F")
        running, pending = products, 0
        for block in blocks:
            if block.dtype != running.dtype:
                running = np.zeros_like(products, block.dtype)
            operand, flip = for_fortran(block)
            get_blas_funcs("syrk", (running,))(
                1.0, operand, beta=1.0, c=running, trans=flip, overwrite_c=True
            )
            sums += get_blas_funcs("gemv", (block,))(1.0, block.T, np.ones(len(block), block.dtype))
            count, pending = count + len(block), pending + len(block)
            if running is not products and pending >= _ROWS_BETWEEN_FLUSHES:
                products += running
                running[...], pending = 0, 0
        if running is not products:
            products += running
        return Gram(count, sums, products, running is not products)

    @property
    def mean(self) -> Array:
        return self.sums / self.count

    def __add__(self, other: "Gram") -> "Gram":
        single = self.single or other.single
        return Gram(self.count + other.count, self.sums + other.sums, self.products + other.products, single)

    def __sub__(self, part: "Gram") -> "Gram":
        return Gram(
            self.count - part.count, self.sums - part.sums, self.products - part.products, self.single
        )

    def take(self, columns: Array) -> "Gram":
        """Of these columns alone, which must be in ascending order."""
        return Gram(self.count, self.sums[columns], self.products.T[np.ix_(columns, columns)].T, self.single)

    def scatter(self, width: int | None = None, real: type = np.float64) -> Array:
        """The upper triangle of the centred products of the first `width` columns, as a new matrix."""
        upper: Array = np.array(self.products[:width, :width], real, order="F")
        syr = get_blas_funcs("syr", (upper,))
        return np.asarray(syr(-1 / self.count, self.sums[:width], a=upper, overwrite_a=True))

    def cross_scatter(self, width: int) -> Array:
        """The centred products of the first `width` columns with the rest."""
        return np.asarray(self.products[:width, width:] - np.outer(self.sums[:width], self.mean[width:]))

    @property
    def squares(self) -> Array:
        """Each column's centred sum of squares."""
        return np.asarray(np.maximum(self.products.diagonal() - self.sums * self.mean, 0))


def worth_single(n_rows: int, width: int) -> bool:
    """Whether a Gram matrix takes long enough for float32 to be worth its checks."""
    return n_rows * width**2 / 2 > _SMALL_JOB
