"""The ranges that users declare for their sensors."""

from collections.abc import Mapping
from dataclasses import replace

from elmgen.data.dataset import Dataset


def with_ranges(rows: Dataset, ranges: Mapping[str, tuple[float, float]] | None) -> Dataset:
    return replace(rows, ranges=dict(ranges)) if ranges else rows
