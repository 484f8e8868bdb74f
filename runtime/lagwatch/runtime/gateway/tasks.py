"""Running jobs side by side."""

import asyncio
from collections.abc import Awaitable


async def first_to_end(*jobs: Awaitable[object]) -> None:
    """Cancel the rest when one job ends. A job that fails must end the gateway, never go unnoticed."""
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        task.result()
