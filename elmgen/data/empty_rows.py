"""Rows in which every input is missing. An answer for one would be invented."""

import numpy as np

from elmgen.arrays import Array, row_blocks
from elmgen.data.dataset import Dataset
from elmgen.data.inputs import Inputs
from elmgen.errors import ElmgenError, note


def empty_rows(inputs: Inputs) -> Array:
    """True for each such row."""
    parts = row_blocks(*inputs.values.shape)
    return np.concatenate([np.isnan(inputs.values[part]).all(axis=1) for part in parts])


def without_empty_rows(data: Dataset) -> Dataset:
    if not data.missing_counts.all():
        return data
    empty = empty_rows(data.inputs)[slice(None) if data.index is None else data.index]
    if empty.all():
        raise ElmgenError("no labelled row has any input; check the columns, and --missing")
    if not empty.any():
        return data
    note(f"dropped {empty.sum():,} of {data.n_rows:,} rows, which have no input")
    return data.subset(~empty)
