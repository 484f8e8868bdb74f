"""Reads a journal, also while a gateway is writing it."""

import math
import os
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Self

import numpy as np

from lagwatch.runtime.journal.events import event_from_row
from lagwatch.runtime.journal.layout import RESULT, TIME, Block, Checkpoint, check_format
from lagwatch.runtime.journal.stretch import Stretch, to_stretches
from lagwatch.runtime.records import AlarmEvent, Result
from lagwatch.shared_format import InputError, Model, ModelError
from lagwatch.shared_format.model_file import from_bytes
from lagwatch.shared_format.names import near_matches
from lagwatch.shared_format.progress import OnProgress, no_progress

_CHECKPOINTS = f"SELECT {', '.join(Checkpoint._fields)} FROM checkpoints WHERE segment = ? ORDER BY slot"
# The casts make a cell that was edited to another type fail its CRC, like any other change.
_BLOBS = ", ".join(f"CAST({name} AS BLOB)" for name in Block._fields)


class Journal:
    """A context manager, inside which an error of the database becomes an InputError."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)

    def __enter__(self) -> Self:
        try:
            self._database = sqlite3.connect(f"{self.path.absolute().as_uri()}?mode=ro", uri=True)
        except sqlite3.Error as error:
            raise self._unreadable(error) from None
        self._run = self._database.execute
        try:
            check_format(self._database, self.path)
        except BaseException as error:
            self.__exit__(type(error), error)
            raise
        return self

    def __exit__(self, _kind: object, error: BaseException | None, *_: object) -> None:
        self._database.close()
        if isinstance(error, sqlite3.Error):
            raise self._unreadable(error) from None

    def _unreadable(self, error: sqlite3.Error) -> InputError:
        return InputError(f"{self.path}: cannot read the journal: {error}")

    def models_in_force(self, monitor: str | None = None) -> list[tuple[str, int | None, str]]:
        """Each (monitor, mode, checksum) that has samples, the most recent last."""
        query = (
            "SELECT monitor, mode, model FROM checkpoints GROUP BY 1, 2, 3 ORDER BY max(segment), min(slot)"
        )
        found = self._run(query).fetchall()
        if not found:
            raise InputError(f"{self.path}: the journal has no samples yet")
        names = {name for name, _, _ in found}
        if monitor is not None and monitor not in names:
            hint = near_matches(monitor, names) or f"; it has {', '.join(sorted(names))}"
            raise InputError(f"{self.path}: the journal has no monitor {monitor}{hint}")
        return [use for use in found if monitor in (None, use[0])]

    def model(self, checksum: str) -> Model:
        row = self._run("SELECT CAST(content AS BLOB) FROM models WHERE checksum = ?", (checksum,)).fetchone()
        try:
            if row is None or row[0][-32:].hex() != checksum:
                raise ModelError("it is missing")
            return from_bytes(row[0])
        except ModelError as error:
            raise InputError(f"{self.path}: the journal's copy of model {checksum[:12]}: {error}") from None

    def stretches(
        self,
        wanted: Callable[[Checkpoint], bool] = lambda _: True,
        progress: OnProgress = no_progress,
    ) -> Iterator[Stretch]:
        """In the order written. Each segment is a short transaction, so the gateway can go on trimming."""
        segments = self._run("SELECT id FROM segments ORDER BY id").fetchall()
        for done, (segment,) in enumerate(segments):
            progress("reading the journal", done / len(segments))
            with self._database:
                self._run("BEGIN")
                checkpoints = self._checkpoints(segment)
                if not any(map(wanted, checkpoints)):
                    continue
                period, nodes = self._run(
                    "SELECT period, nodes FROM segments WHERE id = ?", (segment,)
                ).fetchone()
                query = f"SELECT crc, {_BLOBS} FROM blocks WHERE segment = ? ORDER BY id"
                blocks = [(crc, Block(*blobs)) for crc, *blobs in self._run(query, (segment,))]
            try:
                yield from to_stretches(period, nodes, checkpoints, blocks, wanted)
            except (ValueError, TypeError, IndexError) as error:
                raise InputError(f"{self.path}: segment {segment} is damaged: {error}") from None

    def _checkpoints(self, segment: int) -> list[Checkpoint]:
        return [Checkpoint(*row) for row in self._run(_CHECKPOINTS, (segment,))]

    def recent_results(self, count: int) -> Iterator[Result]:
        """The last `count` or a few more of each monitor, oldest first, without top tags or reasons."""
        for segment, first_blocks in reversed(self._recent_blocks(count)):
            checkpoints = self._checkpoints(segment)
            query = "SELECT id, times, results FROM blocks WHERE segment = ? AND id >= ? ORDER BY id"
            for block, times, results in self._run(query, (segment, min(first_blocks.values()))):
                if len(results) * TIME.itemsize != len(times) * len(checkpoints) * RESULT.itemsize:
                    raise InputError(f"{self.path}: segment {segment} is damaged")
                cells = product(np.frombuffer(times, TIME).tolist(), checkpoints)
                for (time, each), row in zip(cells, np.frombuffer(results, RESULT).tolist(), strict=True):
                    if block >= first_blocks.get(each.monitor, math.inf):
                        t2, spe, code, exceeds, alarm, _ = row
                        limits = each.t2_limit, each.spe_limit
                        yield Result(each.monitor, time, code, t2, spe, *limits, bool(exceeds), bool(alarm))

    def _recent_blocks(self, count: int) -> list[tuple[int, dict[str, int]]]:
        """Segments, newest first, with the first block that each monitor needs of them."""
        ticks: Counter[str] = Counter()
        plan = []
        for (segment,) in self._run("SELECT id FROM segments ORDER BY id DESC").fetchall():
            names = [
                name for (name,) in self._run("SELECT monitor FROM checkpoints WHERE segment = ?", (segment,))
            ]
            first_blocks: dict[str, int] = {}
            query = "SELECT id, length(times) FROM blocks WHERE segment = ? ORDER BY id DESC"
            for block, size in self._run(query, (segment,)):
                if not (names := [name for name in names if ticks[name] < count]):
                    break
                first_blocks |= dict.fromkeys(names, block)
                ticks.update(dict.fromkeys(names, size // TIME.itemsize))
            if first_blocks:
                plan.append((segment, first_blocks))
        return plan

    def events_after(self, event_id: int, limit: int = 1000) -> list[AlarmEvent]:
        return self._events("WHERE id > ? ORDER BY id LIMIT ?", event_id, limit)

    def latest_events(self, limit: int, monitor: str | None = None) -> list[AlarmEvent]:
        """Newest first."""
        if monitor is None:
            return self._events("ORDER BY id DESC LIMIT ?", limit)
        return self._events("WHERE monitor = ? ORDER BY id DESC LIMIT ?", monitor, limit)

    def latest_event_of_each(self) -> list[AlarmEvent]:
        return self._events("WHERE id IN (SELECT max(id) FROM events GROUP BY monitor)")

    def _events(self, clause: str, *values: object) -> list[AlarmEvent]:
        return [event_from_row(row) for row in self._run(f"SELECT * FROM events {clause}", values)]
