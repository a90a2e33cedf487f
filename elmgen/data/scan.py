"""Reading a table's columns once, and deciding which of them are inputs."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from elmgen.arrays import Array, row_blocks
from elmgen.data.columns import MOST_CATEGORIES, Category, Column, decoded
from elmgen.data.inputs import Inputs
from elmgen.data.spill import Rows, SpillingRows
from elmgen.data.table import Table
from elmgen.data.trends import Trends
from elmgen.errors import ElmgenError, note
from elmgen.schema import Schema
from elmgen.text import listed

_FEWEST_IDENTIFIERS = 20


class Scan:
    """Some columns of one or more tables, as numbers."""

    def __init__(self, columns: Sequence[Column], sources: Iterable[tuple[Table, Sequence[int]]]) -> None:
        self.columns = columns
        self.sizes: list[int] = []
        """The rows that each table gave."""
        self.clocks: set[int] = set()
        """The columns that were found only to count rows or tell the time."""
        self._present, self.trends = np.zeros(len(columns), int), Trends(len(columns))
        spill = SpillingRows(len(columns))
        decimal = None
        for table, positions in sources:
            decimal = table.decimal or decimal  # a file that does not show its mark is like the one before
            self.sizes.append(0)
            last = np.empty((0, len(columns)))
            for block in decoded(replace(table, decimal=decimal), positions, columns):
                spill.append(block)
                self._present += len(block) - np.isnan(block).sum(axis=0)
                self.trends.add(block, last)
                self.sizes[-1] += len(block)
                last = block[-1:]
            if not self.sizes[-1]:
                raise ElmgenError(f"{table.source} has no rows of data")
        self.rows = spill.rows()

    def values(self, places: Sequence[int]) -> Array:
        """A few columns, in memory."""
        return np.concatenate([self.rows[part][:, places] for part in row_blocks(*self.rows.shape)])

    def inputs(self, places: Sequence[int], named: bool) -> Inputs:
        """Those columns as inputs, with the values of each category put in order."""
        columns = enumerate(self.columns[place] for place in places)
        texts = {i: column.sorted_values(column.blank_words()) for i, column in columns if column.values}
        for column, (values, _) in texts.items():
            note(f"column {self.columns[places[column]].name!r} is a category: {listed(values, 6)}")
        rows = self.taken(places, {column: order for column, (_, order) in texts.items()})
        names = tuple(self.columns[place].name for place in places)
        return Inputs(rows, names, {column: values for column, (values, _) in texts.items()}, named)

    def taken(self, places: Sequence[int], orders: Mapping[int, Array] | None = None) -> Rows:
        """Those columns, of which `orders` renumbers some."""
        spill = SpillingRows(len(places))
        for part in row_blocks(*self.rows.shape):
            block = self.rows[part].take(places, axis=1)
            for column, order in (orders or {}).items():
                present = ~np.isnan(block[:, column])
                block[present, column] = order[block[present, column].astype(int)]
            spill.append(block)
        return spill.rows()

    def usable(self, places: Sequence[int], wanted: Collection[int]) -> list[int]:
        """The columns that could be inputs. Those that the user `wanted` are left out only by an error."""
        unusable = {place: why for place in places if (why := self._why_unusable(place, place in wanted))}
        for place in wanted:
            if place in unusable:
                raise ElmgenError(
                    f"column {self.columns[place].name!r} cannot be an input: {unusable[place]}"
                )
        for place, why in unusable.items():
            note(f"left out column {self.columns[place].name!r}: {why}")
        if len(unusable) == len(places):
            raise ElmgenError(
                "no column is left to learn from; the table needs a column of numbers or categories"
            )
        return [place for place in places if place not in unusable]

    def is_ordered(self, place: int) -> bool:
        return self.columns[place].kind == "number" and self.trends[place].is_ordered

    def tells_time(self, place: int) -> bool:
        """Whether a jump in this column is a gap in the log."""
        column, trend = self.columns[place], self.trends[place]
        is_clock = trend.suggests_time(column.name) or (place in self.clocks and not trend.turns)
        return column.kind == "time" or (self.is_ordered(place) and is_clock)

    def _why_unusable(self, place: int, wanted: bool) -> str | None:
        column = self.columns[place]
        if column.kind == "time":
            return "it holds dates or times"
        blanks = column.blank_words()
        present = self._present[place] - column.count(blanks)
        if not present:
            return "it has no values"
        if len(column.values) > MOST_CATEGORIES:
            return f"it holds more than {MOST_CATEGORIES:,} different texts"
        distinct = len(column.values) - len(blanks)
        if wanted or not distinct:
            return None
        if distinct > max(_FEWEST_IDENTIFIERS, present // 2) or distinct == present > 4:
            return "its texts mostly differ, like names or comments"
        if 2 * present < sum(self.sizes):
            return "it holds text in few rows, like remarks"
        return None


def model_inputs(schema: Schema, missing: Sequence[str]) -> list[Column]:
    """Decoders for the inputs of a trained model."""
    return [
        Category(name, missing, schema.categories[i])
        if i in schema.categories
        else Column(name, missing, "number", (schema.minimum[i], schema.maximum[i]))
        for i, name in enumerate(schema.input_names)
    ]
