"""Write a commented gateway config: the server, the model, and the node of each of the model's tags.
Tags that match no node, or several, are listed and left for you to settle; the exit code is then 1.

examples:
  lagwatch init reactor.lwm opc.tcp://plc:4840 -o gateway.toml
  lagwatch init reactor.lwm opc.tcp://plc:4840 --username monitor --password-env PLC_PASSWORD
"""

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lagwatch.runtime.config import MIN_PERIOD
from lagwatch.shared_format import InputError, Model, load
from lagwatch.shared_format.atomic import atomic_write
from lagwatch.tools.commissioning.options import add_server_options, fetch_tags
from lagwatch.tools.connection_options import connection_from
from lagwatch.tools.console import print_json, print_table, printable
from lagwatch.tools.data_options import seconds
from lagwatch.tools.destinations import check_destinations

if TYPE_CHECKING:
    from lagwatch.tools.commissioning.matching import Match


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a .lwm file")
    add_server_options(parser)
    add(
        "-o", "--output", type=Path, default=Path("gateway.toml"), metavar="FILE", help="default: %(default)s"
    )
    add("--name", help="of the monitor (default: that of the model file)")
    add("--period", type=seconds, metavar="TIME", help="between samples, for a model trained without times")
    add("--json", action="store_true", help="print the matches as JSON")


def run(args: argparse.Namespace) -> int:
    from lagwatch.tools.commissioning.config_text import config_text
    from lagwatch.tools.commissioning.matching import match_tags

    check_destinations([args.output], [args.model])
    _refuse_to_clobber(args.output)
    model = load(args.model)
    _check_period(model, args.period)
    matches = match_tags(model.tags, fetch_tags(args))
    text = config_text(
        folder=args.output.parent,
        state_dir=args.state_dir,
        settings=connection_from(args),
        name=printable(args.name or args.model.stem)[:100],
        model_path=args.model,
        model=model,
        period=args.period,
        matches=matches,
    )
    _refuse_to_clobber(args.output)  # again, as browsing can take minutes
    with atomic_write(args.output) as stream:
        stream.write(text.encode())
    if args.json:
        print_json({"config": str(args.output), "tags": matches})
    else:
        _report(matches, args.output)
    return int(any(match.problem for match in matches))


def _refuse_to_clobber(path: Path) -> None:
    if path.is_file():
        raise InputError(
            f"{path} exists already, and may hold your edits. Delete it, or name another with -o"
        )


def _check_period(model: Model, period: float | None) -> None:
    if model.period is None and (period is None or period < MIN_PERIOD):
        raise InputError(
            "the model was trained without times. Give the time between its samples with --period"
        )
    if model.period is not None and period not in (None, model.period):
        raise InputError(
            f"the model was trained at {model.period:g} s and holds only there; leave out --period"
        )


def _report(matches: Sequence[Match], path: Path) -> None:
    doubtful = [
        (
            match.tag,
            match.problem or "matched, though spelt differently",
            ", ".join(".".join(tag.path) for tag in match.candidates[:5]),
        )
        for match in matches
        if match.problem or not match.exact
    ]
    if doubtful:
        print_table(doubtful, ("tag", "finding", "on the server"))
    settled = sum(not match.problem for match in matches)
    task = "Next" if settled == len(matches) else "Settle the lines marked TO DO, then"
    print(f"Wrote {path}: {settled} of {len(matches)} tags matched.")
    print(f"{task}: lagwatch check {shlex.quote(str(path))}")
