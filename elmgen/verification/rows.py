"""The user's rows that the C is tried on, and rows scattered around them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from elmgen.arrays import Array, spread
from elmgen.data.dataset import Dataset
from elmgen.data.matrix import matched_inputs
from elmgen.errors import ElmgenError, note
from elmgen.schema import Schema

_MOST_CELLS = 1 << 24
_MOST_ROWS = 100_000


@dataclass(frozen=True)
class Rows:
    values: Array
    names: Sequence[str]
    """What to call each row in a message."""

    @staticmethod
    def numbered(values: Array, kind: str) -> "Rows":
        return Rows(values, [f"{kind} row {i + 1:,}" for i in range(len(values))])


def read_given(
    schema: Schema, data: Any, y: Any = None, label: Sequence[str] = (), *, scored: bool, **form: Any
) -> tuple[Rows, Dataset | None]:
    """Rows from files or an array, spread evenly if they are very many, and their labels if `scored`."""
    from elmgen.data.model_files import read_inputs, read_labelled, scorable

    items = data if isinstance(data, list | tuple) and data else [data]
    are_files = all(isinstance(item, str | os.PathLike) for item in items)
    labelled = None if y is None else scorable(Dataset.to_score(data, y, schema), schema)
    unlabelled = None
    if are_files and scored:
        try:
            labelled = read_labelled(data, schema, label, **form)
        except ElmgenError as error:
            if label:
                raise
            unlabelled = error
    if labelled is not None:
        chosen = spread(labelled.n_rows, _most_rows(labelled.n_rows, schema))
        labelled = labelled.subset(chosen)
        values, places = labelled.sample(labelled.n_rows)[0], np.asarray(labelled.index)
    else:
        inputs = (read_inputs(data, schema, **form) if are_files else matched_inputs(data, schema)).values
        if not len(inputs):
            raise ElmgenError("the data has no rows")
        places = spread(len(inputs), _most_rows(len(inputs), schema))
        values = inputs[places]
    if unlabelled is not None:
        note(f"no score: {unlabelled}")
    return Rows(values, [f"data row {place + 1:,}" for place in places.tolist()]), labelled


def _most_rows(n_rows: int, schema: Schema) -> int:
    most = min(_MOST_ROWS, _MOST_CELLS // schema.n_inputs)
    if n_rows > most:
        note(f"using {most:,} of the {n_rows:,} rows, evenly spaced")
    return most


def scattered_rows(base: Array, low: Array, high: Array, rng: np.random.Generator) -> Array:
    """`base` with anything from one to all of each row's inputs redrawn between `low` and `high`."""
    share = float(base.shape[1]) ** -rng.random((len(base), 1))
    along = rng.random(base.shape)
    return np.where(rng.random(base.shape) < share, (1 - along) * low + along * high, base)
