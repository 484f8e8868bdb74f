"""Each monitor's newest result, for as long as it can be believed."""

import math
import time
from collections.abc import Mapping, Sequence

from lagwatch.runtime.outputs.base import MonitorView
from lagwatch.runtime.records import Result
from lagwatch.shared_format.results import Status

_GRACE_SECONDS = 3.0


def shelf_life(period: float) -> float:
    """Seconds after which a result should long have been followed by another."""
    return 1.5 * period + _GRACE_SECONDS


def as_invalid(result: Result, reason: str) -> Result:
    """The alarm stands: missing data never clears one."""
    return Result(
        monitor=result.monitor,
        time=result.time,
        code=Status.INVALID.value,
        t2=math.nan,
        spe=math.nan,
        t2_limit=result.t2_limit,
        spe_limit=result.spe_limit,
        exceeds=False,
        alarm=result.alarm,
        reason=reason,
    )


class Latest:
    """One thread updates it; any may read."""

    def __init__(self, monitors: Mapping[str, MonitorView]) -> None:
        self._monitors = monitors
        self._newest: dict[str, tuple[Result, float]] = {}
        self._created = time.monotonic()

    def update(self, results: Sequence[Result]) -> None:
        newest, now = self._newest, time.monotonic()
        for result in results:
            newest[result.monitor] = result, now

    def is_stale(self, name: str) -> bool:
        _, arrived = self._newest.get(name, (None, self._created))
        return time.monotonic() - arrived > shelf_life(self._monitors[name].period)

    def current(self, name: str) -> Result | None:
        """None before the first result. A stale one comes back as invalid."""
        if name not in self._newest:
            return None
        stale = self.is_stale(name)
        result, _ = self._newest[name]
        return as_invalid(result, "the gateway has stopped giving results") if stale else result
