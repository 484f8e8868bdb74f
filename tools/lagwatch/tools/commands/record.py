"""Collect training history from an OPC UA server into a CSV file: live, or from the server's own history.
Values of bad quality are left empty. Ctrl-C ends a recording, and keeps every row.

examples:
  lagwatch record opc.tcp://plc:4840 -o history.csv --period 5s --duration 3d
  lagwatch record opc.tcp://plc:4840 "TI*" "FI*" LI201 -o history.csv --history 14d --period 1min
  lagwatch record opc.tcp://plc:4840 --under Site.Unit2 -o history.csv --from 2025-03-01 --to 2025-03-15
"""

import argparse
import math
import time
from pathlib import Path
from typing import TYPE_CHECKING

from lagwatch.runtime.config import MAX_PERIOD, MIN_PERIOD
from lagwatch.shared_format import InputError, JobError
from lagwatch.shared_format.clock import to_microseconds
from lagwatch.shared_format.model import MAX_COLUMNS
from lagwatch.tools.commissioning.options import add_server_options, count, fetch_tags
from lagwatch.tools.connection_options import connection_from
from lagwatch.tools.console import Progress, print_json, printable
from lagwatch.tools.data_options import seconds
from lagwatch.tools.destinations import check_destinations, refuse_misleading_name

if TYPE_CHECKING:
    from lagwatch.tools.commissioning.catalogue import ServerTag
    from lagwatch.tools.commissioning.recording import Recording

_LIVE_PERIOD = 1.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_server_options(parser)
    add = parser.add_argument
    add("tags", nargs="*", metavar="TAG", help="a name, with * and ? wild, or a node id (default: all)")
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="the CSV file to write")
    add("--period", type=seconds, metavar="TIME", help="between rows (default: 1s live, else the history's)")
    add("--append", action="store_true", help="go on with an earlier recording of the same tags")
    add("--json", action="store_true", help="print the summary as JSON")
    span = parser.add_mutually_exclusive_group().add_argument
    span("--duration", type=seconds, metavar="TIME", help="record live for this long (default: until Ctrl-C)")
    span("--samples", type=count, metavar="N", help="record this many rows live")
    span("--history", type=seconds, metavar="TIME", help="read this much of the server's history, such as 7d")
    span(
        "--from", dest="start", metavar="TIME", help="read the server's history from then, such as 2025-03-01"
    )
    add(
        "--to",
        dest="end",
        metavar="TIME",
        help="where the history ends; a date takes in that day (default: now)",
    )
    add("--timezone", metavar="ZONE", help="of --from and --to, such as Europe/Berlin (default: UTC)")


def run(args: argparse.Namespace) -> int:
    from lagwatch.tools.commissioning.recorders import record_history, record_live
    from lagwatch.tools.commissioning.recording import Recording
    from lagwatch.tools.stopping import run_until_stopped

    if args.period is not None and not MIN_PERIOD <= args.period <= MAX_PERIOD:
        raise InputError(
            f"--period is {args.period:g} s; give one from {MIN_PERIOD:g} to {MAX_PERIOD:,.0f} s"
        )
    span, settings = _history_span(args), connection_from(args)
    check_destinations([args.output], [])
    refuse_misleading_name(args.output, "a recording", ".csv")
    if args.output.is_file() and not args.append:
        raise InputError(f"{args.output} exists already. Choose another name, or add to it with --append")
    with Recording(args.output, _chosen_tags(args)) as recording:
        period = _period(args, recording)
        if span:
            job = record_history(settings, args.state_dir, recording, span, period, Progress())
        else:
            period = period or _LIVE_PERIOD
            rows = args.samples if args.duration is None else max(math.ceil(args.duration / period - 1e-9), 1)
            job = record_live(settings, args.state_dir, recording, period, rows, Progress(30))
        try:
            finished = run_until_stopped(job)
        except (JobError, OSError) as error:
            if not recording.rows:
                raise
            kept = f"{recording.rows:,} rows are in {args.output}; go on with --append"
            raise JobError(f"{error}. {kept}") from error
    _report(recording, args)
    if recording.rows and (recording.missing == recording.rows).all():
        raise JobError(
            "no value was of good quality; `lagwatch browse` shows what the server says of each tag"
        )
    return 130 if span and not finished else 0


def _history_span(args: argparse.Namespace) -> tuple[int, int] | None:
    from lagwatch.trainer.history.instants import end_of, parse_instant

    if args.history is None and args.start is None:
        if args.end:
            raise InputError("--to needs --from or --history. To end a live recording, use --duration")
        return None
    now = time.time_ns() // 1000
    end = min(parse_instant(end_of(args.end), args.timezone), now) if args.end else now
    start = parse_instant(args.start, args.timezone) if args.start else end - to_microseconds(args.history)
    if max(start, 0) >= end:
        raise InputError("the history to read must start before it ends, and in the past")
    return max(start, 0), end


def _period(args: argparse.Namespace, recording: Recording) -> float | None:
    if args.period and recording.period and not math.isclose(args.period, recording.period, abs_tol=2e-6):
        raise InputError(
            f"{args.output} has a row every {recording.period:g} s; leave out --period to add to it"
        )
    return args.period or recording.period


def _chosen_tags(args: argparse.Namespace) -> list[ServerTag]:
    from lagwatch.tools.commissioning.catalogue import select

    tags = select(fetch_tags(args), args.tags)
    if not 0 < len(tags) <= MAX_COLUMNS:
        raise InputError(
            f"found {len(tags):,} numeric tags, and a recording takes 1 to {MAX_COLUMNS:,}. "
            "Choose them by name or with --under"
        )
    return tags


def _report(recording: Recording, args: argparse.Namespace) -> None:
    missing = {
        tag.name: int(cells) for tag, cells in zip(recording.tags, recording.missing, strict=True) if cells
    }
    if args.json:
        names = [tag.name for tag in recording.tags]
        print_json({"file": str(args.output), "rows": recording.rows, "tags": names, "missing": missing})
        return
    print(f"Wrote {recording.rows:,} rows of {len(recording.tags)} tags to {args.output}.")
    if missing:
        print("Missing values:", printable(", ".join(f"{name} {cells:,}" for name, cells in missing.items())))
