"""List and search the numeric tags of an OPC UA server, with their values, units and node ids.

examples:
  lagwatch browse opc.tcp://plc:4840
  lagwatch browse opc.tcp://plc:4840 temperature "FI1*"
  lagwatch browse opc.tcp://plc:4840 --under Site.Unit2 --limit 50 --page 2
  lagwatch browse opc.tcp://plc:4840 --json > tags.json
"""

import argparse
import logging
import math
from typing import TYPE_CHECKING

from lagwatch.tools.commissioning.options import add_server_options, count, fetch_tags
from lagwatch.tools.console import print_json, print_table

if TYPE_CHECKING:
    from lagwatch.tools.commissioning.catalogue import ServerTag

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_server_options(parser)
    add = parser.add_argument
    add("words", nargs="*", metavar="WORD", help="part of a path or description, or a name with * and ?")
    add("--limit", type=count, metavar="N", help="show this many tags to a page (default: all)")
    add("--page", type=count, default=1, metavar="N", help="the page to show")
    add("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    from lagwatch.tools.commissioning.catalogue import search

    everything = fetch_tags(args)
    found = search(everything, args.words)
    limit = args.limit or max(len(found), 1)
    shown = found[(args.page - 1) * limit : args.page * limit]
    if args.json:
        print_json(shown)
    elif shown:
        print_table(map(_cells, shown), ("name", "value", "unit", "type", "history", "node", "description"))
    paging = f"; page {args.page} of {math.ceil(len(found) / limit)}" if len(shown) < len(found) else ""
    log.info(f"{len(found):,} of {len(everything):,} numeric tags{paging}.")
    return 0


def _cells(tag: ServerTag) -> tuple[str, ...]:
    value = f"{tag.value:.6g}" if tag.value is not None else "NaN" if tag.quality == "Good" else tag.quality
    return tag.name, value, tag.unit, tag.type, "yes" if tag.history else "no", tag.node, tag.description
