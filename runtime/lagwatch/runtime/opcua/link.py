"""Keeps a session open for as long as the gateway runs, with a fresh client after each failure."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Self

from lagwatch.runtime.config import OpcUaSettings
from lagwatch.runtime.health import Health
from lagwatch.runtime.opcua.batch import BatchReader
from lagwatch.runtime.opcua.connection import Connection, open_session
from lagwatch.runtime.opcua.failures import LoginRefused
from lagwatch.runtime.opcua.pins import Pins
from lagwatch.runtime.opcua.security import Credentials
from lagwatch.shared_format.errors import JobError

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1.0
_LOGIN_RETRY_SECONDS = 30.0


class Link:
    """Entering it waits for the first attempt, but does not need that to succeed."""

    def __init__(self, settings: OpcUaSettings, state_dir: Path, health: Health | None = None) -> None:
        self.health = health or Health()
        self.connection: Connection | None = None
        self._settings = settings
        self._credentials = Credentials.load(settings, state_dir)
        self._pins = Pins(state_dir, settings.url)
        self._loop = asyncio.get_running_loop()
        self._tried = asyncio.Event()

    async def __aenter__(self) -> Self:
        self._task = asyncio.create_task(self._stay_connected())
        try:
            await self._tried.wait()
        except asyncio.CancelledError:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    def reader(self, connection: Connection, nodes: Sequence[str]) -> BatchReader:
        reader = BatchReader(connection, [connection.resolve(node) for node in nodes])
        self._pins.save()
        return reader

    async def call[T](self, job: Callable[[Connection], Awaitable[T]]) -> T:
        """From any event loop: run the job on the session's own."""

        async def run() -> T:
            if (connection := self.connection) is None:
                raise JobError(self.health.connection_problem)
            try:
                with connection.explained():
                    return await job(connection)
            finally:
                self._pins.save()

        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(run(), self._loop))

    async def _stay_connected(self) -> None:
        while True:
            started, pause = self._loop.time(), _RETRY_SECONDS
            try:
                async with open_session(self._credentials) as connection:
                    await self._use(connection)
            except JobError as error:
                self._report(str(error))
                if isinstance(error, LoginRefused):
                    pause = _LOGIN_RETRY_SECONDS
            await asyncio.sleep(started + pause - self._loop.time())

    async def _use(self, connection: Connection) -> None:
        connection.pins = self._pins
        self.connection = connection
        self.health.connections += 1
        self._report("")
        try:
            problem = await connection.lost
        finally:
            self.connection = None
        self._report(str(problem))

    def _report(self, problem: str) -> None:
        if not problem:
            log.info("Connected to %s", self._settings.url)
        elif problem != self.health.connection_problem:
            log.warning("%s. Trying again until it works", problem)
        self.health.connection_problem = problem
        self._tried.set()
