"""Recognising columns of numbers that only count rows or tell the time."""

import re
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.data.table import ROW_NAMES
from elmgen.text import words

_STAMP_NAME = re.compile(r"\b(date|datetime|timestamp|time stamp)\b")
_TIME_NAME = re.compile(
    r"((unix|epoch|utc|local|elapsed|run|log|sample|system|gps|relative|up) )?"
    r"(t|ts|time|millis|micros|ticks?|seconds|secs?|ms|uptime|elapsed|unix|epoch|utc|zeit|datum)"
    r"( (s|ms|us|ns|sec|seconds|min|h|utc|unix))?"
)
_INDEX_NAMES = (ROW_NAMES, "unnamed 0", "index level 0")  # what R and pandas leave behind
_COUNTER_NAME = re.compile(
    r"|i|n|idx|index|id|no|nr|num|number|seq|sequence|counter"
    r"|(row|sample|record|line|frame|obs|observation)( ?(id|no|nr|num|number|index))?"
)
_LONG_RUN = 30  # a shorter run of 1, 2, 3... may be the steps of a calibration
# From 2001 to 2039 in seconds, ms, us and ns since 1970, and dates written like 20240131.
_CALENDARS = [*((1e9 * unit, 2.2e9 * unit) for unit in (1, 1e3, 1e6, 1e9)), (19_700_100, 20_991_232)]
_SPREADSHEET_DAYS = (30_000, 60_000)


class Trend(NamedTuple):
    """How a column moves from each row to the next."""

    steps: int
    rises: int
    falls: int
    unit_steps: int
    lowest: float
    highest: float

    def tells_time(self, name: str) -> bool:
        is_ordered = (self.rises > 1 and self.falls <= self.rises // 20) or (
            self.falls > 1 and not self.rises
        )
        is_calendar = any(self._within(*span) for span in _CALENDARS)
        if _STAMP_NAME.search(words(name)):
            return True
        if _TIME_NAME.fullmatch(words(name)) and not re.match(r"T\b", name):  # T is a temperature
            return is_ordered or is_calendar or self._within(*_SPREADSHEET_DAYS)
        return is_calendar and is_ordered and (self.rises > _LONG_RUN or words(name) == "day")

    def numbers_rows(self, name: str, has_decimals: bool) -> bool:
        if words(name) in _INDEX_NAMES:
            return True
        if _COUNTER_NAME.fullmatch(words(name)) and self.steps > 1:
            # Sorting or shuffling a table leaves its row numbers a permutation.
            in_order = self.rises >= 0.95 * self.steps or self.highest - self.lowest == self.steps
            return self.unit_steps == self.steps or (in_order and not has_decimals)
        return self.unit_steps == self.steps >= _LONG_RUN and self.lowest in (0, 1)

    @property
    def always_rises(self) -> bool:
        return self.rises == self.steps >= _LONG_RUN

    def _within(self, start: float, end: float) -> bool:
        return start < self.lowest and self.highest < end


class Trends:
    """Follows all the columns of a table, block by block."""

    def __init__(self, width: int) -> None:
        self._counts = np.zeros((4, width), int)
        self._lowest, self._highest = np.full((2, width), np.nan)

    def add(self, block: Array, before: Array) -> None:
        """`before` holds the row before the block, or no rows at the start of a file."""
        with np.errstate(over="ignore"):
            steps = np.diff(np.concatenate([before, block]), axis=0)
        self._counts[0] += len(steps)
        self._counts[1:] += [moves.sum(axis=0) for moves in (steps > 0, steps < 0, steps == 1)]
        self._lowest = np.fmin(self._lowest, np.fmin.reduce(block))
        self._highest = np.fmax(self._highest, np.fmax.reduce(block))

    def __getitem__(self, column: int) -> Trend:
        steps, rises, falls, unit_steps = self._counts[:, column].tolist()
        return Trend(
            steps, rises, falls, unit_steps, float(self._lowest[column]), float(self._highest[column])
        )
