"""A table as any format delivers it: named columns of cells, some rows at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from elmgen.arrays import Array
from elmgen.data.cells import folded, tidy
from elmgen.errors import ElmgenError, note, unknown
from elmgen.schema import Schema
from elmgen.text import listed

Cells = Array | Sequence[str]
"""An array of numbers or of times, or else texts."""
CHUNK_CELLS = 1 << 18
ROW_NAMES = "row names"
"""What a first column without a heading is called, if it holds an index."""


@dataclass(frozen=True)
class TableFormat:
    """How a file is written. Whatever is None is worked out from the file."""

    missing: Sequence[str] = ()
    """Cell texts or numbers that stand for a missing value, beside empty cells, NA and the like."""
    separator: str | None = None
    decimal: str | None = None
    header: int | None = None
    """The line that holds the column names, or 0 if none does."""
    encoding: str = "utf-8"
    sheet: str | None = None

    def __post_init__(self) -> None:
        missing = [self.missing] if isinstance(self.missing, str | int | float) else self.missing
        object.__setattr__(self, "missing", tuple(map(str, missing)))
        if self.decimal not in (None, ".", ","):
            raise unknown("decimal mark", self.decimal, ("'.'", "','"))


class Chunk(NamedTuple):
    lines: Sequence[int]
    """Where each row stands in its file, for messages."""
    columns: Sequence[Cells]


@dataclass(frozen=True)
class Table:
    source: str
    names: tuple[str, ...]
    chunks: Iterator[Chunk]
    named: bool = True
    decimal: str | None = "."
    line_word: str = "row"
    first_line: int = 1
    """Where the data starts."""

    def find(self, name: str) -> int | None:
        """The column of that name, or the only one that differs from it just in case or spacing."""
        return self._exact.get(name, self._loose.get(folded(name)))

    def position(self, name: str) -> int:
        """The column that a user means by a name, or by a number that counts from 1."""
        found = self.find(name)
        if found is None and name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        if found is None:
            raise ElmgenError(f"{self.source}: {unknown('column', name, self.names)}")
        return found

    def positions_of(self, names: Sequence[str], owner: str) -> list[int]:
        found = [self.find(name) for name in names]
        if lacking := [name for name, place in zip(names, found, strict=True) if place is None]:
            raise ElmgenError(
                f"{self.source} lacks columns that {owner} has: {listed(lacking)}. "
                f"Its columns are {listed(self.names)}"
            )
        if len(set(found)) < len(found):
            raise ElmgenError(
                f"{self.source} lacks columns: {owner} has some that differ only in letter case"
            )
        return [place for place in found if place is not None]

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    @cached_property
    def _loose(self) -> dict[str, int]:
        keys = [folded(name) for name in self.names]
        counts = Counter(keys)
        return {key: place for place, key in enumerate(keys) if counts[key] == 1}


def column_names(header: Sequence[str], source: str) -> tuple[str, ...]:
    """A different name for every column. One without a name is called after its place."""
    names: dict[str, None] = {}
    for place, cell in enumerate(header, 1):
        name = wanted = " ".join(tidy(cell).split()) or f"column{place}"
        while name in names:
            name += f"_{place}"
        if name != wanted:
            note(f"{source} has more than one column {wanted!r}; column {place} is called {name!r}")
        names[name] = None
    return tuple(names)


def model_columns(table: Table, schema: Schema, labels: Sequence[str] | None) -> tuple[list[int], list[int]]:
    """Where a table holds a model's inputs, and its labels unless `labels` is None.

    `labels` names the label columns where they are not called as they were in training.
    """
    width, n_labels = len(table.names), len(schema.target_names)
    given = [table.position(name) for name in labels or ()]
    by_name = all(table.find(name) is not None for name in schema.input_names)
    if not given and (table.named or (by_name and width > schema.n_inputs)):
        given = [place for name in schema.target_names if (place := table.find(name)) is not None]
    if by_name or (table.named and schema.named):
        inputs = table.positions_of(schema.input_names, "the model")
    else:
        inputs = [place for place in range(width) if place not in given]
        if labels is not None and not given and width == schema.n_inputs + n_labels:
            inputs = inputs[:-n_labels]
        if len(inputs) != schema.n_inputs:
            raise ElmgenError(
                f"the model takes {schema.n_inputs} inputs, and {table.source} has {len(inputs)}, "
                "which cannot be matched by name; give it the model's inputs, in order"
            )
        if table.named or schema.named:
            note(f"the columns of {table.source} cannot be matched by name, so they are taken in order")
    if labels is None:
        return inputs, []
    if not given and not (table.named and schema.named) and width == len(inputs) + n_labels:
        given = sorted(set(range(width)) - set(inputs))
        note(f"the labels in {table.source} are taken from {listed(table.names[place] for place in given)}")
    if len(given) != n_labels:
        raise ElmgenError(
            f"{table.source} needs the true values of {listed(schema.target_names)}; name their columns "
            f"with --label. Its columns are {listed(table.names)}"
        )
    return inputs, given
