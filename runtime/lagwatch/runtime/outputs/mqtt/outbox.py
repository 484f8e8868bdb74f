"""Store and forward: the journal is the store, and a file says how far the broker has confirmed it."""

import logging
from contextlib import suppress
from pathlib import Path

from lagwatch.runtime.journal.event_log import LiveEventLog
from lagwatch.runtime.outputs.health import Trouble
from lagwatch.runtime.records import AlarmEvent
from lagwatch.shared_format import InputError
from lagwatch.shared_format.atomic import atomic_write

log = logging.getLogger(__name__)

_BATCH = 100


class Outbox:
    def __init__(self, events: LiveEventLog, path: Path) -> None:
        self._events, self._path = events, path
        self._saved: int | None = None
        self._trouble = Trouble(str(path))
        newest = 0
        with suppress(InputError):  # a journal that cannot be read must not keep the gateway from starting
            newest = max((event.id for event in events.latest(1)), default=0)
        try:
            # A mark beyond the journal's end would hide new events.
            self._confirmed = min(int(path.read_bytes()), newest)
        except FileNotFoundError:
            self._confirmed = newest  # MQTT is new here: old alarms are not news
        except ValueError:
            log.warning("%s is damaged: sending all of the journal's alarm events again", path)
            self._confirmed = 0
        self.save()

    def waiting(self) -> list[AlarmEvent]:
        return self._events.after(self._confirmed, _BATCH)

    def confirm(self, event: AlarmEvent) -> None:
        self._confirmed = event.id

    def save(self) -> None:
        if self._confirmed == self._saved:
            return
        try:
            with atomic_write(self._path) as stream:
                stream.write(b"%d\n" % self._confirmed)
        except OSError as error:
            self._trouble.report(f"{error.strerror}; after a restart some alarm events may be sent again")
        else:
            self._saved = self._confirmed
            self._trouble.report("")
