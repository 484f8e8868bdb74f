"""Runs one source through the parsers, chunk by chunk."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from lagwatch.shared_format.arrays import Integers
from lagwatch.shared_format.errors import InputError
from lagwatch.trainer.history.cells.clock import UNREAD, ZONED, Clock
from lagwatch.trainer.history.cells.numbers import NumberReader, find_mark
from lagwatch.trainer.history.cells.quality import Scheme, find_scheme
from lagwatch.trainer.history.cells.stamps import Stamps
from lagwatch.trainer.history.limits import MAX_CELLS, MAX_RECORDS, MAX_ROWS, check_size
from lagwatch.trainer.history.logs import BAD, Log, LogWriter
from lagwatch.trainer.history.options import ReadOptions
from lagwatch.trainer.history.sources.source import Chunk, Source
from lagwatch.trainer.history.structure.header import Column, Header, find_header
from lagwatch.trainer.history.structure.layout import Layout, find_layouts
from lagwatch.trainer.history.structure.records import Records, first_filled
from lagwatch.trainer.history.structure.screening import RowScreen
from lagwatch.trainer.history.words import is_unit, listing, split_suffix, without_count


@dataclass(frozen=True)
class Extract:
    """One table of one source, with its values read but its times not yet final."""

    name: str
    body: Log | Records
    stamps: Stamps | None

    def logs(self, order: str, zone: str | None, notes: list[str]) -> list[Log]:
        if isinstance(self.body, Log):
            times = self.stamps.resolve(order, zone, None, notes) if self.stamps else None
            return [replace(self.body, times=times)]
        assert self.stamps is not None
        return list(self.body.logs(self.name, self.stamps.resolve(order, zone, self.body.series(), notes)))


class _TableReader:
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
        self._micros.append(micros[keep])
        self._days.append(days[keep].astype(np.int32))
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

    def finish(self, name: str, notes: list[str]) -> Extract:
        self._screen.report(self.length, notes)
        units = tuple(column.unit for column in self._layout.values)
        body = self._records or self._writer.finish(name, tuple(self._layout.tags), units, None)
        if (time := self._layout.time) is None:
            return Extract(name, body, None)
        micros, days = np.concatenate(self._micros), np.concatenate(self._days)
        return Extract(name, body, Stamps(micros, days, self._clock.days, time.zone, time.unitless))


def extract(
    source: Source, options: ReadOptions, room: int, notes: list[str], progress: Callable[[float], None]
) -> list[Extract]:
    """The values stay in memory if they look set to fit in `room` bytes."""
    header = find_header(source)
    layouts = find_layouts(header, source.name, options, notes)
    preview = partial(_preview, source, header)
    values = [column for layout in layouts for column in layout.values]
    _refuse_units_in_cells(values)
    mark = {"point": ".", "comma": ","}[options.decimal] if options.decimal else None
    numbers = NumberReader(mark or find_mark(preview(values), source.separator))
    schemes = _find_schemes(layouts, preview, options.good_quality, notes)
    readers = [
        _TableReader(layout, RowScreen(source, header, layout), numbers, schemes) for layout in layouts
    ]
    numeric = {column.place for column in values if column.kind != "text"}
    with closing(_ahead(source.chunks(header.start, len(header.columns), numeric, numbers.mark))) as chunks:
        for chunk in chunks:
            for reader in readers:
                reader.append(chunk, room // len(readers))
            progress(chunk.share)
    if numbers.words:
        notes.append(f"not numbers: {listing([repr(word[:40]) for word in numbers.words], 5)}")
    if not any(reader.length for reader in readers):
        raise InputError("no row has a time that can be read; give --time-format, or --time-column none")
    return [reader.finish(source.name, notes) for reader in readers if reader.length]


def _refuse_units_in_cells(values: list[Column]) -> None:
    """Formatted exports switch from kW to MW as they please, so the unit cannot just be dropped."""
    if any(column.kind == "number" for column in values):
        return
    for column in values:
        for cell in column.cells[:9]:
            if cell[:1].isdigit() and is_unit(cell.lstrip("0123456789., ")):
                raise InputError(
                    f"column {column.heading!r} has units in its cells, as in {cell!r}; export plain numbers"
                )


def _find_schemes(
    layouts: list[Layout],
    preview: Callable[[list[Column]], Iterator[pl.DataFrame]],
    listed: str | None,
    notes: list[str],
) -> dict[int, Scheme]:
    """By the place of each quality column. Those of different tags share one scheme."""
    alike: defaultdict[str, list[Column]] = defaultdict(list)
    for layout in layouts:
        for column, _ in layout.qualities:
            alike[column.heading if layout.keys else split_suffix(without_count(column.heading))[1]].append(
                column
            )
    schemes = {}
    for heading, columns in alike.items():
        cells = (pl.concat(frame.cast(pl.String).get_columns()) for frame in preview(columns))
        scheme = find_scheme(heading, cells, listed, notes)
        schemes.update({column.place: scheme for column in columns})
    return schemes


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
