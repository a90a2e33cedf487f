"""Turning the cells of a table's columns into numbers."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

import numpy as np

from elmgen.arrays import Array
from elmgen.data import cells as cell
from elmgen.data.bulk import Texts
from elmgen.data.decimals import mark_within
from elmgen.data.table import Cells, Table
from elmgen.errors import ElmgenError, note
from elmgen.text import listed

MOST_CATEGORIES = 1000
_SAMPLE_CELLS = 60
_DECORATED = re.compile(r"[$€£(<>~]? ?[-+]?\d[\d.,]* ?[^\d\s]{0,6}")


class _CellError(Exception):
    """A cell's place in its chunk, and what is wrong with it."""


class Column:
    """Decodes one column, chunk after chunk. Texts become indices into `values`, and what is missing NaN."""

    def __init__(
        self,
        name: str,
        missing: Sequence[str] = (),
        kind: cell.Kind = "empty",
        trained: tuple[float, float] | None = None,
    ) -> None:
        self.name = name
        self.trained = trained
        """The range that a model's input had in training."""
        self.kind = kind
        """Unless it is given, the first chunk that holds any value decides."""
        self.values: dict[str, int] = {}
        self.has_decimals = False
        """Whether its first numbers were written as 1.0 rather than 1."""
        self.is_boolean = False
        self._counts: Counter[int] = Counter()
        self._missing_texts = {cell.folded(text) for text in missing}
        self._missing_numbers = [value for text in missing if (value := cell.number(text)) is not None]

    def decode(self, cells: Cells, decimal: str | None) -> Array:
        if self.kind == "empty":
            self._settle(cells)
        if self.kind == "time":
            return self._times(cells)
        if self.kind == "text":
            texts = [*map(cell.text_of, cells.tolist())] if isinstance(cells, np.ndarray) else cells
            indices = self._each(texts, self._index, decimal)
            self._counts.update(dict(enumerate(np.bincount(indices[indices >= 0].astype(int)).tolist())))
            return indices
        values = self._numbers(cells, decimal)
        if self._missing_numbers:
            values[np.isin(values, self._missing_numbers)] = np.nan
        if np.isinf(values).any():
            raise _CellError(int(np.isinf(values).argmax()), "is infinite. Correct it, or pass --missing inf")
        return values

    def sorted_values(self, blanks: Collection[str] = ()) -> tuple[tuple[str, ...], Array]:
        """The texts in order, and for each index that `decode` gave its place among them, or NaN if blank."""
        spellings: dict[object, str] = {}
        meant = {}
        for text in sorted(set(self.values) - set(blanks), key=lambda text: (-self.count([text]), text)):
            meant[text] = usual = spellings.setdefault(loosely(text), text)
            if usual == text:
                continue
            # CO is not Co, nor is version 1.10 version 1.1. But a rare spelling is a slip.
            may_differ = len(text) <= 2 or cell.number(text) is not None
            if len(text) == 1 or (may_differ and 5 * self.count([text]) > self.count([usual])):
                meant[text] = text
                note(f"column {self.name!r} has both {usual!r} and {text!r}, which count as different values")
            else:
                note(f"in column {self.name!r}, {text!r} counts as {usual!r}")
        numbered = all(cell.number(text) is not None for text in meant)
        ordered = sorted({*meant.values()}, key=lambda text: (cell.number(text) if numbered else 0, text))
        place = {text: index for index, text in enumerate(ordered)}
        return tuple(ordered), np.array([place[meant[t]] if t in meant else np.nan for t in self.values])

    def count(self, texts: Iterable[str]) -> int:
        """The cells so far that held any of these texts."""
        return sum(self._counts[self.values[text]] for text in texts)

    def blank_words(self) -> list[str]:
        """The texts such as NA that stand for a missing value here. Only the whole column can tell."""
        return [text for text in self.values if cell.is_blank_word(text, self.values)]

    def _settle(self, cells: Cells) -> None:
        if isinstance(cells, np.ndarray):
            self.kind = "time" if cells.dtype.kind in "Mm" else "number"
            self.has_decimals, self.is_boolean = cells.dtype.kind == "f", cells.dtype.kind == "b"
            return
        texts = [text for text in dict.fromkeys(cells) if text.strip()]
        sample = texts[:: max(1, len(texts) // _SAMPLE_CELLS)]
        sample = [text for text in sample if cell.folded(text) not in self._missing_texts]
        kinds = Counter(map(cell.kind_of, sample))
        # Readings with a unit, such as "12.5 V", must be refused as numbers rather than pass as categories.
        decorated = len(sample) > 20 and 2 * sum(bool(_DECORATED.fullmatch(t.strip())) for t in sample) > len(
            sample
        )
        if kinds["time"] > kinds["number"] + kinds["text"]:
            self.kind = "time"
        elif decorated or 0 < kinds["number"] >= kinds["text"] + kinds["time"]:
            self.kind = "number"
            self.has_decimals = any("." in text or "," in text for text in sample)
            self.is_boolean = all(cell.folded(text) in {*cell.BOOLEANS, *cell.BLANKS} for text in sample)
        elif any(cell.folded(text) not in cell.BLANKS for text in sample):
            self.kind = "text" if kinds["text"] or "none" in map(cell.folded, sample) else "empty"

    def _numbers(self, cells: Cells, decimal: str | None) -> Array:
        if isinstance(cells, np.ndarray):
            if cells.dtype.kind in "Mm":
                raise _CellError(0, "is a time, in a column of numbers")
            return cells.astype(float)
        if decimal == cell.UNDECIDED:
            plain = None
        elif isinstance(cells, Texts):
            plain = cells.plain_numbers(decimal, cell.NUMBER_BLANKS | self._missing_texts)
        else:
            plain = _plain_numbers(cells, decimal)
        return self._each(cells, self._number, decimal) if plain is None else plain

    def _number(self, text: str, decimal: str | None) -> float:
        try:
            value = cell.number(text, decimal)
        except cell.AmbiguousNumberError:
            raise ValueError(
                "has a mark that may be for decimals or for thousands. Pass --decimal , or ."
            ) from None
        if value is not None:
            return value
        if cell.folded(text) in cell.NUMBER_BLANKS or cell.folded(text) in self._missing_texts:
            return np.nan
        raise ValueError(
            "is not a plain number. Correct it, or pass it to --missing if it means no reading; "
            "for a column of categories, train with --categorical"
        )

    def _index(self, text: str, decimal: str | None) -> float:
        if self._is_missing(text, cell.BLANKS - cell.WORDS):
            return np.nan
        return self.values.setdefault(cell.tidy(text), len(self.values))

    def _is_missing(self, text: str, blanks: Collection[str] = cell.BLANKS) -> bool:
        if self._missing_numbers and cell.number(text) in self._missing_numbers:
            return True
        return cell.folded(text) in blanks or cell.folded(text) in self._missing_texts

    def _times(self, cells: Cells) -> Array:
        return np.zeros(len(cells))

    @staticmethod
    def _each(cells: Sequence[str], read: Callable[[str, str | None], float], decimal: str | None) -> Array:
        known: dict[str, float] = {}
        for text in dict.fromkeys(cells):
            try:
                known[text] = read(text, decimal)
            except ValueError as error:
                raise _CellError(cells.index(text), str(error)) from None
        return np.fromiter(map(known.__getitem__, cells), float, len(cells))


class Candidate(Column):
    """A column that may become an input. One of free text is given up, so that memory stays bounded."""

    def decode(self, cells: Cells, decimal: str | None) -> Array:
        return np.zeros(len(cells)) if len(self.values) > MOST_CATEGORIES else super().decode(cells, decimal)


class Clock(Column):
    """The column that puts rows in order of time."""

    def _times(self, cells: Cells) -> Array:
        if isinstance(cells, np.ndarray):
            return np.where(
                np.isnat(cells), np.nan, cells.astype(f"{cells.dtype.kind}8[us]").astype(float) / 1e6
            )
        return self._each(cells, self._index, None)

    def _index(self, text: str, decimal: str | None) -> float:
        if (moment := cell.seconds(text)) is None:
            raise ValueError(
                "is not a number or a date like 2024-01-31 18:00. If the rows are in order, "
                "pass --split time in place of --time"
            )
        return moment


class Category(Column):
    """A column whose values a trained model has fixed."""

    def __init__(self, name: str, missing: Sequence[str], values: Sequence[str]) -> None:
        super().__init__(name, missing, "text")
        self.values = {cell.tidy(text): index for index, text in enumerate(values)}
        self._loose = {key: values.index(text) for key, text in by_spelling(values).items()}

    def _index(self, text: str, decimal: str | None) -> float:
        found = self.values.get(cell.tidy(text))
        if found is None and not self._is_missing(text):
            found = self._loose.get(loosely(text))
        if found is None and not self._is_missing(text):
            raise ValueError(
                f"is not among the model's values ({listed(self.values)}). Correct it, or use --missing"
            )
        return np.nan if found is None else found


def decoded(table: Table, positions: Sequence[int], columns: Sequence[Column]) -> Iterator[Array]:
    """Blocks of rows × `columns`, which stand at those `positions` in the table."""
    decimal = table.decimal
    for number, chunk in enumerate(table.chunks):
        if decimal is None and not number:
            marks = {
                mark_within(cells, *column.trained)
                for position, column in zip(positions, columns, strict=True)
                if column.trained and not isinstance(cells := chunk.columns[position], np.ndarray)
            } - {None}
            decimal = marks.pop() if len(marks) == 1 else None
        block = np.empty((len(columns), len(chunk.lines)))
        for values, position, column in zip(block, positions, columns, strict=True):
            cells = chunk.columns[position]
            try:
                values[:] = column.decode(cells, decimal)
            except _CellError as error:
                row, problem = error.args
                raise ElmgenError(
                    f"{table.source}, {table.line_word} {chunk.lines[row]}, "
                    f"column {table.names[position]!r}: {str(cells[row])[:60]!r} {problem}"
                ) from None
        if len(chunk.lines):
            yield np.ascontiguousarray(block.T)


def _plain_numbers(cells: Sequence[str], decimal: str | None) -> Array | None:
    """The usual case, at the speed of C: each cell is empty, or a number as Python writes one."""
    joined = "".join(cells)
    if "_" in joined or (decimal == "," and "." in joined):
        return None
    texts = [text.replace(",", ".") for text in cells] if decimal == "," else cells
    try:
        return np.array([float(text or "nan") for text in texts])
    except ValueError:
        return None


def by_spelling(texts: Sequence[str]) -> dict[object, str]:
    """Each text by its `loosely` read form, unless another shares that."""
    counts = Counter(map(loosely, texts))
    return {loosely(text): text for text in texts if counts[loosely(text)] == 1}


def loosely(text: str) -> object:
    """Equal for two spellings of one value."""
    value = cell.number(text)
    return cell.folded(text).removesuffix(".") if value is None else value
