"""Which recording, group or time each row of the training tables belongs to."""

from dataclasses import replace

import numpy as np

from elmgen.arrays import Array
from elmgen.data.columns import Clock
from elmgen.data.dataset import Dataset
from elmgen.data.request import Request
from elmgen.data.scan import Scan
from elmgen.data.split import Split
from elmgen.data.windows import recording_numbers, split_at_gaps, training_windows
from elmgen.errors import ElmgenError


def as_recorded(rows: Dataset, scan: Scan, request: Request, recording: str | None) -> Dataset:
    """The rows with their origins, cut into windows if any are wanted. `recording` names the group column."""
    rows = with_origins(rows, request, scan.sizes, _ordering(scan, request) if request.order else None)
    return training_windows(rows, request.window, request.layout, _unbroken(scan, request), recording)


def with_origins(rows: Dataset, request: Request, sizes: list[int], ordering: Array | None = None) -> Dataset:
    """`sizes` counts the rows of each file, and `ordering` is the column of times or groups."""
    recordings, times = recording_numbers(sizes) if len(sizes) > 1 else None, None
    if request.split == "group":
        assert ordering is not None
        recordings = np.unique(ordering, return_inverse=True)[1]
    elif request.split == "time":
        times = np.arange(sum(sizes)) if ordering is None else ordering
    split = Split(request.split, recordings, times)
    return replace(rows, split=split if rows.index is None else split.take(rows.index))


def _unbroken(scan: Scan, request: Request) -> list[int]:
    """The rows of each file, or where a column tells the time, of each stretch without a gap."""
    sizes = scan.sizes
    for place, column in enumerate(scan.columns):
        if request.window and (isinstance(column, Clock) or scan.tells_time(place)):
            sizes = split_at_gaps(sizes, scan.values([place])[:, 0], request.window.length)
    return sizes


def _ordering(scan: Scan, request: Request) -> Array:
    values = scan.values([len(scan.columns) - 1])[:, 0]
    if lacking := np.isnan(values).sum():
        raise ElmgenError(
            f"column {request.order!r} has no value in {lacking:,} rows; each needs its {request.split}"
        )
    if values.min() == values.max():
        raise ElmgenError(f"column {request.order!r} is the same in every row, so it cannot set any aside")
    return values
