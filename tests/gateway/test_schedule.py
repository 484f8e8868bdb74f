import asyncio
import time

import numpy as np

from lagwatch.runtime.gateway.schedule import ticks


def test_a_clock_step_changes_the_times_but_not_the_pace(monkeypatch):
    real, seen = time.time, []

    async def collect():
        async for tick in ticks(0.01, 9):
            seen.append(tick)
            if len(seen) in (3, 6):
                offset = 3600 if len(seen) == 3 else -3600
                monkeypatch.setattr(time, "time", lambda offset=offset: real() + offset)

    asyncio.run(collect())
    np.testing.assert_allclose(np.diff([tick.due for tick in seen]), 0.01, atol=1e-6)
    steps = np.diff([tick.time for tick in seen]) / 1e6
    np.testing.assert_allclose(steps, [0, 0, 3600, 0, 0, -7200, 0, 0], atol=0.5)
