"""The simulator's OPC UA server: on loopback, read-only, with both secure and plain endpoints."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from lagwatch.runtime.certificates import Identity, own_identity
from lagwatch.runtime.outputs.server.endpoint import OPEN, SECURE, listen, make_server
from lagwatch.runtime.outputs.settings import LOOPBACK
from lagwatch.tools.simulator.address_space import PlantNodes
from lagwatch.tools.simulator.playback import Feed, Playback

_FASTEST_NOTICE = 0.1  # seconds


def simulator_identity(state_dir: Path) -> Identity:
    """Kept on disk, so that a client's trust outlasts a restart."""
    return own_identity(state_dir, "simulator", [LOOPBACK, "localhost"])


@asynccontextmanager
async def simulate(feed: Feed, port: int, identity: Identity) -> AsyncIterator[str]:
    """Serves while the block runs, and gives the URL."""
    server = await make_server("lagwatch simulator", identity, SECURE + OPEN, admit=lambda _: True)
    playback = Playback(feed)
    nodes = PlantNodes(server, playback)
    await nodes.build()
    playback.start()
    url = await listen(server, LOOPBACK, port)
    notices = asyncio.create_task(_notify(nodes, max(feed.interval, _FASTEST_NOTICE)))
    try:
        yield url
    finally:
        notices.cancel()
        await server.stop()


async def _notify(nodes: PlantNodes, every: float) -> None:
    while True:
        await nodes.notify()
        await asyncio.sleep(min(every, 1.0))
