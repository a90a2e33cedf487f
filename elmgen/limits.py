"""Sizes past which elmgen refuses at once, before it allocates."""

from elmgen.errors import ElmgenError

LIMITS = {
    "inputs": 50_000,
    "columns in a table": 100_000,
    "samples in a window": 16_384,
    "channels": 256,
    "hidden nodes": 20_000,
    "outputs or classes": 1_000,
    "polynomial terms": 10_000,
    "cells in a linear fit": 150_000_000,
    "inputs of a readout that learns": 256,
    "weights": 50_000_000,
    "bytes in a model file": 1 << 30,
}
LARGEST_VALUE = 1e100
"""Of an input or a target. A column that is not all zeros must also reach its inverse."""
STATE_ROWS = 100
"""More different readings than this in one tight clump are a state of a machine, not one row read again."""


def check_limit(what: str, count: int) -> None:
    if count > LIMITS[what]:
        raise ElmgenError(f"{count:,} {what} is past elmgen's limit of {LIMITS[what]:,}; use fewer")
