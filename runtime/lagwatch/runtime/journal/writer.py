"""Commits ticks from a thread, so that the disk never delays a sample."""

import logging
import sqlite3
import threading
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from lagwatch.runtime.health import Health
from lagwatch.runtime.journal.event_log import LiveEventLog
from lagwatch.runtime.journal.reader import Journal
from lagwatch.runtime.journal.segment import Entry, Segment, to_block
from lagwatch.runtime.journal.store import Store
from lagwatch.runtime.reading import Reading
from lagwatch.runtime.records import AlarmEvent, Result
from lagwatch.shared_format import InputError

log = logging.getLogger(__name__)

COMMIT_SECONDS = 0.5
MAX_SEGMENT_BYTES = 16 * 2**20  # a reader holds one segment in memory
_MAX_QUEUED_BYTES = 16 * 2**20
_CLOSING_SECONDS = 10.0
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_OVER_CAP = "the models and the newest samples alone exceed `max_megabytes`; raise it"


class JournalWriter:
    """When the disk fails, samples are lost to the journal but scoring goes on, and events wait in memory."""

    def __init__(self, path: Path, max_bytes: int, groups: int, health: Health) -> None:
        self._path, self._max_bytes, self._health = path, max_bytes, health
        # Trimming takes whole segments, so each must be a small part of the cap.
        self._segment_bytes = min(max_bytes // (16 * groups), MAX_SEGMENT_BYTES)
        self._queue: deque[tuple[Segment, Entry]] = deque()
        self._bytes_added = self._bytes_taken = 0  # each is changed by one thread only
        self._store: Store | None = None
        self._carried: list[AlarmEvent] = []  # from a file that was lost, for the one that follows it
        self._growing: dict[float, Segment] = {}
        self._wake, self._closing = threading.Event(), False
        self._thread = threading.Thread(target=self._run, name="journal", daemon=True)

    def __enter__(self) -> Self:
        latest = self._latest_events()
        self._last_written = {event.monitor: event for event in latest}
        self.alarms_at_start = {event.monitor for event in latest if event.kind == "raised"}
        self.events = LiveEventLog(self._path, max((event.id for event in latest), default=0))
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join(_CLOSING_SECONDS)

    @property
    def has_room(self) -> bool:
        return self._bytes_added - self._bytes_taken < _MAX_QUEUED_BYTES

    def accepts(self, segment: Segment | None) -> bool:
        """Whether the next tick may go on in this segment."""
        if not self.has_room:
            self._report("the disk does not keep up")
            return False
        return segment is not None and not segment.broken and segment.size < self._segment_bytes

    def add(self, segment: Segment, time: int, reading: Reading, results: Sequence[Result]) -> None:
        size = segment.tick_bytes
        segment.size += size if reading.statuses is None else size + reading.statuses.nbytes
        self._bytes_added += size
        self._queue.append((segment, Entry(time, reading, results)))

    def add_event(self, result: Result, checksum: str) -> AlarmEvent:
        event = self.events.add(result, checksum)
        self._wake.set()
        return event

    def _latest_events(self) -> list[AlarmEvent]:
        try:
            self._store = Store(self._path, self._max_bytes)
        except sqlite3.Error as error:
            if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
                raise InputError(
                    f"{self._path}: {error}; the gateway needs to write in its state folder"
                ) from None
            self._fail(error)
        # A journal on a full disk cannot be written, but may well be read.
        with suppress(InputError), Journal(self._path) as journal:
            return journal.latest_event_of_each()
        return []

    def _run(self) -> None:
        closing = False
        while not closing:
            self._wake.wait(COMMIT_SECONDS)
            self._wake.clear()
            closing = self._closing
            self._commit()
        if self._store:
            self._store.close()

    def _commit(self) -> None:
        entries, events = self._take_queue(), list(self.events.unwritten)
        if not entries and not events:
            return
        try:
            blocks = {each: to_block(entries[each]) for each in entries}
            fits = self._open_store().write(blocks, self._carried + events)
        except Exception as error:
            self._fail(error)
        else:
            self._carried = []
            self._last_written |= {event.monitor: event for event in events}
            if events:
                self.events.mark_written(events[-1].id)
            self._report("" if fits else _OVER_CAP)

    def _open_store(self) -> Store:
        if self._store and self._store.is_gone():
            self._leave_store()
            raise FileNotFoundError("the file was deleted or moved, so a new one begins")
        self._store = self._store or Store(self._path, self._max_bytes)
        return self._store

    def _leave_store(self) -> None:
        if self._store:
            self._store.close()
            self._store = None
            # Each monitor's latest event says whether its alarm is active.
            self._carried = list(self._last_written.values())

    def _take_queue(self) -> dict[Segment, list[Entry]]:
        entries = defaultdict(list)
        for _ in range(len(self._queue)):
            segment, entry = self._queue.popleft()
            self._bytes_taken += segment.tick_bytes
            if not segment.broken:
                entries[segment].append(entry)
                self._growing[segment.period] = segment
        return entries

    def _fail(self, error: Exception) -> None:
        for segment in self._growing.values():
            segment.broken = True
        self._report(f"samples are not being recorded: {error}")
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED:
            self._set_aside()

    def _set_aside(self) -> None:
        self._leave_store()
        kept = f"journal-damaged-{time.time_ns()}.sqlite"
        for suffix in ("", "-wal", "-shm"):
            with suppress(OSError):
                self._path.with_name(self._path.name + suffix).rename(self._path.with_name(kept + suffix))
        log.error("The damaged journal is kept as %s, and a new one begins", kept)

    def _report(self, problem: str) -> None:
        if problem != self._health.journal_problem:
            self._health.journal_problem = problem
            if problem:
                log.error("%s: %s. Scoring goes on", self._path, problem)
            else:
                log.info("%s: recording again", self._path)
