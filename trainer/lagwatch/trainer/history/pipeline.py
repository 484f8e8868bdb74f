"""The stages in order: source, extract, logs, tracks, grid, History."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from lagwatch.shared_format.arrays import Integers
from lagwatch.shared_format.clock import SECOND, format_instant, to_microseconds
from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.model import MAX_COLUMNS
from lagwatch.shared_format.paths import is_present
from lagwatch.shared_format.period import is_same
from lagwatch.shared_format.progress import OnProgress, no_progress
from lagwatch.trainer.history.cells.clock import order_in
from lagwatch.trainer.history.cells.date_order import choose_order, possible_orders
from lagwatch.trainer.history.columns import choose_tags
from lagwatch.trainer.history.extract import extract
from lagwatch.trainer.history.limits import check_size
from lagwatch.trainer.history.logs import BLANKS, Log, LogWriter
from lagwatch.trainer.history.options import ReadOptions, Wanted
from lagwatch.trainer.history.sampling.compression import compression_notes
from lagwatch.trainer.history.sampling.fill import fill_grid, stack_logs
from lagwatch.trainer.history.sampling.grid import plan_grid
from lagwatch.trainer.history.sampling.tracks import join_logs, split_on_change, times_of
from lagwatch.trainer.history.sources.delimited import Delimited
from lagwatch.trainer.history.sources.frames import parquet_file
from lagwatch.trainer.history.sources.source import Source
from lagwatch.trainer.history.sources.workbook import Workbook
from lagwatch.trainer.history.store import LONE_TABLE_BYTES, Shelf
from lagwatch.trainer.history.table import History
from lagwatch.trainer.history.table_reader import Extract


def open_source(path: Path, options: ReadOptions) -> Source:
    """By its first bytes, as historians give any name to any format."""
    if not is_present(path):
        raise InputError("there is no such file")
    if not path.is_file():
        problem = "a folder; name the files in it" if path.is_dir() else "a pipe or device; save it to a file"
        raise InputError(f"this is {problem}")
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"PAR1":
        return parquet_file(path)
    if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return Workbook(path, options.sheet)
    return Delimited(path, options.encoding)


@dataclass
class Pipeline:
    options: ReadOptions
    wanted: Wanted
    sources: int = 1
    _extracts: list[Extract] = field(default_factory=list)
    _shelf: Shelf = field(default_factory=Shelf)
    _notes: list[str] = field(default_factory=list)

    @contextmanager
    def _about(self, name: str) -> Iterator[list[str]]:
        """Puts a source's name before the errors and notes that concern it."""
        notes: list[str] = []
        try:
            yield notes
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        self._notes += [f"{name}: {note}" for note in notes]

    def add(self, name: str, opener: Callable[[], Source], progress: OnProgress = no_progress) -> None:
        with self._about(name) as notes:
            room = LONE_TABLE_BYTES if self.sources == 1 else 0
            for table in extract(opener(), self.options, room, notes, progress):
                if self.sources > 1 and isinstance(table.body, Log):
                    table = replace(table, body=replace(table.body, table=self._shelf.keep(table.body.table)))
                self._extracts.append(table)

    def finish(self) -> History:
        period = self._period()
        untimed = [table.name for table in self._extracts if table.stamps is None]
        unitless = [table.name for table in self._extracts if table.stamps and table.stamps.unitless]
        for names in (untimed, unitless):
            if 0 < len(names) < len(self._extracts):
                raise InputError(f"{names[0]} has no dates, so it cannot join the other files")
        if unitless:
            self._notes.append("the time column has no unit; give it with --time-format s, ms, min or h")
            return replace(self._assemble(self._logs(), None, dated=False), times=None, period=period)
        if untimed and self.options.period is None:
            self._notes.append("there is no time column: rows are taken as evenly spaced; see --period")
        return self._assemble(self._logs(), period)

    def adapt(self, history: History, name: str) -> History:
        """Fits a finished history to other tags or another period."""
        writer, times = LogWriter(len(history.tags)), []
        for start, block in history.blocks():
            if history.times is not None:
                rows = np.flatnonzero(~np.isnan(block).all(axis=1))
                block = block[rows]
                times.append(history.times[start + rows])
            writer.append(block)
        self._notes += history.notes
        log = writer.finish(name, history.tags, history.units, np.concatenate(times) if times else None)
        return self._assemble([log], self._period())

    def _assemble(self, logs: list[Log], period: float | None, *, dated: bool = True) -> History:
        logs, tags = choose_tags(logs, self.wanted, self._notes)
        check_size(len(tags), MAX_COLUMNS, "tags", "export only those of one plant unit")
        if logs[0].times is None:
            history = replace(_history(stack_logs(logs, tags), logs, len(logs) - 1), period=period)
        else:
            history = self._on_grid(logs, tags, period, dated)
        return replace(history, notes=(*self._notes, *compression_notes(history)))

    def _period(self) -> float | None:
        given, needed = self.options.period, self.wanted.period
        if given and needed and not is_same(to_microseconds(given), to_microseconds(needed)):
            raise InputError(f"--period is {given:g} s, but the model was trained at {needed:g} s")
        return needed or given

    def _logs(self) -> list[Log]:
        stated = order_in(self.options.time_format)
        dates = [table.stamps.dates() if table.stamps and not stated else [] for table in self._extracts]
        proven: set[str] = set()
        for table, days in zip(self._extracts, dates, strict=True):
            with self._about(table.name):
                orders = possible_orders(days)
            proven.update(orders if len(orders) == 1 else ())
        logs = []
        for days in dates:
            table = self._extracts.pop(0)  # so that its raw times are freed
            with self._about(table.name) as notes:
                logs += table.logs(stated or choose_order(days, proven), notes)
        return logs

    def _on_grid(self, logs: list[Log], tags: tuple[str, ...], period: float | None, dated: bool) -> History:
        hold = None if self.options.hold is None else to_microseconds(self.options.hold)
        joined = join_logs(logs, self._notes)
        tracks = [part for track in joined for part in split_on_change(track, always=hold is not None)]
        if not tracks:
            raise InputError("no rows are left: " + "; ".join(self._notes))
        grid = plan_grid(
            list(map(times_of, tracks)), to_microseconds(period) if period else None, hold, self._notes
        )
        if len(grid.gaps):
            self._notes.append(_gap_note(grid.gaps, dated))
        history = _history(fill_grid(tracks, tags, grid), joined, len(grid.gaps))
        return replace(history, times=grid.ticks, period=period or (grid.period and grid.period / SECOND))


def _gap_note(gaps: Integers, dated: bool) -> str:
    count = "a gap in time starts" if len(gaps) == 1 else f"{len(gaps):,} gaps in time; the first starts"
    return f"{count} at {format_instant(gaps[0]) if dated else format(gaps[0] / SECOND, '.12g')}"


def _history(final: Log, logs: Sequence[Log], gaps: int) -> History:
    units: dict[str, str] = {}
    for log in logs:
        units.update((tag, units.get(tag) or unit) for tag, unit in zip(log.tags, log.units, strict=True))
    counts = zip(final.tags, final.count(BLANKS).tolist(), strict=True)
    missing = {tag: count - gaps for tag, count in counts if count > gaps and tag in units}
    return History(final.tags, tuple(units.get(tag, "") for tag in final.tags), final.table, missing=missing)
