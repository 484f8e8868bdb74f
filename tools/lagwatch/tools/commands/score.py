"""Back-test a model: score history as the gateway would have, and list the alarms with their top tags.

examples:
  lagwatch score reactor.lwm march.csv -o scores.csv --report march.html
  lagwatch score reactor.lwm march.csv --fault 2025-03-14T10:00..2025-03-14T12:30
  lagwatch score --manifest site.toml
"""

import argparse
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from lagwatch.tools.backtest.options import add_backtest_options
from lagwatch.tools.console import Progress, print_json
from lagwatch.tools.data_options import load_history
from lagwatch.tools.site.options import add_site_options, wants_site

if TYPE_CHECKING:
    from lagwatch.tools.backtest.summary import Summary
    from lagwatch.tools.site.execution import Standing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", nargs="?", type=Path, metavar="MODEL")
    parser.add_argument("data", nargs="*", type=Path, metavar="DATA", help="history files, or a journal")
    parser.add_argument("-o", "--output", type=Path, metavar="OUT.csv", help="write each row's result here")
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="also write a report with charts")
    add_backtest_options(parser)
    add_site_options(parser)


def run(args: argparse.Namespace) -> int:
    if wants_site(args, {"MODEL": args.model, "DATA": args.data}):
        from lagwatch.tools.site.ranking import run_site

        return run_site("score", add_arguments, _score_unit, args)
    from lagwatch.tools.backtest.text import print_backtest

    (print_json if args.json else print_backtest)(_score(args))
    return 0


def _score(args: argparse.Namespace) -> Summary:
    from lagwatch.shared_format import load
    from lagwatch.shared_format.atomic import atomic_write
    from lagwatch.tools.backtest.csv_output import CsvOutput
    from lagwatch.tools.backtest.run import backtest
    from lagwatch.tools.backtest.summary import summarise
    from lagwatch.tools.destinations import check_destinations, refuse_other_kind

    check_destinations([args.output, args.report], [args.model, *args.data])
    refuse_other_kind(args.output, ".csv")
    refuse_other_kind(args.report, ".html")
    model = load(args.model)
    history = load_history(args.data, args, model=model)
    with ExitStack() as files:
        sink = args.output and CsvOutput(files.enter_context(atomic_write(args.output)), model, history)
        test = backtest(model, history, sink, Progress())
        summary = summarise(test, args.faults, args.timezone)
    if args.report:
        from lagwatch.tools.report import write_backtest_report

        write_backtest_report(args.report, test, summary, sources=[args.model, *args.data])
    return summary


def _score_unit(args: argparse.Namespace) -> Standing:
    from lagwatch.tools.site.ranking import scoring_standing

    return scoring_standing(_score(args))
