"""How each column of a table moves from row to row, and what its name suggests."""

import re
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.text import words

_DATE_NAME = re.compile(r"\b(date|datetime|datum|timestamp|time stamp|unix|epoch|utc)\b")
_ROW_NAME = re.compile(
    r"idx|index|id|no|nr|(row|sample|record|line|frame|obs|observation)( ?(id|no|nr|num|number|index))?"
)
_CLOCK_NAME = re.compile(
    r"((local|elapsed|run|log|sample|system|gps|relative|up) )?"
    r"(t|ts|time|millis|micros|ticks?|seconds|secs?|ms|uptime|elapsed|zeit)( (s|ms|us|ns|sec|seconds|min|h))?"
)
_COUNTER_NAME = re.compile(r"|i|n|num|number|seq|sequence|counter")
# From 2001 to 2039 in seconds, ms, us and ns since 1970, and dates written like 20240131.
_CALENDARS = [*((1e9 * unit, 2.2e9 * unit) for unit in (1, 1e3, 1e6, 1e9)), (19_700_100, 20_991_232)]


class Trend(NamedTuple):
    steps: int
    rises: int
    falls: int
    lowest: float
    highest: float

    @property
    def moves(self) -> int:
        return max(self.rises, self.falls)

    @property
    def turns(self) -> int:
        return min(self.rises, self.falls)

    @property
    def is_ordered(self) -> bool:
        """It never turns back, except to start again."""
        return self.moves > 1 and self.turns <= self.moves // 20

    @property
    def is_calendar(self) -> bool:
        within = any(start < self.lowest and self.highest < end for start, end in _CALENDARS)
        return within and self.highest < 1.2 * self.lowest

    @property
    def is_whole(self) -> bool:
        return self.lowest.is_integer() and self.highest.is_integer()

    def suggests_stamp(self, name: str) -> bool:
        """A date or a row's number, which later rows will not share."""
        is_gas = name == "NO" and not self.is_ordered
        is_row = self.is_whole and not is_gas and _ROW_NAME.fullmatch(words(name))
        return bool(self.is_calendar or is_row or _DATE_NAME.search(words(name)))

    def suggests_time(self, name: str) -> bool:
        is_temperature = re.match(r"T\b", name)
        return self.suggests_stamp(name) or bool(_CLOCK_NAME.fullmatch(words(name)) and not is_temperature)

    def suggests_clock(self, name: str) -> bool:
        return self.suggests_time(name) or (self.is_whole and bool(_COUNTER_NAME.fullmatch(words(name))))


class Trends:
    """Follows all the columns of a table, block by block."""

    def __init__(self, width: int) -> None:
        self._counts = np.zeros((3, width), int)
        self._lowest, self._highest = np.full((2, width), np.nan)

    def add(self, block: Array, before: Array) -> None:
        """`before` holds the row before the block, or no rows at the start of a file."""
        with np.errstate(over="ignore"):
            steps = np.diff(np.concatenate([before, block]), axis=0)
        self._counts[0] += len(steps)
        self._counts[1:] += [moves.sum(axis=0) for moves in (steps > 0, steps < 0)]
        self._lowest = np.fmin(self._lowest, np.fmin.reduce(block))
        self._highest = np.fmax(self._highest, np.fmax.reduce(block))

    def __getitem__(self, column: int) -> Trend:
        steps, rises, falls = self._counts[:, column].tolist()
        return Trend(steps, rises, falls, float(self._lowest[column]), float(self._highest[column]))
