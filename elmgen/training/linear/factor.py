"""The sufficient statistics of a linear model, as the triangle of a QR factorisation.

Unlike a Gram matrix it does not square the condition number, so whatever is solved from it is as accurate as
a QR solve of all the rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from elmgen.arrays import Array
from elmgen.data.dataset import Dataset
from elmgen.data.statistics import check_magnitudes
from elmgen.training.linear.basis import Basis
from elmgen.training.linear.exact import LONGEST_SUM
from elmgen.training.validation import targets_of

_BLOCK_CELLS = 1 << 16
_FEWEST_BLOCK_ROWS, _MOST_BLOCK_ROWS = 1024, LONGEST_SUM
_PANEL = 32


@dataclass(frozen=True, eq=False)
class Factor:
    """R of the basis' columns followed by the targets. With fewer rows than columns, it has as few rows."""

    basis: Basis
    n_rows: int
    r: Array
    limits: Array | None
    """The lowest and highest value of each target, if they are winsorised."""

    @staticmethod
    def of(data: Dataset, basis: Basis, limits: Array | None) -> "Factor":
        r = np.empty((0, basis.width + data.n_outputs))
        for block in design_blocks(data, basis, limits):
            r = stacked(r, block)
        return Factor(basis, data.n_rows, r, limits)

    @property
    def n_targets(self) -> int:
        return int(self.r.shape[1]) - self.basis.width

    def targets(self, labels: Array) -> Array:
        return _targets(labels, self.n_targets, self.limits)

    def __add__(self, other: "Factor") -> "Factor":
        mine, theirs = self.basis, other.basis
        low, high = np.minimum(mine.minimum, theirs.minimum), np.maximum(mine.maximum, theirs.maximum)
        basis = replace(mine, minimum=low, maximum=high)
        r = stacked(self._under(basis), np.array(other._under(basis), order="F"))
        return Factor(basis, self.n_rows + other.n_rows, r, self.limits)

    def of_inputs(self, inputs: Sequence[int]) -> "Factor":
        """As if the rows had held these inputs alone, which must be in ascending order."""
        old = self.basis
        categories = {new: old.categories[i] for new, i in enumerate(inputs) if i in old.categories}
        kept = list(inputs)
        basis = replace(old, minimum=old.minimum[kept], maximum=old.maximum[kept], categories=categories)
        return replace(self, basis=basis, r=self.triangle(old.columns_of(inputs)))

    def triangle(self, columns: Array) -> Array:
        """R of these columns, in ascending order, followed by the targets."""
        if len(columns) == self.basis.width:
            return self.r
        return _triangle(self.r.T[np.concatenate([columns, np.arange(self.basis.width, self.r.shape[1])])].T)

    def _under(self, basis: Basis) -> Array:
        """The same statistics for another scaling. New columns draw on earlier ones, so R stays upper."""
        old, new = self.basis.scale, basis.scale
        if np.array_equal(old.offset, new.offset) and np.array_equal(old.gain, new.gain):
            return self.r
        r = self.r.copy(order="F")
        r[:, : basis.width] = 0
        for i, j, coefficient in basis.expansion(old):
            r[:, j] += float(coefficient) * self.r[:, i]
        return r


def input_range(data: Dataset) -> tuple[Array, Array]:
    low, high = np.full(data.n_inputs, np.inf), np.full(data.n_inputs, -np.inf)
    for rows, _ in data.blocks(_block_rows(data.n_inputs)):
        rows = np.asfortranarray(rows) if data.n_inputs < 32 else rows  # numpy is slow down narrow columns
        low, high = np.minimum(low, rows.min(axis=0)), np.maximum(high, rows.max(axis=0))
    check_magnitudes("input", data.input_names, low, high)
    return low, high


def design_blocks(data: Dataset, basis: Basis, limits: Array | None) -> Iterator[Array]:
    """The basis' columns followed by the targets."""
    for rows, labels in data.blocks(_block_rows(basis.width + data.n_outputs)):
        block = basis.design(rows, data.n_outputs)
        block[:, basis.width :] = _targets(labels, data.n_outputs, limits)
        yield block


def stacked(r: Array, block: Array) -> Array:
    """R of the rows of both. `block` is overwritten."""
    width = r.shape[1]
    if len(r) < width:
        return _triangle(np.concatenate([r, block]) if len(r) else block)
    return np.asarray(lapack.dtpqrt(0, min(_PANEL, max(1, width // 4)), r, block, overwrite_b=True)[0])


def _triangle(matrix: Array) -> Array:
    size = min(matrix.shape)
    packed: Array = lapack.dgeqrt(min(_PANEL, max(1, size // 4)), matrix, overwrite_a=True)[0]
    return np.triu(packed[:size])


def _targets(labels: Array, n_outputs: int, limits: Array | None) -> Array:
    targets = targets_of(labels, n_outputs)
    return targets if limits is None else np.asarray(np.clip(targets, limits[0], limits[1]))


def _block_rows(width: int) -> int:
    return min(_MOST_BLOCK_ROWS, max(_FEWEST_BLOCK_ROWS, _BLOCK_CELLS // width))
