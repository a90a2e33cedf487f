"""From opened tables to the rows that a model is trained on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from elmgen.arrays import Array
from elmgen.data.archive import Part
from elmgen.data.clocks import without_clocks
from elmgen.data.columns import Candidate, Clock, Column
from elmgen.data.dataset import Dataset
from elmgen.data.model_files import labels_of
from elmgen.data.recordings import as_recorded
from elmgen.data.request import Request, column_roles, named_positions, requested_dataset
from elmgen.data.scan import Scan
from elmgen.data.table import Table
from elmgen.data.tasks import are_class_numbers
from elmgen.errors import ElmgenError
from elmgen.schema import INTEGER_TYPES


def from_tables(tables: Iterator[Table], request: Request, archive: Part | None = None) -> Dataset:
    first = next(tables)
    labels, ordering, candidates = column_roles(first, request)
    categorical, missing = named_positions(first, request.categorical), request.form.missing
    as_text = {*categorical, *(labels if request.task in ("classification", "anomaly") else ())}
    if request.split == "group":
        as_text.update(ordering)
    makers = (
        [Candidate] * len(candidates)
        + [Column] * len(labels)
        + [Clock if request.split == "time" else Column]
    )
    positions = [*candidates, *labels, *ordering]
    columns = [
        make(first.names[position], missing, "text" if position in as_text else "empty")
        for make, position in zip(makers, positions, strict=False)
    ]
    others = ((table, _same_columns(table, first, positions)) for table in tables)
    scan = Scan(columns, chain([(first, positions)], others))

    named = {*named_positions(first, request.features), *categorical}
    wanted = {place for place, position in enumerate(candidates) if position in named}
    kept = scan.usable(range(len(candidates)), wanted)
    label_places = range(len(candidates), len(candidates) + len(labels))
    y = labels_of(scan, label_places, first.decimal) if labels else None
    if y is not None and y.dtype.kind == "f" and len(labels) == 1:
        is_real = archive is not None and archive.y is not None and archive.y.dtype.kind == "f"
        if request.task in ("classification", "anomaly") or not is_real:
            y = _whole_labels(y, columns[len(candidates)].has_decimals and request.task is None)
    if archive is None:
        kept = without_clocks(scan, kept, wanted, label_places, y, windows=request.window is not None)
    declared = archive.X.dtype.name if archive and archive.X.dtype.name in INTEGER_TYPES else None
    inputs = scan.inputs(kept, first.named or archive is None)
    integers = request.integer_inputs or declared is not None
    train = requested_dataset(inputs, y, request, integers, label=first.names[labels[0]] if labels else "")
    targets = tuple(first.names[position] for position in labels) or train.target_names
    integer_type = declared if declared and len(scan.sizes) == 1 else train.integer_type
    train = replace(train, target_names=targets, missing=tuple(missing), integer_type=integer_type)
    recording = first.names[ordering[0]] if request.split == "group" else None
    return as_recorded(train, scan, request, recording)


def _same_columns(table: Table, first: Table, positions: Sequence[int]) -> list[int]:
    if not (table.named and first.named) and table.names != first.names:
        raise ElmgenError(f"{table.source} and {first.source} need the same columns, or a header each")
    return table.positions_of([first.names[position] for position in positions], first.source)


def _whole_labels(y: Array, has_decimals: bool) -> Array:
    """A table has no types, so whole numbers may be classes: 0.0 and 1.0 are, but not 20.0 and 25.0."""
    present = ~np.isnan(y)
    values = y[present]
    if not len(values) or (values != np.rint(values)).any() or np.abs(values).max() > 2**53:
        return y
    if has_decimals and not are_class_numbers(np.unique(values)):
        return y
    if present.all():
        return y.astype(int)
    labels = np.full(y.shape, None, object)
    labels[present] = values.astype(int).tolist()
    return labels
