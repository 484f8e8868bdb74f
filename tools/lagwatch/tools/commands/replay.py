"""Push each row through the path of a live sample, and compare every bit with the trainer's reference.

DATA may be a gateway's journal; then what the gateway recorded is compared too.
On a difference the first row is named and the exit code is 1.

examples:
  lagwatch replay reactor.lwm history.csv
  lagwatch replay reactor.lwm state/journal.sqlite --from 2025-03-14 --to 2025-03-15
"""

import argparse
from pathlib import Path

from lagwatch.tools.console import Progress
from lagwatch.tools.data_options import add_data_options, load_history


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("data", nargs="+", type=Path, metavar="DATA", help="history files, or a journal")
    add_data_options(parser)


def run(args: argparse.Namespace) -> int:
    from lagwatch.shared_format import load
    from lagwatch.tools.replay import Replay
    from lagwatch.trainer.selection import describe_row

    model = load(args.model)
    history = load_history(args.data, args, model=model)
    replay, progress = Replay(model), Progress()
    for start, rows in history.blocks():
        if difference := replay.check(rows):
            row = start + difference.row
            print(f"Row {row} ({describe_row(history, row)}) differs: {difference}")
            return 1
        progress("replaying", (start + len(rows)) / len(history))
    print(f"{len(history):,} rows agree bit for bit.")
    return 0
