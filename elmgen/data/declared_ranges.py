"""The ranges that users declare for their sensors."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from elmgen.data.dataset import Dataset
from elmgen.data.request import named_positions
from elmgen.data.table import Table
from elmgen.errors import ElmgenError
from elmgen.limits import LARGEST_VALUE


def with_ranges(rows: Dataset, ranges: Mapping[str, tuple[float, float]] | None) -> Dataset:
    """Each key names inputs, or the channels of a window. Where several match one, the last counts.

    The schema checks that the values lie within them, by when failed readings are gone.
    """
    if not ranges:
        return rows
    inputs = Table("--range", rows.window.channels if rows.window else rows.input_names, iter(()))
    found = {}
    for key, ends in ranges.items():
        text = str(key)
        if text.isdecimal() and inputs.find(text) is None:
            # A number counts the columns of the file, whose places only those without a name still show.
            text = f"column{text}"
            if inputs.find(text) is None:
                raise ElmgenError(f"--range needs the name of column {key}, such as {inputs.names[0]!r}")
        for place in named_positions(inputs, [text]):
            name = inputs.names[place]
            if place in rows.categories:
                raise ElmgenError(f"--range needs an input of numbers, and {name!r} holds categories")
            found[name] = checked_range(name, ends, rows.integer_type)
    return replace(rows, ranges=found)


def checked_range(name: str, ends: Any, integer_type: str | None = None) -> tuple[float, float]:
    try:
        low, high = map(float, ends)
    except (TypeError, ValueError):
        raise ElmgenError(f"the range of {name!r} must be two numbers, and is {ends!r}") from None
    start = f"the range of {name!r}, {low:.10g} to {high:.10g},"
    if not (abs(low) <= LARGEST_VALUE and abs(high) <= LARGEST_VALUE):
        raise ElmgenError(f"{start} must lie within {LARGEST_VALUE:g}")
    if low >= high:
        raise ElmgenError(f"{start} must have its low end first, and below its high end")
    if integer_type and not (held := np.iinfo(integer_type)).min <= low < high <= held.max:
        raise ElmgenError(
            f"{start} goes past the inputs' type, {integer_type}, which holds {held.min} to {held.max}. "
            "Narrow it, or train on inputs that are real numbers"
        )
    return low, high
