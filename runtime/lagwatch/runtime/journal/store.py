"""The journal's file: opening it, adding to it in one transaction, and keeping it under its cap."""

import os
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from lagwatch.runtime.journal.events import event_row
from lagwatch.runtime.journal.layout import SCHEMA, Block, check_format, opening_crc
from lagwatch.runtime.journal.segment import Segment
from lagwatch.runtime.records import AlarmEvent
from lagwatch.shared_format.model_file import to_bytes

_MAX_LOG_BYTES = 4 * 2**20
_READER_WAIT_MS = 400  # under the time between commits
# Alarm events outlive samples, and may take about a quarter of the cap.
_CAP_BYTES_PER_EVENT = 2500
# A slow group's segment starts long before it ends, so its age is that of its latest block.
_OLDEST_FIRST = "SELECT id FROM segments ORDER BY (SELECT max(id) FROM blocks WHERE segment = segments.id)"


class Store:
    def __init__(self, path: Path, max_bytes: int) -> None:
        self._database = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self._max_events = max_bytes // _CAP_BYTES_PER_EVENT
        self._growing: dict[float, int | None] = {}  # the latest segment of each period
        self._log, self._sync_level = Path(f"{path}-wal"), ""
        try:
            self._prepare(path, max_bytes)
            self._path, self._file = path, path.stat()
        except BaseException:
            self._database.close()
            raise

    def _prepare(self, path: Path, max_bytes: int) -> None:
        run = self._database.execute
        if run("SELECT count(*) FROM sqlite_schema").fetchone() == (0,):
            run("PRAGMA auto_vacuum = INCREMENTAL")
            self._database.executescript(SCHEMA)
        check_format(self._database, path)
        page_bytes, log_bytes = self._pragma("page_size"), min(max_bytes // 10, _MAX_LOG_BYTES)
        # The cap covers the write-ahead log and its index too, and the log overshoots by one commit.
        self._max_pages = (max_bytes - 2 * log_bytes - 2**15) // page_bytes
        self._page_bytes, self._log_bytes = page_bytes, log_bytes
        run("PRAGMA journal_mode = WAL")
        run(f"PRAGMA wal_autocheckpoint = {log_bytes // page_bytes}")
        run(f"PRAGMA journal_size_limit = {log_bytes}")
        run("PRAGMA foreign_keys = ON")
        run("PRAGMA secure_delete = OFF")
        run("PRAGMA cache_size = -512")

    def is_gone(self) -> bool:
        """SQLite would go on writing to a deleted file, which nobody can read and which frees no space."""
        try:
            return not os.path.samestat(self._file, self._path.stat())
        except FileNotFoundError:
            return True

    def _pragma(self, name: str) -> int:
        return int(self._database.execute(f"PRAGMA {name}").fetchone()[0])

    def write(self, blocks: Mapping[Segment, Block], events: Sequence[AlarmEvent]) -> bool:
        """All or nothing. False if the journal cannot be brought under its cap."""
        run = self._database.execute
        incoming = sum(len(blob) for block in blocks.values() for blob in block)
        self._rewind_log(incoming)
        # Waiting for the disk twice a second would wear out flash; an alarm is worth the wait.
        if (level := "FULL" if events else "NORMAL") != self._sync_level:
            run(f"PRAGMA synchronous = {level}")
            self._sync_level = level
        run("BEGIN IMMEDIATE")
        with self._database:
            self._make_room(incoming)
            for segment, block in blocks.items():
                if segment.id is None:
                    self._begin(segment)
                segment.crc = block.crc(segment.crc)
                run("INSERT INTO blocks VALUES (NULL, ?, ?, ?, ?, ?, ?)", (segment.id, segment.crc, *block))
            if events:
                self._add_events(events)
            fits = self._make_room(0)
        if (excess := self._pragma("page_count") - self._max_pages) > 0 and fits:
            self._database.executescript(f"PRAGMA incremental_vacuum({excess})")
        return fits

    def _rewind_log(self, incoming: int) -> None:
        """SQLite's own checkpoint gives way to readers, and the log would then outgrow the cap."""
        if self._log.exists() and self._log.stat().st_size + incoming > self._log_bytes:
            usual = self._pragma("busy_timeout")
            self._database.execute(f"PRAGMA busy_timeout = {_READER_WAIT_MS}")
            self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            self._database.execute(f"PRAGMA busy_timeout = {usual}")

    def _begin(self, segment: Segment) -> None:
        run = self._database.execute
        for checksum, model in segment.models.items():
            if not run("SELECT 1 FROM models WHERE checksum = ?", (checksum,)).fetchone():
                run("INSERT INTO models VALUES (?, ?)", (checksum, to_bytes(model)))
        nodes = msgspec.json.encode(segment.nodes).decode()
        segment.id = run("INSERT INTO segments VALUES (NULL, ?, ?)", (segment.period, nodes)).lastrowid
        segment.crc = opening_crc(segment.period, nodes, segment.checkpoints)
        rows = [(segment.id, slot, *checkpoint) for slot, checkpoint in enumerate(segment.checkpoints)]
        self._database.executemany("INSERT INTO checkpoints VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        self._growing[segment.period] = segment.id

    def _add_events(self, events: Sequence[AlarmEvent]) -> None:
        insert = "INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        self._database.executemany(insert, map(event_row, events))
        # A monitor's latest event stays whatever its age: it says whether the alarm is active.
        self._database.execute(
            "DELETE FROM events WHERE id <= (SELECT id FROM events ORDER BY id DESC LIMIT 1 OFFSET ?) "
            "AND id < (SELECT max(id) FROM events AS own WHERE own.monitor = events.monitor)",
            (self._max_events,),
        )

    def _make_room(self, incoming: int) -> bool:
        def fits() -> bool:
            used = self._pragma("page_count") - self._pragma("freelist_count")
            return used + incoming // self._page_bytes <= self._max_pages

        if fits():
            return True
        for (oldest,) in self._database.execute(_OLDEST_FIRST).fetchall():
            if oldest not in self._growing.values():
                self._database.execute("DELETE FROM segments WHERE id = ?", (oldest,))
                self._database.execute(
                    "DELETE FROM models WHERE checksum NOT IN (SELECT model FROM checkpoints)"
                )
                if fits():
                    return True
        return False

    def close(self) -> None:
        # Without the log it is one file, which can be copied, and read from a read-only folder.
        with suppress(sqlite3.Error):
            self._database.execute("PRAGMA busy_timeout = 0")
            self._database.execute("PRAGMA journal_mode = DELETE")
        self._database.close()
