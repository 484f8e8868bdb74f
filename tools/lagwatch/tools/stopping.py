"""Running a job that the user ends with Ctrl-C, which is then no failure."""

import asyncio
import signal
from collections.abc import Coroutine
from contextlib import suppress


def run_until_stopped(job: Coroutine[None, None, None]) -> bool:
    """True if the job ran to its end. SIGINT and SIGTERM cancel it, so that it can tidy up."""

    async def supervise() -> bool:
        task = asyncio.create_task(job)
        for number in (signal.SIGINT, signal.SIGTERM):
            with suppress(NotImplementedError):  # Windows: there, Ctrl-C arrives as KeyboardInterrupt
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        try:
            await task
        except asyncio.CancelledError:
            return False
        return True

    return asyncio.run(supervise())
