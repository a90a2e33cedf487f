"""A model's answers for the rows of files, written as a table."""

import csv
import json
import re
from collections.abc import Iterable
from typing import Any, TextIO

import numpy as np

from elmgen.arrays import Array, row_blocks
from elmgen.data.empty_rows import empty_rows
from elmgen.data.matrix import filled, report_missing
from elmgen.data.model_files import Paths, read_inputs
from elmgen.errors import ElmgenError, note, unknown
from elmgen.ir import INVALID_INPUT
from elmgen.ir.softmax import softmax
from elmgen.model.model import Model, ModelSource, as_model

STATUSES = np.array(["ok", "invalid input", "out of range", "filled in", "", "filled in and out of range"])
"""By the status that the C returns, plus `_FILLED` where it was given a value that the row lacks."""
_FILLED = 3
_SEPARATORS = {"csv": ",", "tsv": "\t"}
_FORMULA = re.compile(r"\s*[=@]|\s*[+-](?![\d.]+$)|[\t\r]")
_BLOCK_CELLS = 1 << 18


def write_predictions(
    model: ModelSource,
    paths: Paths,
    file: TextIO,
    *,
    style: str = "csv",
    precision: str | None = None,
    probabilities: bool = False,
    novelty: bool = False,
    **form: Any,
) -> int:
    """Write an answer and a status for each row as "csv", "tsv" or "json", and return their number.

    With a `precision`, the answers are those of the C. `form` holds the fields of `TableFormat`.
    """
    model = as_model(model)
    if style not in (*_SEPARATORS, "json"):
        raise unknown("style", style, (*_SEPARATORS, "json"))
    if probabilities and not model.schema.classes:
        raise ElmgenError("only a classifier has probabilities, and this model is a regression")
    if precision is not None:
        model.variants[precision]  # refuse an unknown one before anything is written
    threshold = model.novelty_threshold() if novelty else None
    inputs = read_inputs(paths, model.schema, keep_empty=True, **form)
    n_rows, empty = len(inputs.values), int(empty_rows(inputs).sum())
    report_missing(inputs.missing_counts() - empty, n_rows, inputs.names)
    if empty:
        note(f"{empty:,} of {n_rows:,} rows have no input, and get no answer")
    names = [*model.schema.target_names, *(f"p({label})" for label in model.schema.classes if probabilities)]
    names += ["novelty", "novel"] * novelty
    blocks = (
        _answers(model, inputs.values[part], precision, probabilities, threshold)
        for part in row_blocks(n_rows, model.schema.n_inputs + model.schema.n_outputs, _BLOCK_CELLS)
    )
    if style == "json":
        _write_json(file, names, blocks)
    else:
        writer = csv.writer(file, delimiter=_SEPARATORS[style], lineterminator="\n")
        writer.writerow([*map(_as_text, names), "status" + "_" * ("status" in names)])
        for rows, codes in blocks:
            statuses = STATUSES[codes].tolist()
            writer.writerows([_as_text(row[0]), *row[1:], s] for row, s in zip(rows, statuses, strict=True))
    return n_rows


def _answers(
    model: Model, given: Array, precision: str | None, probabilities: bool, threshold: float | None
) -> tuple[list[list[Any]], Array]:
    """The cells of each row, and its place among the statuses."""
    schema, gaps = model.schema, np.isnan(given)
    rows = filled(given, schema.fill)
    codes = model.status(rows, precision or "double") + _FILLED * gaps.any(axis=1).astype(np.uint8)
    values = model.decision(rows, precision)
    invalid = gaps.all(axis=1) | (codes % _FILLED == INVALID_INPUT) | ~np.isfinite(values).all(axis=1)
    codes[invalid], values[invalid] = INVALID_INPUT, 0
    columns = [model.answers(values).tolist()] if schema.classes else values.T.tolist()
    if probabilities:
        columns += softmax(values, model.inverse_temperature).T.tolist()
    if threshold is not None:
        scores = model.novelty(rows, precision or "double")
        columns += [scores.tolist(), (scores > threshold).astype(int).tolist()]
    cells = [*map(list, zip(*columns, strict=True))]
    for row in np.flatnonzero(invalid).tolist():
        cells[row] = [None] * len(columns)
    return cells, codes


def _write_json(file: TextIO, names: list[str], blocks: Iterable[tuple[list[list[Any]], Array]]) -> None:
    file.write(f'{{"columns": {json.dumps(names)}, "predictions": [')
    statuses: list[Array] = []
    for rows, codes in blocks:
        values = [row[0] for row in rows] if len(names) == 1 else rows
        file.write(", " * bool(statuses) + json.dumps(values, allow_nan=False)[1:-1])
        statuses.append(codes)
    file.write('], "status": [')
    for place, codes in enumerate(statuses):
        file.write(", " * bool(place) + json.dumps(STATUSES[codes].tolist())[1:-1])
    file.write("]}\n")


def _as_text(value: Any) -> Any:
    """A spreadsheet would run a label such as "=A1" as a formula, unless an apostrophe leads it."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
