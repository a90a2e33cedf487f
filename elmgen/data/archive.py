"""Data sets saved by numpy: an .npz with X and y, or with X_train, y_train, X_test and y_test."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import IO, NamedTuple

import numpy as np

from elmgen.arrays import Array, row_blocks
from elmgen.data import spill
from elmgen.data.cells import text_of
from elmgen.data.frames import cells_of
from elmgen.data.inputs import default_names, default_targets
from elmgen.data.table import CHUNK_CELLS, Chunk, Table, column_names
from elmgen.errors import ElmgenError
from elmgen.limits import check_limit
from elmgen.text import listed

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OSError, TokenError)


class Part(NamedTuple):
    """The training or the test rows of an archive."""

    source: str
    X: spill.Rows
    y: Array | None
    names: tuple[str, ...] | None

    @property
    def target_names(self) -> tuple[str, ...]:
        return () if self.y is None else default_targets(math.prod(self.y.shape[1:]))

    def as_table(self) -> Table:
        def chunks() -> Iterator[Chunk]:
            for rows in row_blocks(len(self.X), self.X.shape[1], 16 * CHUNK_CELLS):
                labels = () if self.y is None else self.y[rows].reshape(rows.stop - rows.start, -1).T
                yield Chunk(
                    range(rows.start + 1, rows.stop + 1), [*map(cells_of, [*self.X[rows].T, *labels])]
                )

        names = column_names(
            [*(self.names or default_names(self.X.shape[1])), *self.target_names], self.source
        )
        return Table(self.source, names, chunks(), self.names is not None)


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".npz"


class Archive:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._opened() as file:
            held = [name.removesuffix(".npy") for name in file.namelist()]
        self._members = {name.lower(): f"{name}.npy" for name in held}
        if "elmgen" in held:
            raise ElmgenError(f"{path} is a model, where data was expected; the model comes first, then DATA")
        if not self._members.keys() & {"x", "x_train", "x_test"}:
            raise ElmgenError(
                f"{path} holds {listed(held) or 'nothing'}; data needs X and y, or X_train and y_train"
            )
        self.has_labels = bool(self._members.keys() & {"y", "y_train"})
        self.has_test = "x_test" in self._members
        self.has_test_labels = self.has_test and "y_test" in self._members

    def part(self, *, test: bool, labelled: bool = True) -> Part:
        """The test rows if they are wanted and there are any, else the training rows."""
        suffix = "_test" if test and self.has_test else "_train" if "x_train" in self._members else ""
        source = f"{self.path} (X{suffix})"
        X = self._read(f"X{suffix}", matrix=True)
        if X.dtype.kind not in "biuf" or 0 in X.shape:
            raise ElmgenError(f"{source} must hold rows of numbers, not {X.dtype} in the shape {X.shape}")
        y = self._read(f"y{suffix}")[:] if labelled else None
        if y is not None and (y.ndim > 2 or len(y) != len(X) or not y.size):
            raise ElmgenError(f"{source} has {len(X):,} rows, but y{suffix} has the shape {y.shape}")
        if "feature_names" not in self._members:
            return Part(source, X, y, None)
        names = [*map(text_of, self._read("feature_names")[:].ravel().tolist())]
        if len(names) != X.shape[1]:
            raise ElmgenError(
                f"{source} has {X.shape[1]:,} columns, but there are {len(names):,} feature_names"
            )
        return Part(source, X, y, column_names(names, source))

    def width(self) -> int:
        """The values in a row, from the header alone."""
        name = next(self._members[key] for key in ("x_test", "x_train", "x") if key in self._members)
        with self._opened() as file, file.open(name) as member:
            return math.prod(_header(member)[0][1:])

    def _read(self, name: str, *, matrix: bool = False) -> spill.Rows:
        if name.lower() not in self._members:
            raise ElmgenError(f"{self.path} has no array {name}; it holds {listed(self._members.values())}")
        with self._opened() as file, file.open(self._members[name.lower()]) as member:
            shape, by_column, dtype = _header(member)
            if dtype.hasobject:
                raise ElmgenError(
                    f"{name} in {self.path} holds pickled objects, which could run code; "
                    "save it as .astype(float) or .astype(str)"
                )
            size, width = math.prod(shape) * dtype.itemsize, math.prod(shape[1:])
            if not shape or size > file.getinfo(member.name).file_size:
                raise ValueError(f"{name} does not hold the rows that it declares")
            if matrix:
                check_limit("inputs", width)
            if matrix and size > 4 * spill.MEMORY_BYTES and not by_column and dtype.kind in "iuf":
                return _to_disk(member, shape[0], width, dtype)
            member.seek(0)
            array = np.lib.format.read_array(member, allow_pickle=False)
        return array.reshape(shape[0], width) if matrix else array  # an image becomes one row

    @contextmanager
    def _opened(self) -> Iterator[zipfile.ZipFile]:
        try:
            with zipfile.ZipFile(self.path) as file:
                yield file
        except ElmgenError:
            raise
        except (*_DAMAGE, KeyError) as error:
            raise ElmgenError(
                f"{self.path} is truncated, damaged or not an .npz ({error}); save it again"
            ) from error


def _header(member: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[np.generic]]:
    old = np.lib.format.read_magic(member) == (1, 0)
    return (np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0)(member)


def _to_disk(member: IO[bytes], n_rows: int, width: int, dtype: np.dtype[np.generic]) -> spill.DiskRows:
    rows = spill.DiskRows(width, dtype.newbyteorder("="))
    for part in row_blocks(n_rows, width):
        count = part.stop - part.start
        rows.append(np.frombuffer(member.read(count * width * dtype.itemsize), dtype).reshape(count, width))
    return rows
