"""Writes each monitor's present state. The heartbeat moves only when all of it has arrived."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from asyncua import ua

from lagwatch.runtime.opcua.connection import Connection
from lagwatch.runtime.opcua.failures import status_name
from lagwatch.runtime.outputs.base import Context
from lagwatch.runtime.outputs.health import Trouble
from lagwatch.runtime.outputs.latest import Latest, as_invalid
from lagwatch.runtime.outputs.settings import WritebackSettings
from lagwatch.runtime.outputs.writeback.targets import Target, find_targets, wanted_nodes, written_values
from lagwatch.runtime.records import AlarmEvent, Result
from lagwatch.shared_format import JobError

_NODES_PER_WRITE = 50  # encoding them takes the sampling thread's time
_LEAST_PAUSE_SECONDS = 0.1  # so that a flickering status cannot flood the PLC
_LOOK_AGAIN_SECONDS = 5.0
_STOP_SECONDS = 2.0
_LAST_BEAT = 100  # fits every integer type; even, so that a Boolean alternates across the wrap
_PROBLEMS_SHOWN = 5


class WritebackOutput:
    def __init__(self, settings: WritebackSettings, context: Context) -> None:
        wanted_nodes(context.config)
        self.trouble = Trouble("Write-back")
        self._settings, self._context = settings, context
        self._latest = Latest(context.monitors)
        self._states = dict.fromkeys(settings.monitors, (-1, False))
        self._connection: Connection | None = None
        self._targets: list[Target] = []
        self._unusable: list[str] = []
        self._look_again = 0.0
        self._write_limit = _NODES_PER_WRITE
        self._beat = 0
        self._stopping = False

    async def start(self) -> None:
        self._changed = asyncio.Event()
        self._task = asyncio.create_task(self._run())

    def publish(self, results: Sequence[Result], events: Sequence[AlarmEvent]) -> None:
        self._latest.update(results)
        for result in results:
            state = result.code, result.alarm
            if self._states.get(result.monitor, state) != state:
                self._states[result.monitor] = state
                self._changed.set()

    async def stop(self) -> None:
        """Leave the PLC knowing that nobody is watching."""
        self._stopping = True
        self._changed.set()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._task, _STOP_SECONDS)

    async def _run(self) -> None:
        while True:
            is_last_round = self._stopping
            self._changed.clear()
            await self._round()
            if is_last_round:
                return
            pause = min(self._settings.interval, _LEAST_PAUSE_SECONDS)
            await asyncio.sleep(pause)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), self._settings.interval - pause)

    async def _round(self) -> None:
        if self._context.health.connection_problem:
            return  # which the gateway reports
        try:
            problems = await self._context.plc.call(self._write_all)
        except JobError as error:
            problems = [str(error)]
        more = [f"{len(problems) - _PROBLEMS_SHOWN} more"] if len(problems) > _PROBLEMS_SHOWN else []
        self.trouble.report("; ".join(problems[:_PROBLEMS_SHOWN] + more))

    async def _write_all(self, connection: Connection) -> list[str]:
        """Runs on the gateway's session. Gives what went wrong."""
        now = time.monotonic()
        if connection is not self._connection or (self.trouble.problem and now > self._look_again):
            self._targets, self._unusable = await find_targets(connection, self._context.config)
            self._connection, self._look_again = connection, now + _LOOK_AGAIN_SECONDS
        # The next sample would tell too, but that may be minutes away.
        await connection.prove_namespaces()
        values = {name: written_values(self._present(name)) for name in self._settings.monitors}
        writes = [
            (target, values[monitor][key])
            for target in self._targets
            if (monitor := target.wanted.monitor) and (key := target.wanted.key) in values[monitor]
        ]
        problems = self._unusable + await self._write(connection, writes)
        if problems or self._stopping or not all(map(self._is_live, self._settings.monitors)):
            return problems
        heartbeat, beat = self._targets[0], self._beat % _LAST_BEAT + 1
        value = beat % 2 if heartbeat.type == ua.VariantType.Boolean else beat
        if not (problems := await self._write(connection, [(heartbeat, value)])):
            self._beat = beat
        return problems

    def _present(self, name: str) -> Result | None:
        result = self._latest.current(name)
        return as_invalid(result, "the gateway has stopped") if result and self._stopping else result

    def _is_live(self, name: str) -> bool:
        return self._latest.current(name) is not None and not self._latest.is_stale(name)

    async def _write(self, connection: Connection, writes: list[tuple[Target, Any]]) -> list[str]:
        statuses: list[ua.StatusCode] = []
        with connection.explained():
            while chunk := writes[len(statuses) : len(statuses) + self._write_limit]:
                request = ua.WriteParameters([target.write_value(value) for target, value in chunk])
                try:
                    statuses += await connection.client.uaclient.write(request)
                except ua.UaStatusCodeError as error:
                    if error.code != ua.StatusCodes.BadTooManyOperations or len(chunk) == 1:
                        raise
                    self._write_limit = len(chunk) // 2
        return [
            f"the server refused {target.wanted} ({status_name(status.value)})"
            for (target, _), status in zip(writes, statuses, strict=True)
            if not status.is_good()
        ]
