"""The regression check before a model is replaced. Exits with 1 if one raises an alarm that the other lacks.

examples:
  lagwatch compare reactor.lwm candidate.lwm march.csv
  lagwatch compare reactor.lwm candidate.lwm march.csv --fault 2025-03-14T10:00..2025-03-14T12:30
"""

import argparse
from pathlib import Path

from lagwatch.tools.backtest.options import add_backtest_options
from lagwatch.tools.console import Progress, print_json, print_table
from lagwatch.tools.data_options import load_history, wanted_by


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="OLD", help="the model in force")
    parser.add_argument("new", type=Path, metavar="NEW", help="the model to replace it")
    parser.add_argument("data", nargs="+", type=Path, metavar="DATA", help="history files, or a journal")
    add_backtest_options(parser)


def run(args: argparse.Namespace) -> int:
    from lagwatch.shared_format import InputError, load
    from lagwatch.tools.backtest.comparison import compare
    from lagwatch.tools.backtest.run import backtest
    from lagwatch.tools.backtest.text import headline_figures, print_alarms

    old, new = load(args.old), load(args.new)
    old_data = new_data = load_history(args.data, args, model=old)
    if (wanted_by(new), new.units) != (wanted_by(old), old.units):
        new_data = load_history(args.data, args, model=new)
    tests = backtest(old, old_data, progress=Progress()), backtest(new, new_data, progress=Progress())
    for path, test in zip((args.old, args.new), tests, strict=True):
        if not test.scores.scored.any():
            raise InputError(f"{path} can score no row of this data, so there is nothing to compare")
    result = compare(*tests, args.faults, args.timezone)
    if args.json:
        print_json(result)
    else:
        before, after = headline_figures(result.old), headline_figures(result.new)
        rows = [(name, *values) for name, values in result.changes.items()]
        print_table([*rows, *((name, before[name], after[name]) for name in before)], ("", "Old", "New"))
        print_alarms(result.alarms_only_in_old, "Only the old alarms at")
        print_alarms(result.alarms_only_in_new, "Only the new alarms at")
        print("\nBoth raise the same alarms." if result.same_alarms else "\nThe alarms differ.")
    return 0 if result.same_alarms else 1
