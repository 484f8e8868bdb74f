"""Push each row through the path of a live sample, and compare every bit with the trainer's reference.

DATA may be a gateway's journal; then what the gateway recorded is compared too.
On a difference the first row is named and the exit code is 1.

examples:
  lagwatch replay reactor.lwm history.csv
  lagwatch replay reactor.lwm state/journal.sqlite --from 2025-03-14 --to 2025-03-15
"""

import argparse
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from lagwatch.tools.console import Progress, print_json, printable
from lagwatch.tools.data_options import add_data_options, is_journal, load_history

if TYPE_CHECKING:
    from lagwatch.shared_format import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("data", nargs="+", type=Path, metavar="DATA", help="history files, or a journal")
    parser.add_argument("--from", dest="start", metavar="TIME", help="the first sample to prove (ISO 8601)")
    parser.add_argument("--to", dest="end", metavar="TIME", help="the last sample to prove")
    parser.add_argument("--json", action="store_true", help="print the outcome as JSON")
    add_data_options(parser)


def run(args: argparse.Namespace) -> int:
    from lagwatch.shared_format import load
    from lagwatch.shared_format.results import SCORED_NAMES

    prove = _prove_journal if len(args.data) == 1 and is_journal(args.data[0]) else _prove_files
    statuses, difference = prove(load(args.model), args)
    if difference is None and not any(statuses[name] for name in SCORED_NAMES):
        difference = f"None of the {statuses.total():,} rows could be scored, so nothing is proved"
    if args.json:
        print_json({"rows": statuses.total(), "statuses": statuses, "difference": difference})
    elif difference:
        print(printable(difference))
    else:
        kinds = ", ".join(f"{count:,} {name}" for name, count in statuses.most_common())
        print(f"{statuses.total():,} rows agree bit for bit ({kinds}).")
    return 1 if difference else 0


def _prove_files(model: Model, args: argparse.Namespace) -> tuple[Counter[str], str | None]:
    from lagwatch.tools.replay import replay_history

    history = load_history(args.data, args, model=model)
    return replay_history(model, history, f"{args.start or ''}..{args.end or ''}", args.timezone, Progress())


def _prove_journal(model: Model, args: argparse.Namespace) -> tuple[Counter[str], str | None]:
    from lagwatch.tools.journal_replay import replay_journal
    from lagwatch.trainer.history.instants import end_of, parse_instant

    start = parse_instant(args.start, args.timezone) if args.start else None
    end = parse_instant(end_of(args.end), args.timezone) + 1 if args.end else None
    found = replay_journal(
        args.data[0], model, monitor=args.monitor, start=start, end=end, progress=Progress()
    )
    return found.statuses, found.difference
