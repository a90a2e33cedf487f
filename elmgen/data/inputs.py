"""A matrix of inputs, with the names and categories of its columns."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array, row_blocks
from elmgen.data.spill import Rows
from elmgen.errors import ElmgenError


class Inputs(NamedTuple):
    values: Rows
    """Rows × inputs, with NaN for what is missing and indices for categories."""
    names: tuple[str, ...]
    categories: Mapping[int, tuple[str, ...]]
    named: bool

    def missing_counts(self, index: Array | None = None) -> Array:
        """For each input, how many rows (of those in `index`) lack it. Infinite values are refused here."""
        counts = np.zeros(len(self.names), int)
        if self.values.dtype.kind != "f":
            return counts
        for part in row_blocks(len(self.values if index is None else index), len(self.names)):
            block = self.values[part if index is None else index[part]]
            if np.isfinite(block).all():
                continue
            for row, column in np.argwhere(np.isinf(block))[:1]:
                number = 1 + (part.start + row if index is None else index[part][row])
                raise ElmgenError(
                    f"input {self.names[column]!r} is infinite in row {number:,}; correct it, or make it NaN"
                )
            counts += np.isnan(block).sum(axis=0)
        return counts


def default_names(count: int) -> tuple[str, ...]:
    return tuple([f"x{i}" for i in range(count)])


def default_targets(count: int) -> tuple[str, ...]:
    return ("y",) if count == 1 else tuple(f"y{i}" for i in range(count))
