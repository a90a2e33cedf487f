"""Opening a file as a table, whatever its format."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from elmgen.data.cells import text_of
from elmgen.data.delimited import open_delimited
from elmgen.data.layout import RowList, table_from_batches
from elmgen.data.progress import progress_bar
from elmgen.data.table import CHUNK_CELLS, Cells, Chunk, Table, TableFormat, column_names
from elmgen.errors import ElmgenError, note, unknown
from elmgen.text import listed

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_FOREIGN = (".json", ".jsonl", ".xml", ".html", ".gz", ".zip", ".h5", ".mat", ".pkl")


def open_table(path: Path, form: TableFormat, keep_empty: bool = False) -> Table:
    """With `keep_empty`, a row of empty cells is a row of data."""
    suffix = path.suffix.lower()
    if suffix in _FOREIGN:
        raise ElmgenError(
            f"cannot read {path}: save it as CSV, TSV, .xlsx, .parquet or .npz, not as {suffix}"
        )
    if suffix in _WORKBOOKS:
        return _open_workbook(path, form, keep_empty)
    return _open_parquet(path) if suffix in _PARQUET else open_delimited(path, form, keep_empty)


def _open_workbook(path: Path, form: TableFormat, keep_empty: bool) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    try:
        with CalamineWorkbook.from_path(path) as book:
            names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            if form.sheet is not None and form.sheet not in names:
                raise ElmgenError(f"{path}: {unknown('sheet', form.sheet, names)}")
            wanted = [form.sheet] if form.sheet else names
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in wanted]
    except (CalamineError, OSError) as error:
        raise _damaged(path, "a workbook", error) from error
    # Notes and charts often have sheets of their own, in front of the data or behind it.
    tables = [sheet for sheet in sheets if sheet.width > 1 and sheet.height > 2] or sheets[:1]
    if len(tables) != 1:
        raise ElmgenError(
            f"{path} has tables on sheets {listed(s.name for s in tables)}; choose one with --sheet"
        )
    if len(sheets) > 1:
        note(f"{path}: reading the sheet {tables[0].name!r}")
    top = (tables[0].start or (0, 0))[0]
    rows = enumerate(([*map(text_of, row)] for row in tables[0].to_python()), top + 1)
    return table_from_batches(str(path), iter([RowList(rows)]), form, "row", keep_empty)


def _open_parquet(path: Path) -> Table:
    import pyarrow
    from pyarrow import parquet

    def chunks() -> Iterator[Chunk]:
        first = 1
        try:
            with file, progress_bar(path.name, file.metadata.num_rows, " rows") as bar:
                for batch in file.iter_batches(max(1024, CHUNK_CELLS // max(1, len(names)))):
                    yield Chunk(range(first, first + len(batch)), [*map(_arrow_cells, batch.columns)])
                    first += len(batch)
                    bar.update(len(batch))
        except (pyarrow.ArrowException, OSError, UnicodeError, OverflowError) as error:
            raise _damaged(path, "a Parquet file", error) from error

    try:
        file = parquet.ParquetFile(path)
        names = column_names(file.schema_arrow.names, str(path))
    except (pyarrow.ArrowException, OSError, UnicodeError, OverflowError) as error:
        raise _damaged(path, "a Parquet file", error) from error
    return Table(str(path), names, chunks())


def _arrow_cells(column: Any) -> Cells:
    from pyarrow import types

    if types.is_integer(column.type) or types.is_floating(column.type) or types.is_timestamp(column.type):
        values: Cells = column.to_numpy(zero_copy_only=False)
        return values
    return [*map(text_of, column.to_pylist())]


def _damaged(path: Path, kind: str, error: Exception) -> ElmgenError:
    return ElmgenError(f"{path} is truncated, damaged or not {kind} ({str(error).strip()}); save it again")
