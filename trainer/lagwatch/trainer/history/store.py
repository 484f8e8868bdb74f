"""Float tables that move to a temporary file once they outgrow a modest share of memory."""

import tempfile
import threading
import weakref
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from itertools import accumulate

import numpy as np

from lagwatch.shared_format.arrays import Floats, Integers
from lagwatch.shared_format.errors import JobError
from lagwatch.trainer.history.table import BLOCK_CELLS, Rows, spans

MEMORY_BYTES = 2**27
LONE_TABLE_BYTES = 3 * 2**28  # for the table of a job's only file
_SKIPPED_BYTES = 2**14  # reading past this much costs less than another call


class _Scratch:
    """A nameless temporary file, gone when its last table is."""

    def __init__(self) -> None:
        self.size = 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def append(self, block: Floats) -> None:
        try:
            self._file.seek(self.size)
            self._file.write(np.ascontiguousarray(block).data)
            self._file.flush()
        except OSError as error:
            raise JobError(
                f"cannot keep the history in {tempfile.gettempdir()}: {error.strerror}; "
                "set TMPDIR to a folder with 24 bytes free for each value"
            ) from None
        self.size += block.nbytes

    def read_into(self, block: Floats, offset: int) -> None:
        with self._lock:
            self._file.seek(offset)
            self._file.readinto(block.data)


class _Stored(ABC):
    """Rows that are not one array, and so are handed out as copies."""

    def __init__(self, width: int) -> None:
        self.width = width
        self._length = 0

    @abstractmethod
    def _read_into(self, block: Floats, start: int) -> None: ...

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, span: slice, /) -> Floats:
        start, stop, step = span.indices(self._length)
        if step != 1:
            return self.take(np.arange(start, stop, step))
        block = np.empty((max(stop - start, 0), self.width))
        if len(block):
            self._read_into(block, start)
        return block

    def take(self, rows: Integers) -> Floats:
        """Rows in any order; those that lie close together share one read."""
        block = np.empty((len(rows), self.width))
        if len(rows):
            order = np.argsort(rows, kind="stable")
            rows = rows[order]
            apart = np.diff(rows) * self.width * 8 > _SKIPPED_BYTES
            cuts = (np.flatnonzero(apart | (np.diff(rows * self.width // BLOCK_CELLS) > 0)) + 1).tolist()
            for start, stop in zip([0, *cuts], [*cuts, len(rows)], strict=True):
                run = rows[start:stop]
                block[order[start:stop]] = self[run[0] : run[-1] + 1][run - run[0]]
        return block


class Spill(_Stored):
    """Rows on disk. Plain reads, unlike a memory map, leave nothing resident."""

    def __init__(self, scratch: _Scratch, width: int) -> None:
        super().__init__(width)
        self._scratch = scratch
        self._offset = scratch.size

    def append(self, block: Floats) -> None:
        self._scratch.append(block)
        self._length += len(block)

    def _read_into(self, block: Floats, start: int) -> None:
        self._scratch.read_into(block, self._offset + start * self.width * 8)


class _Pieces(_Stored):
    """Blocks left as they came. Joining them would take twice the memory, and as long as parsing them."""

    def __init__(self, blocks: list[Floats], width: int) -> None:
        super().__init__(width)
        self.blocks = blocks
        self._starts = list(accumulate(map(len, blocks), initial=0))
        self._length = self._starts[-1]

    def _read_into(self, block: Floats, start: int) -> None:
        for at in range(bisect_right(self._starts, start) - 1, bisect_left(self._starts, start + len(block))):
            first = max(self._starts[at], start)
            rows = self.blocks[at][first - self._starts[at] : start + len(block) - self._starts[at]]
            block[first - start : first - start + len(rows)] = rows


class RowWriter:
    """Gathers blocks in memory, and moves them to a Spill once they take more than `room` bytes."""

    def __init__(self, width: int) -> None:
        self.room = MEMORY_BYTES
        self._width = width
        self._bytes = 0
        self._blocks: list[Floats] = []
        self._spill: Spill | None = None

    def append(self, block: Floats) -> None:
        self._blocks.append(block)
        self._bytes += block.nbytes
        if self._bytes > self.room:
            if self._spill is None:
                self._spill = Spill(_Scratch(), self._width)
            while self._blocks:
                self._spill.append(self._blocks.pop(0))

    def finish(self) -> Rows:
        if self._spill is not None:
            return self._spill
        if len(self._blocks) == 1:
            return np.ascontiguousarray(self._blocks[0])
        pieces = _Pieces(self._blocks, self._width)
        return pieces[:] if self._bytes <= BLOCK_CELLS * 8 else pieces


class Shelf:
    """Many tables that each fit in memory may not fit together. The overflow shares one file."""

    def __init__(self) -> None:
        self._bytes = 0
        self._scratch: _Scratch | None = None

    def keep(self, table: Rows) -> Rows:
        if isinstance(table, Spill):
            return table
        width = table[:0].shape[1]
        self._bytes += len(table) * width * 8
        if self._bytes <= MEMORY_BYTES:
            return table
        self._scratch = self._scratch or _Scratch()
        spill = Spill(self._scratch, width)
        for span in spans(len(table), width):
            spill.append(table[span])
        return spill


def blocks_in_memory(table: Rows) -> list[Floats]:
    """The table's own arrays, to change in place. A table on disk has none."""
    return table.blocks if isinstance(table, _Pieces) else [table] if isinstance(table, np.ndarray) else []


def take(table: Rows, rows: Integers) -> Floats:
    return table.take(rows) if isinstance(table, _Stored) else table[:][rows]
