"""Reads the times and values of one table, chunk by chunk."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from lagwatch.shared_format.arrays import Integers
from lagwatch.trainer.history.cells.clock import UNREAD, ZONED, Clock
from lagwatch.trainer.history.cells.numbers import NumberReader
from lagwatch.trainer.history.cells.quality import Scheme
from lagwatch.trainer.history.cells.stamps import Stamps
from lagwatch.trainer.history.limits import MAX_CELLS, MAX_RECORDS, MAX_ROWS, check_size
from lagwatch.trainer.history.logs import BAD, Log, LogWriter
from lagwatch.trainer.history.sources.source import Chunk
from lagwatch.trainer.history.structure.layout import Layout
from lagwatch.trainer.history.structure.records import Records, first_filled
from lagwatch.trainer.history.structure.screening import RowScreen


@dataclass(frozen=True)
class Extract:
    """One table of one source, with its values read but its times not yet final."""

    name: str
    body: Log | Records
    stamps: Stamps | None

    def logs(self, order: str, notes: list[str]) -> list[Log]:
        if isinstance(self.body, Log):
            times = self.stamps.resolve(order, None, notes) if self.stamps else None
            return [replace(self.body, times=times)]
        assert self.stamps is not None
        return list(self.body.logs(self.name, self.stamps.resolve(order, self.body.series, notes)))


class TableReader:
    def __init__(
        self, layout: Layout, screen: RowScreen, numbers: NumberReader, schemes: dict[int, Scheme]
    ) -> None:
        self._layout = layout
        self._screen = screen
        self._numbers = numbers
        self._schemes = schemes
        self._clock = Clock(layout.time.format if layout.time else None)
        self._writer = LogWriter(len(layout.values))
        self._records = Records(layout) if layout.keys else None
        self._micros: list[Integers] = []
        self._days: list[Integers] = []
        self.length = 0

    def append(self, chunk: Chunk, room: int) -> None:
        micros, days = self._read_times(chunk)
        keep = self._screen.data_rows(chunk, days != UNREAD if self._layout.time else None)
        if not keep.any():
            return
        chunk = chunk.only(keep)
        values = self._numbers.read(chunk, [column.place for column in self._layout.values])
        if not (whole := self._screen.whole_rows(chunk, values)).all():
            chunk, values, keep[keep] = chunk.only(whole), values[whole], whole
        if self._records:
            values = first_filled(values)
        for column, judged in self._layout.qualities:
            bad = np.flatnonzero(~self._schemes[column.place].good_rows(chunk.cells.to_series(column.place)))
            values[bad[:, None], judged] = BAD
        if self._records:
            self._records.append(chunk, values)
        else:
            if not self.length and values.nbytes <= room * chunk.share:
                self._writer.allow(room)
            self._writer.append(values)
        rows = slice(None) if keep.all() else keep
        self._micros.append(micros[rows])
        self._days.append(days[rows].astype(np.int32))
        self.length += len(values)
        check_size(self.length, MAX_RECORDS if self._records else MAX_ROWS, "rows", "export a shorter time")
        check_size(self.length * values.shape[1], MAX_CELLS, "values", "export fewer tags or a shorter time")

    def _read_times(self, chunk: Chunk) -> tuple[Integers, Integers]:
        time = self._layout.time
        if time is None:
            return np.zeros(len(chunk.lines), np.int64), np.full(len(chunk.lines), ZONED)
        micros, days = self._clock.read(time.cells(chunk.cells))
        if time.milliseconds is not None:
            millis = chunk.text(time.milliseconds.place).cast(pl.Int16, strict=False).fill_null(0)
            micros += millis.to_numpy().astype(np.int64) * 1000
        return micros, days

    def finish(self, name: str, timezone: str | None, notes: list[str]) -> Extract:
        self._screen.report(self.length, notes)
        units = tuple(column.unit for column in self._layout.values)
        body = self._records or self._writer.finish(name, tuple(self._layout.tags), units, None)
        if (time := self._layout.time) is None:
            return Extract(name, body, None)
        micros, days = np.concatenate(self._micros), np.concatenate(self._days)
        return Extract(name, body, Stamps(micros, days, self._clock.days, time.zone(timezone), time.unitless))
