"""DataFrames, and arrays or lists that hold text, read as tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from elmgen.arrays import Array
from elmgen.data.cells import text_of
from elmgen.data.columns import Candidate
from elmgen.data.inputs import Inputs, default_names
from elmgen.data.scan import Scan, model_inputs
from elmgen.data.table import Cells, Chunk, Table, model_columns
from elmgen.errors import ElmgenError
from elmgen.schema import Schema


class _NestedError(ElmgenError, TypeError):
    """A TypeError too, as scikit-learn expects."""


def frame_inputs(X: Any, names: Sequence[str] | None) -> Inputs:
    """Text and categorical columns become categories, and dates are left out."""
    table = _table(X, names)
    places = range(len(table.names))
    declared = [place for place, dtype in enumerate(getattr(X, "dtypes", ())) if str(dtype) == "category"]
    columns = [
        Candidate(table.names[place], kind="text" if place in declared else "empty") for place in places
    ]
    scan = Scan(columns, [(table, places)])
    return scan.inputs(scan.usable(places, declared), table.named)


def matched_frame(X: Any, schema: Schema) -> Array:
    named = any(isinstance(name, str) for name in getattr(X, "columns", ()))
    table = _table(X, tuple(map(str, X.columns)) if named else None)
    positions, _ = model_columns(table, schema, None)
    if not len(X):
        return np.empty((0, schema.n_inputs))
    return Scan(model_inputs(schema, schema.missing), [(table, positions)]).rows[:]


def cells_of(values: Any) -> Cells:
    """A column in the form that a table holds."""
    array = np.asarray(values)
    if array.dtype == object and (nested := {dict, list, set} & set(map(type, array))):
        raise _NestedError(
            f"each cell's argument must be a string or a number, not a {nested.pop().__name__}"
        )
    return array if array.dtype.kind in "biufMm" else [*map(text_of, array.tolist())]


def _table(X: Any, names: Sequence[str] | None) -> Table:
    if hasattr(X, "iloc"):
        columns = [X.iloc[:, place] for place in range(X.shape[1])]
    else:
        columns = [X[name] for name in X.columns] if hasattr(X, "columns") else list(np.asarray(X, object).T)
    if names is not None and len(set(names)) != len(columns):
        raise ElmgenError(f"the {len(columns)} columns need as many different names")
    chunk = Chunk(range(1, len(X) + 1), [*map(cells_of, columns)])
    return Table("X", tuple(names or default_names(len(columns))), iter([chunk]), names is not None)
