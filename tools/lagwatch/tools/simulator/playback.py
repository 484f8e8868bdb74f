"""Rows played against the clock, from the simulated plant or from a file, and the record of those played."""

import logging
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np

from lagwatch.shared_format.arrays import Floats
from lagwatch.tools.simulator.blocks import SCAN
from lagwatch.tools.simulator.faults import FAULTS
from lagwatch.tools.simulator.plant import INSTRUMENTS, SCANS_PER_SAMPLE, TAGS, UNITS, Plant
from lagwatch.trainer.history.table import History

log = logging.getLogger(__name__)

PLANT_PAST_ROWS = 2 * 3600
_ARCHIVE_ROWS = 24 * 3600
_ARCHIVE_CELLS = 2**23


@dataclass(frozen=True)
class Feed:
    tags: tuple[str, ...]
    units: tuple[str, ...]
    descriptions: tuple[str, ...]
    rows: Iterator[Floats]  # endless; NaN is served as bad quality
    interval: float  # seconds between rows
    archive_every: int = 1  # the server's history keeps one row in this many
    past: int = 0  # rows that count as played before the start


def plant_feed(
    plant: Plant, speed: float = 1.0, past: int = 0, fault: str | None = None, after: float = 0.0
) -> Feed:
    """`past` counts rows of history, and `after` the seconds from the start to the fault."""
    past_scans = past * SCANS_PER_SAMPLE

    def scans() -> Iterator[Floats]:
        if fault is not None:
            for _ in range(past_scans + round(after * speed / SCAN)):
                yield plant.advance(1)
            plant.inject(fault)
            log.info("Fault: %s.", FAULTS[fault].description)
        while True:
            yield plant.advance(1)

    descriptions = tuple(instrument.description for instrument in INSTRUMENTS.values())
    return Feed(TAGS, UNITS, descriptions, scans(), SCAN / speed, SCANS_PER_SAMPLE, past_scans)


def file_feed(history: History, interval: float, loop: bool = False) -> Feed:
    def rows() -> Iterator[Floats]:
        while True:
            for _, block in history.blocks():
                yield from block
            if not loop:
                break
        # A last row that stayed Good would look like a healthy plant.
        log.info("The data has ended: every tag now has bad quality. --loop would play it again.")
        while True:
            yield np.full(len(history.tags), np.nan)

    return Feed(history.tags, history.units, ("",) * len(history.tags), rows(), interval)


class Playback:
    """Holds the row that is due. It is worked out on demand, so a busy machine never shows a stale one."""

    def __init__(self, feed: Feed) -> None:
        self.feed = feed
        kept = min(_ARCHIVE_ROWS, _ARCHIVE_CELLS // len(feed.tags))
        self.archive: deque[tuple[datetime, Floats]] = deque(maxlen=kept)
        self._number = -feed.past - 1

    def start(self) -> None:
        self._started, self._started_at = time.monotonic(), datetime.now(UTC)
        self.catch_up()

    def catch_up(self) -> None:
        due = int((time.monotonic() - self._started) / self.feed.interval)
        while self._number < due:
            self._number += 1
            self.row = next(self.feed.rows)
            self.time = self._started_at + timedelta(seconds=self._number * self.feed.interval)
            if self._number % self.feed.archive_every == 0:
                self.archive.append((self.time, self.row))
