"""What the gateway hands to its journal and its outputs."""

from typing import Literal

from msgspec import Struct

from lagwatch.runtime.diagnosis import Blame
from lagwatch.shared_format.results import STATUS_NAMES


class Result(Struct, frozen=True, gc=False):
    """One tick of one monitor."""

    monitor: str
    time: int  # when the tick was due: microseconds since 1970 UTC, by the gateway's clock
    code: int  # a Status
    t2: float  # NaN unless ok or degraded
    spe: float
    t2_limit: float
    spe_limit: float
    exceeds: bool
    alarm: bool
    top_tags: tuple[Blame, ...] = ()  # while over a limit or in alarm, if there are statistics
    missing: tuple[str, ...] = ()  # tags without a Good, finite value in a reply that did arrive
    reason: str = ""  # why the result is invalid
    withheld: bool = False  # the sample was not scored, as the run condition or the mode was unknown

    @property
    def status(self) -> str:
        return STATUS_NAMES[self.code]


class AlarmEvent(Struct, frozen=True, kw_only=True):
    id: int  # rises with each event and never repeats, even in a new journal; below 2**53
    monitor: str
    time: int
    kind: Literal["raised", "cleared"]
    status: str  # "suppressed" when the alarm cleared because the unit stopped
    t2: float
    spe: float
    t2_limit: float
    spe_limit: float
    top_tags: tuple[Blame, ...]
    model: str  # the checksum of the model in force
