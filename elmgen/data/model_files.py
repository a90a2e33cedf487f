"""From files to rows for a model that is already trained."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from elmgen.arrays import Array, spread
from elmgen.data import cells
from elmgen.data.archive import Archive, is_archive
from elmgen.data.columns import Column, by_spelling, loosely
from elmgen.data.dataset import Dataset
from elmgen.data.failed_readings import without_failed_readings
from elmgen.data.formats import open_table
from elmgen.data.inputs import Inputs
from elmgen.data.matrix import input_matrix, matched_inputs
from elmgen.data.scan import Scan, model_inputs
from elmgen.data.spill import DiskRows
from elmgen.data.table import Table, TableFormat, model_columns
from elmgen.data.two_samples import count_runs, stand_apart
from elmgen.data.windows import (
    labelled_only,
    labelled_windows,
    log_schema,
    recording_numbers,
    unlabelled_windows,
)
from elmgen.errors import ElmgenError, note
from elmgen.files import PathLike
from elmgen.schema import Schema
from elmgen.window import Window

Paths = PathLike | Sequence[PathLike]
_COMPARED_ROWS = 500


def read_rows(paths: Paths, schema: Schema, *, fill: bool = True, **form: Any) -> Array:
    """A model's inputs from tables, matched by name, or from an .npz, whose test rows are preferred.

    Without `fill`, missing values stay NaN. `form` holds the fields of `TableFormat`.
    """
    return input_matrix(read_inputs(paths, schema, **form), schema, fill=fill)


def read_inputs(paths: Paths, schema: Schema, *, keep_empty: bool = False, **form: Any) -> Inputs:
    """As `read_rows`, unfilled, and left on disk if they are many. `keep_empty` keeps rows of empty cells."""
    files = checked_paths(paths)
    if not (window := _log_window(files, schema)):
        return _read(files, schema, None, TableFormat(**form), None, keep_empty)[0]
    log, _, recordings = _read(files, log_schema(schema), None, TableFormat(**form), window, keep_empty)
    return unlabelled_windows(log, window, recordings)


def read_labelled(paths: Paths, schema: Schema, label: Sequence[str] = (), **form: Any) -> Dataset:
    """Rows to score a model on. `label` names the true values, if not as they were named in training."""
    labels = [label] if isinstance(label, str) else label
    files = checked_paths(paths)
    window = _log_window(files, schema)
    each_row = log_schema(schema) if window else schema
    inputs, y, recordings = _read(files, each_row, labels, TableFormat(**form), window)
    rows = Dataset.to_score(inputs, y, each_row)
    if window is not None:
        rows = replace(
            labelled_windows(rows, window, labelled_only(recordings, rows)), given_fill=schema.fill
        )
    return scorable(rows, schema)


def scorable(rows: Dataset, schema: Schema) -> Dataset:
    """Without the rows that training would have left out."""
    rows = without_failed_readings(replace(rows, window=schema.window, ranges=schema.ranges), schema)
    rows.report_missing()
    return rows


def _log_window(files: list[Path], schema: Schema) -> Window | None:
    """The window to cut from these files, if they are logs. An archive may also hold whole windows."""
    window = schema.window
    if window and is_archive(files[0]):
        return window if Archive(files[0]).width() == len(window.channels) else None
    return window if window and window.hop else None


def checked_paths(paths: Paths) -> list[Path]:
    files = [Path(paths)] if isinstance(paths, str | os.PathLike) else [*map(Path, paths)]
    if not files:
        raise ElmgenError("no data file was given")
    for path in files:
        if not path.exists() or path.is_dir():
            problem = "it is a folder; name the files in it" if path.is_dir() else "there is no such file"
            raise ElmgenError(f"cannot read {path}: {problem}")
        if not os.access(path, os.R_OK):
            raise ElmgenError(f"cannot read {path}: permission denied")
    if len({path.resolve() for path in files}) < len(files):
        raise ElmgenError("a data file is given twice; name each once")
    return files


def labels_of(scan: Scan, places: Sequence[int], decimal: str | None, schema: Schema | None = None) -> Array:
    """Rows × labels: numbers, texts or booleans, of the same kind as the classes of `schema`."""
    values = scan.values(places)
    for place, column in enumerate(scan.columns[place] for place in places):
        if column.kind == "time" or np.isnan(values[:, place]).all():
            held = "dates or times" if column.kind == "time" else "no values"
            raise ElmgenError(f"the label {column.name!r} holds {held}; name another column with --label")
        if column.kind == "text" and len(places) > 1:
            raise ElmgenError(f"several labels must all be numbers, and {column.name!r} holds text")
    column = scan.columns[places[0]]
    if len(places) > 1 or not (column.kind == "text" or column.is_boolean):
        return values
    labels: list[Any] = [False, True]
    if column.kind == "text":
        texts, order = column.sorted_values(_blank_labels(scan, places[0], values[:, 0], schema))
        values = np.append(order, np.nan)[np.nan_to_num(values, nan=len(order)).astype(int)]
        labels = _typed(list(texts), decimal, schema)
    is_real = all(isinstance(label, float) for label in labels)
    table = np.array([*labels, np.nan], float if is_real else object)
    return np.asarray(table[np.nan_to_num(values, nan=len(labels)).astype(int)])


def _blank_labels(scan: Scan, place: int, indices: Array, schema: Schema | None) -> list[str]:
    """Those such as NA or null that are no class. Rows that only lack a label look like all the others."""
    column = scan.columns[place]
    if schema is not None:
        known = schema.healthy or schema.classes
        return [text for text in column.values if cells.folded(text) in cells.WORDS and text not in known]
    blanks = column.blank_words()
    if all(cells.number(text) is not None for text in column.values if text not in blanks):
        return blanks
    for text in list(blanks):
        sides = np.flatnonzero(indices == column.values[text]), np.flatnonzero(indices != column.values[text])
        own, rest = (scan.rows[rows[spread(len(rows), _COMPARED_ROWS)]][:, :place] for rows in sides)
        # Nor is a row a class of its own because a clock sets it apart.
        inputs = [i for i in range(place) if scan.columns[i].kind == "number" and not scan.is_ordered(i)]
        # A class may be recorded in one go, so even a single run counts as a few draws.
        if inputs and stand_apart(own[:, inputs], rest[:, inputs], count_runs(sides[0]) + 2):
            note(f"the label {text!r} is a class, since its rows stand apart (--missing overrides this)")
            blanks.remove(text)
    return blanks


def _typed(texts: list[str], decimal: str | None, schema: Schema | None) -> list[Any]:
    if schema is not None and isinstance((labels := schema.healthy or schema.classes)[0], str):
        known = {cells.tidy(str(label)): label for label in labels}
        loose = by_spelling(list(known))
        return [known.get(text) or known.get(loose.get(loosely(text), text), text) for text in texts]
    if all(cells.folded(text) in cells.BOOLEANS for text in texts):
        return [cells.BOOLEANS[cells.folded(text)] for text in texts]
    numbers = [cells.number(text, "," if decimal == "," else ".") for text in texts]
    return texts if None in numbers else numbers


def _read(
    files: list[Path],
    schema: Schema,
    labels: Sequence[str] | None,
    form: TableFormat,
    window: Window | None,
    keep_empty: bool = False,
) -> tuple[Inputs, Any, Array]:
    """The inputs, the labels, and for a log that `window` will cut, the recording of each row."""
    form = replace(form, missing=(*schema.missing, *form.missing))
    parts = {}
    for path in filter(is_archive, files):
        archive = Archive(path)
        parts[path] = archive.part(
            test=labels is None or archive.has_test_labels, labelled=labels is not None
        )
        if archive.has_test:
            note(f"using the {len(parts[path].X):,} rows of {parts[path].source}")
    if len(files) == 1 and parts and not form.missing:
        part = parts[files[0]]
        in_order = part.names in (None, schema.input_names) or not schema.named
        if in_order and part.X.shape[1] == schema.n_inputs and not (part.names and schema.categories):
            inputs = Inputs(part.X, schema.input_names, schema.categories, schema.named)
            inputs = inputs if isinstance(part.X, DiskRows) else matched_inputs(part.X, schema)
            return inputs, part.y, recording_numbers([len(part.X)] if window else [])

    tables = (
        parts[path].as_table() if path in parts else open_table(path, form, keep_empty) for path in files
    )
    first, mark = next(tables), window and window.recording
    marks = [Column(mark, form.missing, "text")] if mark and first.find(mark) is not None else []

    def sources() -> Iterator[tuple[Table, list[int]]]:
        for path, table in zip(files, chain([first], tables), strict=True):
            names = labels if labels is None or path not in parts else parts[path].target_names
            inputs, targets = model_columns(table, schema, names)
            yield (
                table,
                inputs + targets + table.positions_of([column.name for column in marks], first.source),
            )

    names = () if labels is None else schema.target_names
    label_columns = [Column(name, form.missing, "text" if schema.classes else "number") for name in names]
    scan = Scan(model_inputs(schema, form.missing) + label_columns + marks, sources())
    places = range(schema.n_inputs, schema.n_inputs + len(label_columns))
    y = labels_of(scan, places, form.decimal, schema) if label_columns else None
    rows = scan.taken(range(schema.n_inputs)) if label_columns or marks else scan.rows
    groups = np.nan_to_num(scan.values([places.stop])[:, 0], nan=-1) if marks else None
    recordings = recording_numbers(scan.sizes if window else [], groups)
    return Inputs(rows, schema.input_names, schema.categories, schema.named), y, recordings
