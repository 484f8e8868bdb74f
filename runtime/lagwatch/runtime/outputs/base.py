"""What an output is, and what the gateway gives it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from lagwatch.runtime.config import Config
from lagwatch.runtime.health import Health
from lagwatch.runtime.journal.event_log import LiveEventLog
from lagwatch.runtime.opcua.link import Link
from lagwatch.runtime.records import AlarmEvent, Result
from lagwatch.shared_format.model import Model


class Output(Protocol):
    """Each output has a thread and an event loop to itself, where all three methods are called.

    So one that is slow, blocked or failing holds up neither sampling nor another output.
    """

    async def start(self) -> None:
        """Called before the first sample. An InputError, JobError or OSError ends the gateway."""

    def publish(self, results: Sequence[Result], events: Sequence[AlarmEvent]) -> None:
        """All that is new since the last call, oldest first. Far behind, the oldest results are lost."""

    async def stop(self) -> None:
        """Called after the last `publish`, with a few seconds to finish."""


class MonitorView(Protocol):
    """A running monitor. Its model changes with the mode, and when the file is replaced."""

    @property
    def name(self) -> str: ...

    @property
    def period(self) -> float: ...

    @property
    def model(self) -> Model: ...

    @property
    def checksum(self) -> str: ...


@dataclass(frozen=True)
class Context:
    config: Config
    monitors: Mapping[str, MonitorView]
    health: Health
    events: LiveEventLog
    plc: Link
