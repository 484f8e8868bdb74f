"""Times `browse` and `record --history` against the plain asyncua way, on the simulator.

That runs on a thread of this process, so the client's CPU time and the server's can be told apart.
"""

import asyncio
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import numpy as np
from asyncua import Node, ua

from bench.race import plant_like_rows
from lagwatch.runtime.config import OpcUaSettings
from lagwatch.runtime.opcua.connection import Connection, connect
from lagwatch.shared_format.clock import to_datetime
from lagwatch.tools.commissioning.browsing import list_tags
from lagwatch.tools.commissioning.server_history import history_rows
from lagwatch.tools.console import print_table
from lagwatch.tools.simulator.playback import Feed
from tests.support.simulator import simulator

_HISTORY_TAGS = 20
_ROUNDS = 3

type Job = Callable[[], Awaitable[int]]  # gives how many things it fetched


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


def feed(tags: int, rows: int) -> Feed:
    names = tuple(f"T{number}" for number in range(tags))
    return Feed(
        names, ("bar",) * tags, ("",) * tags, iter(plant_like_rows(rows + 9, tags)), 600.0, past=rows - 1
    )


async def compare(url: str, folder: Path) -> list[list[str]]:
    async with connect(OpcUaSettings(url=url, security="none", timeout=120), folder) as connection:
        chosen, span = (await list_tags(connection))[:_HISTORY_TAGS], (10**6, time.time_ns() // 1000)

        async def history() -> int:
            return sum([block.size async for _, block in history_rows(connection, chosen, span, None)])

        async def raw_history() -> int:
            start, end = map(to_datetime, span)
            nodes = filter(None, (connection.resolve(tag.node) for tag in chosen))
            reads = (connection.client.get_node(node).read_raw_history(start, end) for node in nodes)
            return sum([len(await read) for read in reads])

        plant = await connection.client.nodes.objects.get_child_from_string("2:Plant")
        return [
            await _race("browse, tags", lambda: browse(connection), lambda: browse_node_by_node(plant)),
            await _race("history, values", history, raw_history),
        ]


async def _race(name: str, ours: Job, plain: Job) -> list[str]:
    """They take turns, and each counts with its best round."""
    counts, seconds = set(), np.empty((_ROUNDS, 2, 2))
    for turns in seconds:
        for spent, job in zip(turns, (ours, plain), strict=True):
            client, both = time.thread_time(), time.process_time()
            counts.add(await job())
            spent[:] = time.thread_time() - client, time.process_time() - both
    (count,) = counts
    best, peer = seconds.min(axis=0)
    return [
        f"{name}: {count:,}",
        f"{best[0]:.3f}",
        f"{peer[0]:.3f}",
        *(f"{gain:.1f}x" for gain in peer / best),
    ]


def main() -> None:
    lines = []
    for size in ((20, 20_000), (5000, 100)):
        with tempfile.TemporaryDirectory() as folder, simulator(feed(*size), Path(folder)) as url:
            lines += asyncio.run(compare(url, Path(folder)))
    print_table(lines, ("job", "lagwatch, CPU s", "plain asyncua", "ratio", "with the server's CPU"))


if __name__ == "__main__":
    main()
