"""Reads a set of nodes once a period. Every tick ends in exactly one sample, in order, come what may."""

import asyncio
from collections.abc import Callable, Sequence

import numpy as np
from asyncua import ua

from lagwatch.runtime.gateway.schedule import Tick, ticks
from lagwatch.runtime.opcua.batch import BatchReader
from lagwatch.runtime.opcua.connection import Connection
from lagwatch.runtime.opcua.link import Link
from lagwatch.runtime.reading import Reading
from lagwatch.shared_format.errors import JobError

# Takes the tick's time, the reading, and why the reading is empty if it is.
type OnSample = Callable[[int, Reading, str], None]

_SLOW_SERVER = "the server did not answer within the sample period"
_OVERRUN = "the gateway was too busy to take the sample in time"
LATENESS_PROBLEMS = (_SLOW_SERVER, _OVERRUN)


class Sampler:
    """A sample counts if it is asked for in the first half of its period and arrives before the next tick."""

    def __init__(self, link: Link, period: float, nodes: Sequence[str], on_sample: OnSample) -> None:
        self._link, self._health, self._period, self._on_sample = link, link.health, period, on_sample
        self._nodes = nodes
        self._reader: BatchReader | None = None
        self._waiting: Tick | None = None  # the tick whose reply is still worth having
        self._in_flight = False
        self._deferred: list[Callable[[], None]] = []

    def between_ticks(self, change: Callable[[], None]) -> None:
        """Make the change now, or as soon as the sample under way has been handed over."""
        if self._waiting:
            self._deferred.append(change)
        else:
            change()

    def read_instead(self, nodes: Sequence[str]) -> None:
        """Only between ticks."""
        if nodes != self._nodes:
            self._nodes, self._reader = nodes, None

    async def run(self, count: int | None = None) -> None:
        """For `count` ticks, or until cancelled."""
        if connection := self._link.connection:
            self._prepare(connection)
        async with asyncio.TaskGroup() as reads:
            async for tick in ticks(self._period, count):
                self._health.lateness_seconds = tick.lateness
                if self._waiting:
                    self._miss(self._waiting, _OVERRUN if tick.overrun else _SLOW_SERVER)
                if (connection := self._link.connection) is None:
                    self._miss(tick, self._health.connection_problem, ua.StatusCodes.BadNotConnected)
                elif tick.overrun or self._in_flight:
                    self._miss(tick, _OVERRUN if tick.overrun else _SLOW_SERVER)
                else:
                    self._waiting, self._in_flight = tick, True
                    reads.create_task(self._read(connection, tick))

    def _prepare(self, connection: Connection) -> BatchReader:
        if self._reader is None or self._reader.connection is not connection:
            self._reader = self._link.reader(connection, self._nodes)
        return self._reader

    async def _read(self, connection: Connection, tick: Tick) -> None:
        try:
            reading = await self._prepare(connection).read()
        except JobError as error:
            connection.give_up(error)
            if self._waiting is tick:
                self._miss(tick, str(error), ua.StatusCodes.BadCommunicationError)
            return
        finally:
            self._in_flight = False
        age = asyncio.get_running_loop().time() - tick.due
        self._health.read_seconds = age - tick.lateness
        if self._waiting is tick and age < self._period:
            self._hand_over(tick, reading, "")
        elif self._waiting is tick:
            self._miss(tick, _SLOW_SERVER)

    def _miss(self, tick: Tick, problem: str, status: int = ua.StatusCodes.BadTimeout) -> None:
        self._health.missed_ticks += 1
        count = len(self._nodes)
        self._hand_over(tick, Reading(np.full(count, np.nan), np.full(count, status, np.uint32)), problem)

    def _hand_over(self, tick: Tick, reading: Reading, problem: str) -> None:
        self._waiting = None
        self._health.ticks += 1
        self._on_sample(tick.time, reading, problem)
        while self._deferred:
            self._deferred.pop(0)()
