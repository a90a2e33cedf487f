"""Recognising a number, such as -999, that a logger writes where it has no reading."""

import numpy as np

from elmgen.arrays import Array
from elmgen.data.dataset import Dataset
from elmgen.errors import warn
from elmgen.text import listed

_ROWS, _MOST_CELLS = 5000, 1 << 18
_FEWEST_REPEATS, _FEWEST_READINGS = 3, 20
_HIGH_MARKS = (999, 9999, 99999, 999999, 32767, 65535)


def without_failed_readings(data: Dataset) -> Dataset:
    """Only the user can tell such a number from a real extreme, so it stays in."""
    if data.window:
        return data
    rows, truth = data.sample(min(_ROWS, _MOST_CELLS // data.n_inputs))
    columns = [*zip(data.input_names, rows.T, strict=True)]
    columns += [] if data.classes else zip(data.target_names, truth.T, strict=True)
    found: dict[float, list[str]] = {}
    for name, values in columns:
        if mark := _sentinel(values):
            found.setdefault(mark, []).append(name)
    for mark, names in found.items():
        warn(
            f"{mark:g} recurs far from every other value of {listed(names, 4)}. If it means no reading, "
            f"pass --missing {mark:g}; until then it is learnt as a real one"
        )
    return data


def _sentinel(column: Array) -> float | None:
    values, counts = np.unique(column.astype(float), return_counts=True)
    if len(values) <= _FEWEST_READINGS:
        return None
    for end, rest, is_usual in ((0, values[1:], values[0] < 0), (-1, values[:-1], values[-1] in _HIGH_MARKS)):
        if is_usual and counts[end] >= _FEWEST_REPEATS and abs(rest[end] - values[end]) > np.ptp(rest):
            return float(values[end])
    return None
