"""CSV, TSV and tables separated by white space."""

import codecs
import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from io import StringIO
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from elmgen.data.bulk import split_columns
from elmgen.data.cells import number
from elmgen.data.decimals import mark_of_columns, telling_lines
from elmgen.data.header import HEAD_ROWS, SAMPLE_ROWS, Row
from elmgen.data.layout import table_from_batches
from elmgen.data.progress import progress_bar
from elmgen.data.table import Chunk, Table, TableFormat
from elmgen.errors import ElmgenError
from elmgen.limits import check_limit

_ONE_COLUMN = "\x1f"  # a separator that no table holds
_SEPARATORS = (";", "\t", "|", ",", " ")  # in a tie the first wins: commas and spaces also occur within cells
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_BATCH_LETTERS = 1 << 20
_LINES_IN_A_CELL = 1000


class _Lines(NamedTuple):
    """A batch of whole rows, still as text."""

    path: Path
    first: int
    lines: list[str]
    separator: str

    def rows(self) -> Iterator[Row]:
        reader = csv.reader(self._spaced(), delimiter=self.separator, skipinitialspace=True)
        done = 0
        try:
            for cells in reader:
                if cells and cells[-1].endswith("\n") and reader.line_num == len(self.lines) > done + 1:
                    raise csv.Error("it runs on through the rows below")
                is_blank = cells == [""] and '"' not in self.lines[done]
                yield self.first + done, [] if is_blank else cells
                done = reader.line_num
        except csv.Error as error:
            raise ElmgenError(
                f"{self.path}, line {self.first + done}: a cell has no end ({error}); close its quote"
            ) from error

    def chunk(self) -> Chunk | None:
        width = len(next(self.rows())[1]) or 1
        columns = split_columns("".join(self._spaced()), len(self.lines), width, self.separator)
        return Chunk(range(self.first, self.first + len(self.lines)), columns) if columns else None

    def _spaced(self) -> Iterable[str]:
        return (" ".join(line.split()) + "\n" for line in self.lines) if self.separator == " " else self.lines


def open_delimited(path: Path, form: TableFormat, keep_empty: bool) -> Table:
    texts = _batches(path, form)
    first = next(texts, [])
    head = first[: HEAD_ROWS + (form.header or 0)]
    if any("\0" in line for line in head):
        raise ElmgenError(
            f"{path} holds NUL bytes, so it is not a text table; if it is UTF-16, use --encoding"
        )
    check_limit("columns in a table", max(map("".join(head[-1:]).count, _SEPARATORS)))
    separator = _SEPARATOR_NAMES.get(form.separator or "", form.separator)
    if first and (declared := re.fullmatch(r"sep=(.)\s*", first[0])):  # Excel's hint
        first[0], separator = "\n", separator or declared[1]
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise ElmgenError(f"the separator must be one character, 'tab' or 'space', not {separator!r}")

    def batches(separator: str) -> Iterator[_Lines]:
        line = 1
        for lines in chain([first], texts):
            yield _Lines(path, line, lines, separator)
            line += len(lines)

    separator = separator or _likeliest_separator(path, head)
    table = table_from_batches(str(path), batches(separator), form, "line", keep_empty)
    if table.decimal is None:
        table = replace(table, decimal=_decimal_mark(path, form, separator, table, first))
    return table


def _decimal_mark(
    path: Path, form: TableFormat, separator: str, table: Table, first: list[str]
) -> str | None:
    """Where the first rows leave 1.234 or 1,234 in doubt, the rest of the file may settle it."""
    doubts = {'"': r',\d{3}"'} if separator == "," else {".": r"\.\d{3}\b", ",": r",\d{3}\b"}
    # A pipe can be read only once.
    with path.open(encoding=form.encoding, errors="replace") if path.is_file() else StringIO() as file:
        texts = chain(["".join(first)], iter(lambda: file.read(_BATCH_LETTERS) + file.readline(), ""))
        if not any(sign in text and re.search(doubts[sign], text) for text in texts for sign in doubts):
            return "." if separator == "," else None
        file.seek(0)
        deque(islice(file, len(first)), maxlen=0)
        rest = iter(lambda: file.readlines(_BATCH_LETTERS), [])
        lines = telling_lines(chain([first[table.first_line - 1 :]], rest))
    rows = (cells for line in lines for _, cells in _Lines(path, 1, [line], separator).rows())
    return mark_of_columns(
        [*zip(*(row for row in rows if len(row) >= len(table.names)), strict=False)], separator
    )


def _batches(path: Path, form: TableFormat) -> Iterator[list[str]]:
    try:
        codec = "utf-8-sig" if codecs.lookup(form.encoding).name == "utf-8" else form.encoding
        with path.open(encoding=codec) as file, progress_bar(path.name, path.stat().st_size, "B") as bar:
            while lines := file.readlines(_BATCH_LETTERS):
                lines += islice(file, max(0, 2 * HEAD_ROWS + (form.header or 0) - len(lines)))
                text = "".join(lines)
                if text.count('"') % 2:  # a quoted cell with line breaks may run on
                    for line in islice(file, _LINES_IN_A_CELL):
                        lines.append(line)
                        if line.count('"') % 2:
                            break
                yield lines
                bar.update(len(text))
    except LookupError as error:
        raise ElmgenError(f"unknown encoding {form.encoding!r}; try utf-8, utf-16 or cp1252") from error
    except UnicodeError as error:
        raise ElmgenError(
            f"{path} is not {form.encoding} text. Save it as UTF-8, or pass --encoding cp1252, "
            "utf-16 or the like. Other formats are told by their extension: .xlsx, .parquet, .npz"
        ) from error


def _likeliest_separator(path: Path, head: list[str]) -> str:
    """The one that gives the most rows of one width, and then the most numbers."""

    def merit(separator: str) -> tuple[int, int]:
        rows: list[list[str]] = []
        with suppress(ElmgenError):
            rows.extend(
                cells for _, cells in _Lines(path, 1, head, separator).rows() if any(map(str.strip, cells))
            )
        sample = rows[-SAMPLE_ROWS:]
        width = Counter(map(len, reversed(sample))).most_common(1)[0][0] if rows else 0
        numbers = sum(number(cell) is not None for cells in sample for cell in cells)
        if width < 2 and (separator != _ONE_COLUMN or 2 * numbers < len(sample)):
            return 0, separator == _ONE_COLUMN
        return sum(len(cells) == width for cells in rows), numbers

    text = "".join(head)
    return max([*(mark for mark in _SEPARATORS if mark in text or mark == " "), _ONE_COLUMN], key=merit)
