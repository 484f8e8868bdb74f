"""A drift-free tick on the monotonic clock."""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator
from typing import NamedTuple

from lagwatch.shared_format.clock import to_microseconds

# A smaller difference between the wall clock and the monotonic one is the time that it took to read them.
_CLOCK_STEP_SECONDS = 0.25


class Tick(NamedTuple):
    time: int  # when it was due: microseconds since 1970 UTC
    due: float  # the same by the event loop's clock
    lateness: float  # seconds
    overrun: bool  # too late for a sample: one taken now would bend the lag window


async def ticks(period: float, limit: int | None = None) -> AsyncIterator[Tick]:
    """Every tick, however late. A step of the wall clock changes the times given, never the pace."""
    loop = asyncio.get_running_loop()
    origin = loop.time()
    wall_origin = round(time.time(), 3)
    for count in itertools.islice(itertools.count(), limit):
        due = origin + count * period
        await asyncio.sleep(due - loop.time())
        wall, now = time.time(), loop.time()
        step = wall - wall_origin - (now - origin)
        # The second look tells a step from a pause between the two readings.
        if abs(step) > _CLOCK_STEP_SECONDS and time.time() - wall < _CLOCK_STEP_SECONDS / 10:
            wall_origin = round(wall_origin + step, 3)
        stamp = to_microseconds(wall_origin) + to_microseconds(count * period)
        yield Tick(stamp, due, now - due, now - due > period / 2)
