"""What the commands that look through a server's tags have in common. Light to import."""

import argparse
from typing import TYPE_CHECKING

from lagwatch.tools.connection_options import add_connection_options, connection_from
from lagwatch.tools.console import Progress

if TYPE_CHECKING:
    from lagwatch.tools.commissioning.catalogue import ServerTag


def add_server_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL", help="the server, such as opc.tcp://plc:4840")
    parser.add_argument("--under", metavar="PATH", help="look only in this part of it, such as Site.Unit2")
    add_connection_options(parser)


def count(text: str) -> int:
    """An argparse type."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def fetch_tags(args: argparse.Namespace) -> list[ServerTag]:
    import asyncio

    from lagwatch.runtime.opcua.connection import connect
    from lagwatch.tools.commissioning.browsing import list_tags

    async def fetch() -> list[ServerTag]:
        async with connect(connection_from(args), args.state_dir) as connection:
            return await list_tags(connection, args.under, Progress())

    return asyncio.run(fetch())
