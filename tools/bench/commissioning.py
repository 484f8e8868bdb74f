"""Times `browse` and `record --history` against the plain asyncua way, on the simulator in this process.

The server's work is in every figure, so the ratios understate the difference between the clients.
"""

import asyncio
import tempfile
import time
from collections.abc import Awaitable
from pathlib import Path

from asyncua import Node, ua

from bench.race import plant_like_rows
from lagwatch.runtime.config import OpcUaSettings
from lagwatch.runtime.opcua.connection import Connection, connect
from lagwatch.shared_format.clock import to_datetime
from lagwatch.tools.commissioning.browsing import list_tags
from lagwatch.tools.commissioning.server_history import history_rows
from lagwatch.tools.console import print_table
from lagwatch.tools.simulator.playback import Feed
from lagwatch.tools.simulator.server import simulate, simulator_identity

_HISTORY_TAGS = 20


async def browse(connection: Connection) -> int:
    return len(await list_tags(connection))


async def browse_node_by_node(folder: Node) -> int:
    """One request for each node's children, one for its attributes, and one for its unit."""
    names = ("Value", "DataType", "ValueRank", "Description", "AccessLevel")
    tags = await folder.get_children_descriptions()
    for tag in tags:
        node = Node(folder.session, tag.NodeId)
        await node.read_attributes([ua.AttributeIds[name] for name in names])
        for unit in await node.get_children():
            await unit.read_value()
    return len(tags)


async def compare(tags: int, rows: int, folder: Path) -> list[tuple[str, str, str, str]]:
    names = tuple(f"T{number}" for number in range(tags))
    feed = Feed(
        names, ("bar",) * tags, ("",) * tags, iter(plant_like_rows(rows + 9, tags)), 600.0, past=rows - 1
    )
    async with (
        simulate(feed, 0, simulator_identity(folder)) as url,
        connect(OpcUaSettings(url=url, security="none", timeout=120), folder) as connection,
    ):
        chosen, span = (await list_tags(connection))[:_HISTORY_TAGS], (10**6, time.time_ns() // 1000)

        async def history() -> int:
            return sum([block.size async for _, block in history_rows(connection, chosen, span, None)])

        async def raw_history() -> int:
            nodes = [connection.client.get_node(connection.resolve(tag.node)) for tag in chosen]
            return sum([len(await node.read_raw_history(*map(to_datetime, span))) for node in nodes])

        plant = await connection.client.nodes.objects.get_child("2:Plant")
        return [
            await _race("browse, tags", browse(connection), browse_node_by_node(plant)),
            await _race("history, values", history(), raw_history()),
        ]


async def _race(job: str, ours: Awaitable[int], plain: Awaitable[int]) -> tuple[str, str, str, str]:
    counts, seconds = [], []
    for contestant in (ours, plain):
        started = time.process_time()
        counts.append(await contestant)
        seconds.append(time.process_time() - started)
    assert counts[0] == counts[1], counts
    return (
        f"{job}: {counts[0]:,}",
        f"{seconds[0]:.2f}",
        f"{seconds[1]:.2f}",
        f"{seconds[1] / seconds[0]:.1f}x",
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        lines = [
            line for size in ((20, 20_000), (5000, 100)) for line in asyncio.run(compare(*size, Path(folder)))
        ]
    print_table(lines, ("job", "lagwatch, CPU s", "plain asyncua, CPU s", "ratio"))


if __name__ == "__main__":
    main()
