"""The monitors of one sample period. They share a read, and a place in the journal."""

import logging

import numpy as np

from lagwatch.runtime.gateway.dispatch import Publish
from lagwatch.runtime.gateway.models import Fitted
from lagwatch.runtime.gateway.monitor import Monitor
from lagwatch.runtime.gateway.sampler import Sampler
from lagwatch.runtime.gateway.trouble import TroubleLog
from lagwatch.runtime.journal.layout import Checkpoint
from lagwatch.runtime.journal.segment import Segment
from lagwatch.runtime.journal.writer import JournalWriter
from lagwatch.runtime.opcua.link import Link
from lagwatch.runtime.reading import Reading
from lagwatch.runtime.records import AlarmEvent, Result

log = logging.getLogger(__name__)


class Group:
    def __init__(
        self, monitors: list[Monitor], link: Link, journal: JournalWriter, publish: Publish | None
    ) -> None:
        self.monitors, self._journal, self._publish = monitors, journal, publish
        self._period = monitors[0].period
        self._with_modes = [monitor for monitor in monitors if monitor.settings.mode]
        self._trouble = TroubleLog()
        self._segment: Segment | None = None
        self.sampler = Sampler(link, self._period, (), self.on_sample)
        self._arrange()

    def replace_model(self, monitor: Monitor, mode: int | None, fitted: Fitted) -> None:
        def replace() -> None:
            monitor.replace(mode, fitted)
            self._arrange()

        self.sampler.between_ticks(replace)

    def _arrange(self) -> None:
        """Decide what is read, and lay all monitors' rows end to end so that one gather fills them."""
        labels: dict[str, str] = {}
        for monitor in self.monitors:
            for label, node in monitor.labelled_nodes():
                labels.setdefault(node, f"{label} of {monitor.name}")
        self._nodes = tuple(labels)
        self._place_of = {node: place for place, node in enumerate(self._nodes)}
        # A dropped column is ignored, so it may as well take the first node's value.
        self._sources = np.zeros(sum(len(monitor.model.columns) for monitor in self.monitors), np.intp)
        self._rows = np.empty(len(self._sources))
        self._places, start = [], 0
        for monitor in self.monitors:
            span = slice(start, start := start + len(monitor.model.columns))
            self._places.append([self._place_of[node] for node in monitor.fitted.nodes])
            self._sources[span][list(monitor.model.used)] = self._places[-1]
            monitor.bind(self._rows[span], self._place_of)
        self._trouble.watch(labels)
        self.sampler.read_instead(self._nodes)
        self._segment = None

    def on_sample(self, time: int, reading: Reading, problem: str) -> None:
        values = reading.values
        if self._with_modes and sum(monitor.follow_mode(values) for monitor in self._with_modes):
            self._arrange()
        if not self._journal.accepts(self._segment):
            self._segment = self._begin_segment() if self._journal.has_room else None
        values.take(self._sources, out=self._rows, mode="clip")  # the default mode would copy twice
        explain = self._publish is not None
        results, events = [], []
        for monitor in self.monitors:
            result = monitor.score(time, values, problem, explain=explain)
            results.append(result)
            if result.alarm is not monitor.alarm:
                events.append(self._note_alarm(monitor, result))
        if self._segment:
            self._journal.add(self._segment, time, reading, results)
        if self._publish:
            self._publish(results, events)
        self._trouble.note(reading, problem, results)

    def _begin_segment(self) -> Segment:
        checkpoints = [
            Checkpoint.of(
                monitor.name,
                monitor.mode,
                monitor.checksum,
                monitor.model,
                places,
                monitor.fitted.scorer.state,
            )
            for monitor, places in zip(self.monitors, self._places, strict=True)
        ]
        models = {monitor.checksum: monitor.model for monitor in self.monitors}
        return Segment(self._period, self._nodes, checkpoints, models)

    def _note_alarm(self, monitor: Monitor, result: Result) -> AlarmEvent:
        monitor.alarm = result.alarm
        if result.alarm:
            blamed = ", ".join(f"{blame.tag} {blame.direction}" for blame in result.top_tags)
            log.warning("%s: alarm raised (%s)", monitor.name, blamed)
        else:
            log.info("%s: alarm cleared", monitor.name)
        return self._journal.add_event(result, monitor.checksum)
