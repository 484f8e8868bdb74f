"""Watching a set of nodes for a short while, as `check` does."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from asyncua import ua

from lagwatch.runtime.gateway.schedule import ticks
from lagwatch.runtime.opcua.batch import BatchReader
from lagwatch.runtime.opcua.connection import Connection
from lagwatch.runtime.reading import FIRST_NOT_GOOD, Reading, Statuses
from lagwatch.shared_format import InputError
from lagwatch.shared_format.arrays import Floats
from lagwatch.shared_format.progress import OnProgress
from lagwatch.shared_format.readings import is_reading, only_readings

_USUAL_SECONDS = 20.0
_USUAL_SAMPLES = 100
_LEAST_SECONDS = 2.0
_SLOWEST_POLL = 0.5  # seconds
_MOST_CELLS = 2**25


@dataclass(frozen=True)
class Watch:
    nodes: Sequence[str]
    period: float
    polls_per_sample: int
    polls: list[Reading | None]  # None where the read before was not back in time
    read_seconds: list[float]

    def table(self, nodes: Sequence[str]) -> Floats:
        """A row for each poll; NaN is missing."""
        blank = np.full(len(self.nodes), np.nan)
        values = np.array([blank if poll is None else poll.values for poll in self.polls])[
            :, self._places(nodes)
        ]
        return only_readings(values)

    def statuses(self, nodes: Sequence[str]) -> Statuses:
        """A row for each poll that was made. A Good value that is no usable number counts as out of range."""
        places = self._places(nodes)
        raw = np.array([poll.raw[places] for poll in self.polls if poll])
        codes = np.array([poll.all_statuses[places] for poll in self.polls if poll])
        codes[(codes < FIRST_NOT_GOOD) & ~is_reading(raw)] = ua.StatusCodes.BadOutOfRange
        return codes

    def _places(self, nodes: Sequence[str]) -> list[int]:
        place_of = {node: place for place, node in enumerate(self.nodes)}
        return [place_of[node] for node in nodes]


async def watch_nodes(
    connection: Connection,
    nodes: Sequence[str],
    period: float,
    seconds: float | None,
    progress: OnProgress,
) -> Watch:
    """A long period is split into several polls, so that even a short watch shows how the values move."""
    if seconds is None:
        seconds = min(max(_USUAL_SAMPLES * period, _LEAST_SECONDS), _USUAL_SECONDS)
    polls_per_sample = math.ceil(period / _SLOWEST_POLL) if period > 2 * _SLOWEST_POLL else 1
    interval = period / polls_per_sample
    count = int(seconds / interval + 1e-9) + 1
    if count * len(nodes) > _MOST_CELLS:
        most = _MOST_CELLS / len(nodes) * interval
        raise InputError(f"--watch is too long for this many tags; give at most {most:.0f}s")
    reader = BatchReader(connection, [connection.resolve(node) for node in nodes])
    await reader.read()  # the first read learns the reply's layout, and is slower than the rest
    watch = Watch(nodes, period, polls_per_sample, [], [])
    async for tick in ticks(interval, count):
        if tick.overrun and watch.polls:
            watch.polls.append(None)
            continue
        started = time.monotonic()
        watch.polls.append(await reader.read())
        watch.read_seconds.append(time.monotonic() - started)
        progress("watching live values", len(watch.polls) / count)
    return watch
