"""Rows that move to a temporary file once they are too many to keep in memory."""

import tempfile
import weakref
from typing import Any

import numpy as np

from elmgen.arrays import Array
from elmgen.errors import ElmgenError

MEMORY_BYTES = 1 << 26
_WINDOW_BYTES = 1 << 24


class DiskRows:
    """A matrix in a temporary file. Indexing by a slice or by positions reads those rows."""

    def __init__(self, width: int, dtype: Any) -> None:
        self.shape = (0, width)
        self.dtype = np.dtype(dtype)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self.shape[0]

    def append(self, block: Array) -> None:
        try:
            self._file.seek(0, 2)
            self._file.write(np.ascontiguousarray(block, self.dtype).data)
            self._file.flush()
        except OSError as error:
            raise ElmgenError(
                f"cannot keep the rows in {tempfile.gettempdir()}: {error.strerror}; "
                "set TMPDIR to a folder with more room"
            ) from error
        self.shape = (len(self) + len(block), self.shape[1])

    def __getitem__(self, rows: slice | Array) -> Array:
        wanted = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
        found = np.empty((len(wanted), self.shape[1]), self.dtype)
        row_bytes = self.shape[1] * self.dtype.itemsize
        # One window is mapped at a time, since every page of a mapping that is read counts as memory in use.
        span = max(1, _WINDOW_BYTES // row_bytes)
        windows = wanted // span
        for window in np.unique(windows).tolist():
            first, here = window * span, windows == window
            shape = (min(span, len(self) - first), self.shape[1])
            found[here] = np.memmap(self._file, self.dtype, "r", first * row_bytes, shape)[
                wanted[here] - first
            ]
        return found


class WindowRows:
    """The windows of a log, which are copied out only when they are read, since they may overlap."""

    def __init__(self, log: "Rows", starts: Array, length: int, planar: bool) -> None:
        self.shape: tuple[int, int] = (len(starts), length * log.shape[1])
        self.dtype: np.dtype[Any] = log.dtype
        self.starts = starts
        self.log, self._length, self._planar = log, length, planar

    def __len__(self) -> int:
        return self.shape[0]

    def over(self, log: "Rows") -> "WindowRows":
        """The same windows of another log."""
        return WindowRows(log, self.starts, self._length, self._planar)

    def __getitem__(self, rows: slice | Array) -> Array:
        places = self.starts[rows, None] + np.arange(self._length)
        windows: Array = self.log[places.ravel()].reshape(*places.shape, self.log.shape[1])
        return (windows.transpose(0, 2, 1) if self._planar else windows).reshape(len(places), self.shape[1])


Rows = Array | DiskRows | WindowRows


class SpillingRows:
    """Collects blocks of rows."""

    def __init__(self, width: int, dtype: Any = float) -> None:
        self._blocks = [np.empty((0, width), dtype)]
        self._bytes = 0
        self._disk: DiskRows | None = None

    def append(self, block: Array) -> None:
        self._blocks.append(block)
        self._bytes += block.nbytes
        if self._bytes > MEMORY_BYTES:
            if self._disk is None:
                self._disk = DiskRows(block.shape[1], self._blocks[0].dtype)
            while self._blocks:
                if len(waiting := self._blocks.pop(0)):
                    self._disk.append(waiting)

    def rows(self) -> Rows:
        return np.concatenate(self._blocks) if self._disk is None else self._disk
