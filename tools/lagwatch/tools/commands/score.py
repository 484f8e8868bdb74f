"""Back-test a model: score history as the gateway would have, and list the alarms with their top tags.

examples:
  lagwatch score reactor.lwm march.csv -o scores.csv
  lagwatch score reactor.lwm march.csv --fault 2025-03-14T10:00..2025-03-14T12:30
"""

import argparse
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from lagwatch.tools.backtest.options import add_backtest_options
from lagwatch.tools.console import Progress, print_json
from lagwatch.tools.data_options import load_history

if TYPE_CHECKING:
    from lagwatch.tools.backtest.summary import Summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("data", nargs="+", type=Path, metavar="DATA", help="history files, or a journal")
    parser.add_argument("-o", "--output", type=Path, metavar="OUT.csv", help="write each row's result here")
    add_backtest_options(parser)


def run(args: argparse.Namespace) -> int:
    from lagwatch.tools.backtest.text import print_backtest

    summary = score_files(args.model, args.data, args)
    (print_json if args.json else print_backtest)(summary)
    return 0


def score_files(model_path: Path, paths: Sequence[Path], args: argparse.Namespace) -> "Summary":
    from lagwatch.shared_format import load
    from lagwatch.shared_format.atomic import atomic_write
    from lagwatch.tools.backtest.csv_output import CsvOutput
    from lagwatch.tools.backtest.run import backtest
    from lagwatch.tools.backtest.summary import summarise
    from lagwatch.tools.destinations import check_destinations

    check_destinations([args.output], [model_path, *paths])
    model = load(model_path)
    history = load_history(paths, args, model=model)
    with ExitStack() as files:
        sink = args.output and CsvOutput(files.enter_context(atomic_write(args.output)), model, history)
        test = backtest(model, history, sink, Progress())
        return summarise(test, args.faults, args.timezone)
