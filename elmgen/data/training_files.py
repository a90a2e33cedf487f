"""From files to the rows that a model is trained on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from elmgen.data.archive import Archive, is_archive
from elmgen.data.dataset import Dataset
from elmgen.data.declared_ranges import checked_range, with_ranges
from elmgen.data.failed_readings import without_failed_readings
from elmgen.data.formats import open_table
from elmgen.data.inputs import Inputs, default_names
from elmgen.data.model_files import Paths, checked_paths, read_labelled
from elmgen.data.recordings import with_origins
from elmgen.data.request import Request, requested_dataset
from elmgen.data.spill import DiskRows
from elmgen.data.table import TableFormat
from elmgen.data.training_tables import from_tables
from elmgen.data.windows import training_windows, wanted_window
from elmgen.errors import ElmgenError, unknown
from elmgen.schema import Label

SPLITS = ("random", "time", "file")

Names = str | Sequence[str]


@dataclass(frozen=True)
class TrainingData:
    train: Dataset
    test: Dataset | None = None
    """Rows to report on, which must never be used to choose."""


def read_data(
    paths: Paths,
    label: Names = (),
    *,
    features: Names = (),
    drop: Names = (),
    categorical: Names = (),
    task: str | None = None,
    healthy: Label | Sequence[Label] = (),
    integer_inputs: bool = False,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    split: str | None = None,
    time: str | None = None,
    group: str | None = None,
    window: int | None = None,
    hop: int | None = None,
    layout: str | None = None,
    bands: int | None = None,
    window_features: Names = (),
    **form: Any,
) -> TrainingData:
    """Read tables or .npz files to train on. `form` holds the fields of `TableFormat`.

    Columns are given by name, by number from 1, or by a pattern such as "adc*". The label is the last column
    unless it is named. With `window`, the rows are a log to cut into windows of that many samples, `hop`
    apart, or are such windows already.
    """
    files = checked_paths(paths)
    label, features, drop, categorical = (
        [names] if isinstance(names, str) else names for names in (label, features, drop, categorical)
    )
    split = _split(split, time, group, len(files))
    windows = wanted_window(window, hop, layout, bands, window_features), layout
    options = (time or group, split, task, integer_inputs, TableFormat(**form), *windows)
    healthy = [healthy] if isinstance(healthy, Label) else healthy
    if healthy and task != "anomaly":
        raise ElmgenError("--healthy names the rows that --task anomaly learns from; add that")
    request = Request(label, features, drop, categorical, *options, healthy)
    if not any(map(is_archive, files)):
        train, tested = from_tables((open_table(path, request.form) for path in files), request), list[Path]()
    elif all(map(is_archive, files)):
        train, tested = _from_archives(files, request)
    else:
        raise ElmgenError("tables and .npz files cannot be trained on together; give one kind or the other")
    train = _cleaned(train, ranges)
    return TrainingData(train, read_labelled(tested, train.schema) if tested else None)


def window_data(
    X: Any,
    y: Any,
    window: int,
    hop: int | None = None,
    *,
    groups: Any = None,
    layout: str | None = None,
    bands: int | None = None,
    window_features: Names = (),
    ranges: Mapping[str, tuple[float, float]] | None = None,
    **options: Any,
) -> TrainingData:
    """As `read_data` with a `window`, from arrays: a log, rows of windows, or windows × samples × channels.

    `groups` tells recordings apart. `options` are `task`, `names` and `integer_inputs`.
    """
    wanted = wanted_window(window, hop, layout, bands, window_features)
    if np.ndim(X) == 3:
        if np.shape(X)[1] != window:
            raise ElmgenError(f"X must be windows × {window} samples × channels, and is {np.shape(X)}")
        ordered = np.swapaxes(X, 1, 2) if layout == "planar" else X
        X, layout = np.reshape(ordered, (len(X), -1)), layout or "interleaved"
    rows = Dataset.from_arrays(np.reshape(X, (-1, 1)) if np.ndim(X) == 1 else X, y, groups=groups, **options)
    return TrainingData(_cleaned(training_windows(rows, wanted, layout, [len(X)]), ranges))


def _cleaned(rows: Dataset, ranges: Mapping[str, tuple[float, float]] | None) -> Dataset:
    """The range of a target only says which of its values are real."""
    of_inputs = dict(ranges or {})
    of_targets = {
        name: checked_range(name, of_inputs.pop(name)) for name in rows.target_names if name in of_inputs
    }
    declared = with_ranges(rows, of_inputs).ranges
    rows = replace(without_failed_readings(replace(rows, ranges={**declared, **of_targets})), ranges=declared)
    rows.report_missing()
    return rows


def _split(split: str | None, time: str | None, group: str | None, n_files: int) -> str:
    if split not in (None, *SPLITS):
        raise unknown("split", split, SPLITS)
    asked = {way for way in (split, time and "time", group and "group") if way}
    if len(asked) > 1:
        raise ElmgenError("--split, --time and --group ask for different validation rows; give only one")
    if split == "file" and n_files < 2:
        raise ElmgenError("--split file needs two files or more")
    return asked.pop() if asked else "blocks"


def _from_archives(files: Sequence[Path], request: Request) -> tuple[Dataset, list[Path]]:
    """The training rows, and the files that also hold test rows."""
    if request.label:
        raise ElmgenError("the labels of an .npz are its array y or y_train; leave out --label")
    archives = [Archive(path) for path in files]
    labelled = request.task != "anomaly" or archives[0].has_labels
    first = archives[0].part(test=False, labelled=labelled)
    picks_columns = request.features or request.drop or request.categorical or request.order
    if len(files) > 1 or picks_columns or request.form.missing:
        parts = chain([first], (archive.part(test=False, labelled=labelled) for archive in archives[1:]))
        train = from_tables(
            (part.as_table() for part in parts), replace(request, label=first.target_names), first
        )
    else:
        X: Any = first.X
        if isinstance(X, DiskRows):
            X = Inputs(X, first.names or default_names(X.shape[1]), {}, first.names is not None)
        train = requested_dataset(X, first.y, request, request.integer_inputs, names=first.names)
        train = with_origins(train, request, [len(first.X)])
        train = training_windows(train, request.window, request.layout, [len(first.X)])
    return train, [archive.path for archive in archives if archive.has_test_labels]
