"""The rows that the C is tried on: the user's, and seeded ones."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from elmgen.arrays import Array, spread
from elmgen.data.dataset import Dataset
from elmgen.data.matrix import matched_inputs
from elmgen.errors import ElmgenError, note
from elmgen.model.model import Model
from elmgen.proof.signals import typical_windows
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


def typical_rows(model: Model, count: int, rng: np.random.Generator) -> Array:
    """Rows like the training data, as far as the model's statistics tell."""
    schema = model.schema
    if schema.window:
        return typical_windows(model, count, rng)
    low, shape = schema.minimum, (count, schema.n_inputs)
    rows = rng.normal(schema.mean, schema.deviation, shape)
    resting = (schema.fill == low) & (schema.mean > low)
    if resting.any():
        # Such an input, like a pixel, is at its minimum or near one higher level. Two moments fix both.
        excess = np.where(resting, schema.mean - low, 1)
        share = np.where(resting, excess**2 / (excess**2 + schema.deviation**2), schema.fill > low)
        fixed = model.variants.attempt("int8")  # its first layer sees such a minimum as zero
        activity = np.ones(2) if isinstance(fixed, str) else fixed.program.layers[0].activity
        lifted = _lifted(share, activity, count, rng)
        level = excess / np.maximum(lifted.mean() / share.mean() * share, 1e-12)
        rows = np.where(resting, low + lifted * level * rng.uniform(0.75, 1.25, shape), rows)
    return schema.nearest_possible(rows)


def _lifted(share: Array, activity: Array, count: int, rng: np.random.Generator) -> Array:
    """Which inputs leave their minimum: as many, and as often side by side, as the first layer saw."""
    draws = rng.random((count, len(share)))
    singles, pairs = activity
    if singles < 0.5 and len(share) > 1:
        share = np.minimum(share * singles / share.mean(), 1)
        left, right = share[:-1:2], share[1::2]
        apart, together = np.mean(left + right - left * right), np.maximum(left, right).mean()
        follows = rng.random((count, len(right))) * (apart - together) < apart - pairs
        draws[:, 1::2] = np.where(follows, draws[:, :-1:2], draws[:, 1::2])
    return np.asarray(draws < share)


def scattered_rows(base: Array, low: Array, high: Array, rng: np.random.Generator) -> Array:
    """`base` with anything from one to all of each row's inputs redrawn between `low` and `high`."""
    share = float(base.shape[1]) ** -rng.random((len(base), 1))
    along = rng.random(base.shape)
    return np.where(rng.random(base.shape) < share, (1 - along) * low + along * high, base)
