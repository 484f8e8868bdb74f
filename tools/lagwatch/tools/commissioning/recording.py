"""The CSV file that `record` writes. Each row is handed to the system at once, so a stop loses nothing."""

import csv
import errno
import io
import math
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np

from lagwatch.shared_format import InputError
from lagwatch.shared_format.arrays import Floats, Integers
from lagwatch.shared_format.clock import format_instant
from lagwatch.shared_format.spreadsheet import as_text
from lagwatch.tools.commissioning.catalogue import TIME_HEADING, ServerTag
from lagwatch.trainer.history.instants import parse_instant

_SYNC_SECONDS = 5.0
_TAIL_BYTES = 2**20  # longer than a row of the most columns that a model can have


class Recording:
    """Adds to the file if it is there. A new one comes with the first row: a failed start leaves none."""

    def __init__(self, path: Path, tags: Sequence[ServerTag]) -> None:
        self._path, self.tags = path, tags
        self._heading = _line([TIME_HEADING, *(as_text(tag.name) for tag in tags)])
        self._stream: BinaryIO | None = None
        self._synced = time.monotonic()
        self.last_time: int | None = None
        self.period: float | None = None  # of the rows that were there before
        self.rows = 0
        self.missing = np.zeros(len(tags), int)
        if path.is_file() and path.stat().st_size:
            self._resume()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._stream:
            with self._stream:
                self._sync()

    def write(self, times: Integers, rows: Floats) -> None:
        if not len(times):
            return
        lines = (
            ",".join(
                [format_instant(instant), *(repr(value) if math.isfinite(value) else "" for value in row)]
            )
            for instant, row in zip(times.tolist(), rows.tolist(), strict=True)
        )
        opening = b"" if self._stream else self._heading + self._units()
        self._add(opening + "\n".join(lines).encode() + b"\n")
        self.rows, self.last_time = self.rows + len(times), int(times[-1])
        self.missing += (~np.isfinite(rows)).sum(axis=0)
        if time.monotonic() - self._synced > _SYNC_SECONDS:
            self._sync()

    def _add(self, content: bytes) -> None:
        """All of it or none: half a row would be read as wrong numbers."""
        self._stream = self._stream or self._path.open("ab", buffering=0)
        if (written := self._stream.write(content)) < len(content):
            self._stream.truncate(self._stream.tell() - written)
            raise OSError(errno.ENOSPC, f"no room for more rows in {self._path}")

    def _units(self) -> bytes:
        # A unit such as "1" would be read back as a sample.
        units = [as_text(tag.unit) if tag.unit.strip("0123456789.,+- ") else "" for tag in self.tags]
        return _line(["", *units]) if any(units) else b""

    def _sync(self) -> None:
        if self._stream and self._path.is_file():
            os.fsync(self._stream.fileno())
        self._synced = time.monotonic()

    def _resume(self) -> None:
        with self._path.open("rb") as old:
            if old.read(len(self._heading)) != self._heading:
                raise InputError(f"{self._path} is not a recording of these same tags. Choose another name")
            old.seek(max(self._path.stat().st_size - _TAIL_BYTES, 0))
            *lines, torn = old.read().split(b"\n")
        stamps = [line.partition(b",")[0].decode(errors="replace") for line in lines[1:][-20:]]
        times = [parse_instant(stamp) for stamp in stamps if stamp.endswith("Z")]
        self.last_time = times[-1] if times else None
        self.period = float(np.diff(times).min()) / 1e6 if len(times) > 1 else None
        self._stream = self._path.open("ab", buffering=0)
        # A power cut can leave half a row.
        self._stream.truncate(self._stream.tell() - len(torn))


def _line(cells: Sequence[str]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow(cells)
    return text.getvalue().removesuffix("\r\n").encode() + b"\n"
