"""What the user asks of the training files: which columns play which part, and what the labels mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from elmgen.arrays import Array
from elmgen.data.dataset import Dataset
from elmgen.data.healthy import CLASSES, TARGET, faulty, healthy_labels
from elmgen.data.inputs import Inputs
from elmgen.data.table import Table, TableFormat
from elmgen.errors import ElmgenError, note
from elmgen.limits import check_limit
from elmgen.schema import Label
from elmgen.text import listed
from elmgen.window import Window


@dataclass(frozen=True)
class Request:
    label: Sequence[str]
    features: Sequence[str]
    drop: Sequence[str]
    categorical: Sequence[str]
    order: str | None
    """The column of times or of groups."""
    split: str
    task: str | None
    integer_inputs: bool
    form: TableFormat
    window: Window | None
    layout: str | None
    healthy: Sequence[Label]


def column_roles(table: Table, request: Request) -> tuple[list[int], list[int], list[int]]:
    """The positions of the labels, of the column of times or groups, and of what may be inputs."""
    dropped, features = named_positions(table, request.drop), named_positions(table, request.features)
    ordering = [table.position(request.order)] if request.order else []
    labels = named_positions(table, request.label)
    everything = range(len(table.names))
    if not labels and (request.task != "anomaly" or request.healthy):
        spoken_for = {*dropped, *features, *ordering}
        labels = [position for position in everything if position not in spoken_for][-1:]
        if not labels:
            raise ElmgenError(f"{table.source} has no column left to predict; name one with --label")
        note(f"the label is the last column, {table.names[labels[0]]!r} (--label names another)")
    if both := [table.names[p] for p in labels if table.names[p] in request.features or p in ordering]:
        raise ElmgenError(f"{listed(both)} cannot be the label and also an input, the time or the group")
    excluded = {*labels, *dropped, *(() if features else ordering)}
    candidates = [position for position in features or everything if position not in excluded]
    if not candidates:
        raise ElmgenError(
            f"{table.source} has no columns to learn from; its columns are {listed(table.names)}"
        )
    check_limit("inputs", len(candidates))
    return labels, ordering, candidates


def named_positions(table: Table, names: Sequence[str]) -> list[int]:
    """Each name may also be a pattern, or a list with commas."""
    found: list[int] = []
    for text in names:
        for name in [text] if table.find(text) is not None else [part.strip() for part in text.split(",")]:
            is_pattern = table.find(name) is None and "*" in name
            matches = (
                [i for i, column in enumerate(table.names) if fnmatchcase(column, name)] if is_pattern else []
            )
            found += matches or [table.position(name)]
    return list(dict.fromkeys(found))


def requested_dataset(
    X: Any, y: Array | None, request: Request, integer_inputs: bool, **options: Any
) -> Dataset:
    if request.task != "anomaly":
        return Dataset.from_arrays(X, y, task=request.task, integer_inputs=integer_inputs, **options)
    healthy = healthy_labels(y, request.healthy)
    flags = faulty(y, healthy) if healthy else np.zeros(len(X.values if isinstance(X, Inputs) else X))
    rows = Dataset.from_arrays(X, flags, classes=CLASSES, integer_inputs=integer_inputs, **options)
    return replace(rows, healthy=healthy, target_names=rows.target_names if healthy else (TARGET,))
