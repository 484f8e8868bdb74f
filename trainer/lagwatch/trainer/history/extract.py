"""Runs one source through the parsers, chunk by chunk."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import polars as pl

from lagwatch.shared_format.arrays import Integers
from lagwatch.shared_format.errors import InputError
from lagwatch.trainer.history.clock import LOCAL, UNREAD, ZONED, Clock
from lagwatch.trainer.history.days import Day
from lagwatch.trainer.history.header import Column, Header, find_header
from lagwatch.trainer.history.instants import DAY, SECOND
from lagwatch.trainer.history.layout import Layout, find_layouts
from lagwatch.trainer.history.limits import MAX_CELLS, MAX_RECORDS, MAX_ROWS, check_size
from lagwatch.trainer.history.logs import BAD, NO_TIME, Log, LogWriter
from lagwatch.trainer.history.numbers import NumberReader, find_mark
from lagwatch.trainer.history.options import ReadOptions
from lagwatch.trainer.history.quality import Scheme, find_scheme
from lagwatch.trainer.history.records import Records, first_filled
from lagwatch.trainer.history.screening import RowScreen
from lagwatch.trainer.history.source import Chunk, Source
from lagwatch.trainer.history.words import listing
from lagwatch.trainer.history.zones import to_utc


class Extract:
    """One table of one source. Its times become final in `logs`, once the date order is known."""

    def __init__(self, source: Source, header: Header, layout: Layout, numbers: NumberReader) -> None:
        self.name = source.name
        self.layout = layout
        self.schemes: list[Scheme] = []
        self._numbers = numbers
        self._screen = RowScreen(source, header, layout)
        self._clock = Clock(layout.time.format if layout.time else None)
        self._writer = LogWriter(len(layout.values))
        self._records = Records(layout) if layout.keys else None
        self._micros: list[Integers] = []
        self._days: list[Integers] = []
        self.length = 0

    def append(self, chunk: Chunk) -> None:
        micros, days = self._read_times(chunk)
        keep = self._screen.data_rows(chunk, days != UNREAD if self.layout.time else None)
        if not keep.any():
            return
        chunk = chunk.only(keep)
        values = self._numbers.read(chunk, [column.place for column in self.layout.values])
        if not (whole := self._screen.whole_rows(chunk, values)).all():
            chunk, values, keep[keep] = chunk.only(whole), values[whole], whole
        if self._records:
            values = first_filled(values)
        for (column, judged), scheme in zip(self.layout.qualities, self.schemes, strict=True):
            bad = np.flatnonzero(~scheme.good_rows(chunk.cells.to_series(column.place)))
            values[bad[:, None], judged] = BAD
        if self._records:
            self._records.append(chunk, values)
        else:
            self._writer.append(values)
        self._micros.append(micros[keep])
        self._days.append(days[keep].astype(np.int32))
        self.length += len(values)
        check_size(self.length, MAX_RECORDS if self._records else MAX_ROWS, "rows", "export a shorter time")
        check_size(self.length * values.shape[1], MAX_CELLS, "values", "export fewer tags or a shorter time")

    def _read_times(self, chunk: Chunk) -> tuple[Integers, Integers]:
        time = self.layout.time
        if time is None:
            return np.zeros(len(chunk.lines), np.int64), np.full(len(chunk.lines), ZONED)
        micros, days = self._clock.read([chunk.cells.to_series(column.place) for column in time.columns])
        if time.milliseconds is not None:
            millis = chunk.text(time.milliseconds.place).cast(pl.Int16, strict=False).fill_null(0)
            micros += millis.to_numpy().astype(np.int64) * 1000
        return micros, days

    def dates(self) -> list[Day]:
        """Those of the rows that were kept."""
        if len(self._clock.days) <= ZONED + 1:
            return []
        used = np.flatnonzero(np.bincount(np.concatenate(self._days)))
        return [self._clock.days[key] for key in used if key not in (LOCAL, ZONED)]

    def logs(self, order: str, zone: str | None, notes: list[str]) -> list[Log]:
        self._report(notes)
        times = self._times(order, zone, notes) if self.layout.time else None
        if self._records and times is not None:
            return list(self._records.logs(self.name, times))
        units = tuple(column.unit for column in self.layout.values)
        return [self._writer.finish(self.name, tuple(self.layout.tags), units, times)]

    def _times(self, order: str, zone: str | None, notes: list[str]) -> Integers:
        assert self.layout.time is not None
        if zone is None and (unknown := [day.unknown_zone for day in self.dates() if day.unknown_zone]):
            raise InputError(
                f"{unknown[0]} names more than one time zone; give --timezone, as in America/Chicago"
            )
        days = self._clock.days
        starts = np.array([day.readings.get(order, 0) * DAY - (day.offset or 0) * SECOND for day in days])
        times, keys = np.concatenate(self._micros), np.concatenate(self._days)
        self._micros, self._days = [], []
        if starts.any():
            times += starts[keys]
        local = np.array([day.offset is None for day in days])[keys]
        if local.any() and not self.layout.time.in_utc:
            if zone is None and any(days[key].offset for key in np.unique(keys[~local])):
                raise InputError("some times have an offset and some have none; give --timezone for those")
            times[local] = to_utc(
                times[local], zone, self._records.series()[local] if self._records else None
            )
            if lost := np.count_nonzero(times == NO_TIME):
                notes.append(f"left out {lost} rows in an hour that {zone} has twice and the file only once")
        return times

    def _report(self, notes: list[str]) -> None:
        lines = self._screen.left_out
        if len(lines) > max(10, self.length / 20):
            raise InputError(
                f"{len(lines):,} rows have values but no time, the first on line {lines[0]}; fill in the "
                "times, or name the right column with --time-column"
            )
        if lines:
            notes.append(f"left out rows with numbers but no time: line {listing(list(map(str, lines)))}")
        if self._screen.cut_off:
            notes.append(f"left out line {self._screen.cut_off}, which stops short")


def extract(
    source: Source, options: ReadOptions, notes: list[str], progress: Callable[[float], None]
) -> list[Extract]:
    header = find_header(source)
    layouts = find_layouts(header, source.name, options, notes)
    values = [column for layout in layouts for column in layout.values]
    mark = {"point": ".", "comma": ","}[options.decimal] if options.decimal else None
    numbers = NumberReader(mark or find_mark(_preview(source, header, values), source.separator))
    extracts = [Extract(source, header, layout, numbers) for layout in layouts]
    for table in extracts:
        for column, _ in table.layout.qualities:
            cells = (frame.to_series() for frame in _preview(source, header, [column]))
            table.schemes.append(find_scheme(column.heading, cells, options.good_quality, notes))
    numeric = {column.place for column in values if column.kind != "text"}
    with closing(_ahead(source.chunks(header.start, len(header.columns), numeric, numbers.mark))) as chunks:
        for chunk in chunks:
            for table in extracts:
                table.append(chunk)
            progress(chunk.share)
    if numbers.words:
        notes.append(f"not numbers: {listing([repr(word[:40]) for word in numbers.words], 5)}")
    if not any(table.length for table in extracts):
        raise InputError("no row has a time that can be read; give --time-format, or --time-column none")
    return [table for table in extracts if table.length]


def _preview(source: Source, header: Header, columns: list[Column]) -> Iterator[pl.DataFrame]:
    """Some columns' cells, lazily: the first rows usually settle a question, but any row may."""
    first = [pl.Series(str(column.place), column.cells, pl.String) for column in columns]
    if source.separator is not None:
        yield pl.DataFrame(first).head(20)
    numeric = [column.place for column in columns] if source.separator is None else []
    for chunk in source.chunks(header.start, len(header.columns), numeric, "."):
        yield pl.DataFrame([chunk.cells.to_series(column.place) for column in columns])


def _ahead(chunks: Iterator[Chunk]) -> Generator[Chunk, None, None]:
    """Reads the next chunk while the caller works on this one."""
    with ThreadPoolExecutor(1) as reader:
        chunk = next(chunks, None)
        while chunk is not None:
            following = reader.submit(next, chunks, None)
            yield chunk
            chunk = following.result()
