"""The alarm events of a running gateway: those in the journal, and those still on their way there."""

import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from lagwatch.runtime.journal.reader import Journal
from lagwatch.runtime.records import AlarmEvent, Result
from lagwatch.shared_format.paths import is_present

_MAX_UNWRITTEN = 10_000


class LiveEventLog:
    """Any thread may ask it."""

    def __init__(self, path: Path, last_id: int) -> None:
        self._path, self._last_id = path, last_id
        self.unwritten: deque[AlarmEvent] = deque(maxlen=_MAX_UNWRITTEN)

    def add(self, result: Result, checksum: str) -> AlarmEvent:
        # From the clock, so that ids keep rising when the journal was deleted or the disk was full.
        self._last_id = max(self._last_id + 1, time.time_ns() // 1000)
        event = AlarmEvent(
            id=self._last_id,
            monitor=result.monitor,
            time=result.time,
            kind="raised" if result.alarm else "cleared",
            status=result.status,
            t2=result.t2,
            spe=result.spe,
            t2_limit=result.t2_limit,
            spe_limit=result.spe_limit,
            top_tags=result.top_tags,
            model=checksum,
        )
        self.unwritten.append(event)
        return event

    def mark_written(self, last_id: int) -> None:
        while self.unwritten and self.unwritten[0].id <= last_id:
            self.unwritten.popleft()

    def after(self, event_id: int, limit: int = 1000) -> list[AlarmEvent]:
        """Oldest first."""
        events = self._with_unwritten(lambda journal: journal.events_after(event_id, limit))
        return [event for event in events if event.id > event_id][:limit]

    def latest(self, limit: int, monitor: str | None = None) -> list[AlarmEvent]:
        """Newest first."""
        events = self._with_unwritten(lambda journal: journal.latest_events(limit, monitor))
        return [event for event in reversed(events) if monitor in (None, event.monitor)][:limit]

    def _with_unwritten(self, query: Callable[[Journal], list[AlarmEvent]]) -> list[AlarmEvent]:
        # Memory first: an event that moves to the disk in between is then seen twice, not missed.
        events = list(self.unwritten)
        if _has_content(self._path):
            with Journal(self._path) as journal:
                events += query(journal)
        return sorted({event.id: event for event in events}.values(), key=lambda event: event.id)


def _has_content(path: Path) -> bool:
    """A full disk leaves an empty file."""
    return is_present(path) and path.is_file() and path.stat().st_size > 0
