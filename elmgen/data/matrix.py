"""Arrays, lists and DataFrames, as the matrix of inputs that a model takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from elmgen.arrays import Array, row_blocks
from elmgen.data.inputs import Inputs, default_names
from elmgen.errors import ElmgenError, note, warn
from elmgen.limits import check_limit
from elmgen.schema import INTEGER_TYPES, Schema

_MISSING_SHARE = 0.05
_LISTED_COLUMNS = 8
_DECLARED = {np.dtype(name): name for name in INTEGER_TYPES}


def input_matrix(X: Any, schema: Schema, *, fill: bool) -> Array:
    """Rows × inputs in the schema's order. `fill` fills in missing values, unless a row has no others."""
    inputs = matched_inputs(X, schema)
    rows = inputs.values[:]
    if not fill or not (counts := inputs.missing_counts()).any():
        return rows
    empty = np.isnan(rows).all(axis=1, keepdims=True)
    report_missing(counts - empty.sum(), len(rows), schema.input_names)
    return np.where(empty, rows, filled(rows, schema.fill))


def as_inputs(X: Any, names: Sequence[str] | None = None) -> Inputs:
    """Training inputs, whose columns decide what a model will take."""
    inputs = X if isinstance(X, Inputs) else _from_columns(X, names)
    if 0 in inputs.values.shape:
        shape = inputs.values.shape
        raise ElmgenError(
            f"X has 0 {'feature' if shape[0] else 'row'}(s) (shape={shape}) while a minimum of 1 is required."
        )
    check_limit("inputs", len(inputs.names))
    if len(set(inputs.names)) != inputs.values.shape[1]:
        raise ElmgenError(f"the {inputs.values.shape[1]} inputs need as many different names")
    return inputs


def matched_inputs(X: Any, schema: Schema) -> Inputs:
    """Further inputs for a model: matched by name where both sides have names, else by position."""
    if isinstance(X, Inputs):
        return X
    decode = hasattr(X, "columns") and bool(
        schema.categories or schema.missing or (schema.named and tuple(X.columns) != schema.input_names)
    )
    rows = None if decode else _numbers(X)
    if rows is None:
        from elmgen.data.frames import matched_frame

        rows = matched_frame(X, schema)
    if rows.shape[1] != schema.n_inputs:
        raise ElmgenError(
            f"X has {rows.shape[1]} features, but Model is expecting {schema.n_inputs} features as input"
        )
    return Inputs(rows, schema.input_names, schema.categories, schema.named)


def filled(rows: Array, fill: Array) -> Array:
    return np.where(np.isnan(rows), fill.astype(rows.dtype), rows) if rows.dtype.kind == "f" else rows


def complete_rows(rows: Array) -> Array:
    """Those without a missing value. The C turns the others away."""
    complete: Array = rows[np.isfinite(rows).all(axis=1)]
    if not len(complete):
        raise ElmgenError("every row of the data has a missing value; give complete rows, or no data")
    return complete


def report_missing(counts: Array, n_rows: int, names: Sequence[str]) -> None:
    """Count the values that are filled in, with a warning if any input lacks more than 5% of its own."""
    worst = [column for column in np.argsort(-counts, kind="stable") if counts[column]]
    if not worst:
        return
    listed = [f"{names[i]!r} {counts[i]:,} ({counts[i] / n_rows:.1%})" for i in worst[:_LISTED_COLUMNS]]
    say = warn if counts.max() > _MISSING_SHARE * n_rows else note
    say(
        f"filled in {counts.sum():,} missing input values with the training median or mode: "
        + ", ".join(listed + ["..."] * (len(worst) > _LISTED_COLUMNS))
    )


def integer_type_of(inputs: Inputs, declared: bool) -> str | None:
    """The C type of integer inputs: that of an 8- or 16-bit array, or if `declared` one that holds them."""
    values = inputs.values
    if values.dtype in _DECLARED or not declared:
        return _DECLARED.get(values.dtype)
    low = high = 0.0
    for part in row_blocks(*values.shape):
        block = np.nan_to_num(values[part].astype(float))
        for row, column in np.argwhere(block != np.rint(block))[:1]:
            raise ElmgenError(
                f"the inputs were declared to be integers, but {inputs.names[column]!r} holds "
                f"{block[row, column]:g}; leave out --integer-inputs"
            )
        low, high = min(low, block.min()), max(high, block.max())
    # Never 8 bits, and unsigned well before it is needed: later readings may pass those seen in training.
    name = "uint16" if low >= 0 and high >= 1 << 14 else "int16"
    if low < np.iinfo(name).min or high > np.iinfo(name).max:
        raise ElmgenError(f"integer inputs from {low:g} to {high:g} pass 16 bits; leave out --integer-inputs")
    return name


def _from_columns(X: Any, names: Sequence[str] | None) -> Inputs:
    if names is None and hasattr(X, "columns") and any(isinstance(name, str) for name in X.columns):
        names = list(X.columns)
    given = None if names is None else tuple(map(str, names))
    rows = _numbers(X)
    if rows is None:
        from elmgen.data.frames import frame_inputs

        return frame_inputs(X, given)
    return Inputs(rows, default_names(rows.shape[1]) if given is None else given, {}, given is not None)


def _numbers(X: Any) -> Array | None:
    """X as a matrix of numbers, without a copy if it is one; None if it holds anything else."""
    if hasattr(X, "toarray"):
        raise ElmgenError("sparse input is not supported; pass X.toarray()")
    if hasattr(X, "columns") and any(getattr(t, "kind", "f") not in "biuf" for t in getattr(X, "dtypes", ())):
        return None
    try:
        rows = np.asarray(X)
    except ValueError as error:
        raise ElmgenError("the rows of X differ in length") from error
    if rows.ndim != 2:
        raise ElmgenError(
            f"X must be rows × inputs, and its shape is {rows.shape}. Reshape your data: "
            "X.reshape(-1, 1) for one input, X.reshape(1, -1) for one row"
        )
    if rows.dtype.kind == "c":
        raise ElmgenError("Complex data not supported: give the real and imaginary parts a column each")
    if rows.dtype.kind == "b" or rows.dtype == np.float16:
        return rows.astype(np.float32)
    if rows.dtype.kind not in "iuf":
        return None
    return rows if rows.dtype.isnative else rows.astype(rows.dtype.newbyteorder())
