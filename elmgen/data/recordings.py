"""Which recording, group or time each row of the training tables belongs to."""

from dataclasses import replace

import numpy as np

from elmgen.arrays import Array
from elmgen.data.columns import Clock
from elmgen.data.dataset import Dataset
from elmgen.data.request import Request
from elmgen.data.scan import Scan
from elmgen.data.serial import stretches
from elmgen.data.windows import labelled_only, split_at_gaps, training_windows
from elmgen.errors import ElmgenError


def as_recorded(rows: Dataset, scan: Scan, request: Request, recording: str | None) -> Dataset:
    """The rows with their groups, cut into windows if any are wanted. `recording` names the group column."""
    if (groups := _groups(scan, request)) is not None:
        rows = replace(rows, groups=labelled_only(np.unique(groups, return_inverse=True)[1], rows))
    return training_windows(rows, request.window, request.layout, _unbroken(scan, request), recording)


def _unbroken(scan: Scan, request: Request) -> list[int]:
    """The rows of each file, or where a column tells the time, of each stretch without a gap."""
    sizes = scan.sizes
    for place, column in enumerate(scan.columns):
        if request.window and (isinstance(column, Clock) or scan.tells_time(place)):
            sizes = split_at_gaps(sizes, scan.values([place])[:, 0], request.window.length)
    return sizes


def _groups(scan: Scan, request: Request) -> Array | None:
    if request.split == "file":
        return np.repeat(np.arange(len(scan.sizes)), scan.sizes)
    if request.order is None:
        return stretches(np.arange(sum(scan.sizes))) if request.split == "time" else None
    values = scan.values([len(scan.columns) - 1])[:, 0]
    if lacking := np.isnan(values).sum():
        raise ElmgenError(
            f"column {request.order!r} has no value in {lacking:,} rows; each needs its {request.split}"
        )
    if values.min() == values.max():
        raise ElmgenError(f"column {request.order!r} is the same in every row, so it cannot set any aside")
    return stretches(values) if request.split == "time" else values
