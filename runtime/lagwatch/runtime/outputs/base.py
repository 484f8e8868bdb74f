"""What an output is, and what the gateway gives it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from lagwatch.runtime.config import Config
from lagwatch.runtime.opcua.connection import Connection
from lagwatch.runtime.records import AlarmEvent, Result
from lagwatch.shared_format.model import Model

T = TypeVar("T")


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


class EventLog(Protocol):
    """The journal's alarm events, with those that are not on disk yet. Any thread may ask."""

    def after(self, event_id: int, limit: int = 1000) -> list[AlarmEvent]:
        """Oldest first."""

    def latest(self, limit: int, monitor: str | None = None) -> list[AlarmEvent]:
        """Newest first."""


class Plc(Protocol):
    async def call(self, job: Callable[[Connection], Awaitable[T]]) -> T:
        """Await this on any loop: the job runs on the gateway's own session. JobError if that fails."""


@dataclass
class Health:
    """The gateway keeps this current; outputs only read it."""

    connection_problem: str = "not connected yet"  # empty while connected
    journal_problem: str = ""
    model_problem: str = ""  # why a new model file was refused
    connections: int = 0  # sessions opened
    ticks: int = 0
    missed_ticks: int = 0  # ticks without a reply in time
    dropped_results: int = 0  # lost to outputs that fell behind
    read_seconds: float = 0.0  # the latest read
    lateness_seconds: float = 0.0  # of the latest tick


@dataclass(frozen=True)
class Context:
    config: Config
    monitors: Mapping[str, MonitorView]
    health: Health
    events: EventLog
    plc: Plc
