"""From rows of text to a table, without its titles, comments and totals."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple, Protocol

from elmgen.data.bulk import Texts
from elmgen.data.cells import decimal_mark, folded, kind_of
from elmgen.data.header import HEAD_ROWS, Row, aligned, find_header, length, usual_width
from elmgen.data.table import Chunk, Table, TableFormat, column_names
from elmgen.errors import ElmgenError, note
from elmgen.limits import check_limit
from elmgen.text import listed

_EVIDENCE_CELLS = 20_000
_TOTAL = re.compile(r"(grand )?(totals?|sum|average|mean):?")


class Batch(Protocol):
    """Consecutive rows of a file. The first batch holds the whole head."""

    def rows(self) -> Iterable[Row]: ...

    def chunk(self) -> Chunk | None:
        """The same rows as columns, where there is a quick way to get them."""


class RowList(NamedTuple):
    cells: Iterable[Row]

    def rows(self) -> Iterable[Row]:
        return self.cells

    def chunk(self) -> Chunk | None:
        return None


def table_from_batches(
    source: str, batches: Iterator[Batch], form: TableFormat, line_word: str, keep_empty: bool
) -> Table:
    place = f"{source}, {line_word}"
    rows = [row for row in next(batches).rows() if row[0] >= (form.header or 0)]
    head = list(islice(filter(_is_filled, rows), HEAD_ROWS))
    if not head:
        raise ElmgenError(f"{source} has no rows" + f" from {line_word} {form.header} on" * bool(form.header))
    check_limit("columns in a table", max(len(cells) for _, cells in head))
    found = find_header(head, form)
    body = head[found.body :]
    if not body:
        raise ElmgenError(f"{source} has column names but no rows of data")
    if skipped := found.body - (found.place is not None):
        note(f"{place} {body[0][0]}: the data starts here, below {skipped} more title or heading rows")
    width = usual_width(body)
    line, header = (0, None) if found.place is None else head[found.place]
    names = column_names([""] * width if header is None else aligned(header, body, width), source)
    if not width <= len(names) <= max(len(cells) for _, cells in body):
        raise ElmgenError(
            f"{place} {line}: {len(names)} names head rows of {width} cells. Name every column, and quote "
            "any cell that holds the separator; or pass --header or --separator"
        )
    if header and form.header is None and any(kind_of(name) == "number" for name in names):
        note(f"{place} {line}: took {listed(names, 4)} as the column names (--header 0 if there are none)")
    decimal = form.decimal or decimal_mark(islice((cell for _, row in body for cell in row), _EVIDENCE_CELLS))
    start = head[found.body - 1][0] + 1 if found.body else 1
    chunks = _chunks([row for row in rows if row[0] >= start], batches, len(names), header, place, keep_empty)
    return Table(source, names, chunks, header is not None, decimal, line_word, start)


def _evened(
    rows: Iterable[Row], width: int, header: list[str] | None, place: str, keep_empty: bool
) -> Iterator[Row]:
    """The rows of data, as wide as the table but for blank lines. A log that restarts repeats its header."""
    for line, cells in rows:
        if not _is_filled((line, cells)):
            # A blank line is the empty cell of a table with one column, and in any other it is spacing.
            if keep_empty and (len(cells) > 1 or width == 1):
                yield line, [""] * width if cells else []
            continue
        if cells == header or (cells[0].startswith("#") and _is_comment(cells, width)):
            continue
        if len(cells) < width or length(cells) > width:
            cause = "it may be cut short" if len(cells) < width else "a value may hold an unquoted separator"
            raise ElmgenError(
                f"{place} {line}: {len(cells)} cells in a table of {width} columns, starting with "
                f"{cells[0][:40]!r}; {cause}. Correct or remove it"
            )
        yield line, cells[:width]


def _is_comment(cells: list[str], width: int) -> bool:
    """A row of data may start with a label such as "#1", or with "#N/A"."""
    if len(cells) != width or cells[0].strip() == "#":
        return True
    return cells[0].startswith("# ") and "number" not in map(kind_of, cells)


def _chunks(
    first: list[Row],
    batches: Iterator[Batch],
    width: int,
    header: list[str] | None,
    place: str,
    keep_empty: bool,
) -> Iterator[Chunk]:
    batch: Batch = RowList(first)
    blank: list[Row] = []  # lines that are rows only if another row follows them
    for following in chain(batches, [None]):
        chunk = None if following is None or blank else batch.chunk()
        if chunk is not None and _is_plain(chunk, width, header):
            yield chunk._replace(columns=chunk.columns[:width])
        else:
            rows, blank = [*blank, *_evened(batch.rows(), width, header, place, keep_empty)], []
            while following is None and (total := _total(rows)) is not None:
                note(f"{place} {rows[total][0]}: skipped a row of totals")
                del rows[total:]
            while rows and not rows[-1][1]:
                blank.append(rows.pop())
            if rows:
                lines, cells = zip(*rows, strict=True)
                yield Chunk(lines, list(zip(*(row or [""] for row in cells), strict=True)))
        batch = following or batch


def _is_plain(chunk: Chunk, width: int, header: list[str] | None) -> bool:
    """Whether `_evened` would keep every row of a chunk."""
    if len(chunk.columns) < width or any(any(column) for column in chunk.columns[width:]):
        return False
    starts = chunk.columns[0]
    return isinstance(starts, Texts) and not starts.has_any(["", header[0].strip() if header else ""], "#")


def _is_filled(row: Row) -> bool:
    return any(map(str.strip, row[1]))


def _total(rows: Sequence[Row]) -> int | None:
    """The place of the last row, if it starts with a word such as "Total" that no row above has there."""
    last = next((place for place in range(len(rows) - 1, 0, -1) if _is_filled(rows[place])), None)
    if last is None:
        return None
    column, word = next(item for item in enumerate(rows[last][1]) if item[1].strip())
    is_total = _TOTAL.fullmatch(folded(word)) and all(row[column] != word for _, row in rows[:last] if row)
    return last if is_total else None
