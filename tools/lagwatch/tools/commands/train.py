"""Turn history of normal operation into a model. The defaults need no tuning.

examples:
  lagwatch train history.csv -o reactor.lwm --report reactor.html
  lagwatch train jan.csv feb.csv -o reactor.lwm --exclude TI104 --exclude 2025-01-20T06:00..2025-01-21T18:00
  lagwatch train history.csv -o reactor.lwm --method classic --lags 2 --components 90%
  lagwatch train --manifest site.toml
"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from lagwatch.tools.console import Progress, print_json
from lagwatch.tools.data_options import add_data_options, load_history
from lagwatch.tools.site.options import add_site_options, wants_site
from lagwatch.tools.training_options import add_training_options, training_settings
from lagwatch.tools.training_summary import print_summary, summary

if TYPE_CHECKING:
    from lagwatch.shared_format import Model
    from lagwatch.tools.site.execution import Standing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="*", type=Path, metavar="DATA", help="history files, or a journal")
    parser.add_argument("-o", "--output", type=Path, metavar="MODEL.lwm", help="file to write")
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="also write a report with charts")
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")
    add_training_options(parser)
    add_data_options(parser)
    add_site_options(parser)


def run(args: argparse.Namespace) -> int:
    if wants_site(args, {"DATA": args.data, "-o MODEL.lwm": args.output}):
        from lagwatch.tools.site.ranking import run_site

        return run_site("train", add_arguments, _train_unit, args)
    model = _train(args)
    if args.json:
        print_json(summary(model))
    else:
        print_summary(model)
        print(f"\nWrote {' and '.join(str(path) for path in (args.output, args.report) if path)}.")
    return 0


def _train(args: argparse.Namespace) -> Model:
    from lagwatch.shared_format import save
    from lagwatch.tools.destinations import check_destinations, refuse_other_kind
    from lagwatch.trainer.training import train_keeping_data

    settings = training_settings(args)
    check_destinations([args.output, args.report], args.data)
    refuse_other_kind(args.output, ".lwm")
    refuse_other_kind(args.report, ".html")
    history = load_history(args.data, args)
    model, screened = train_keeping_data(history, settings, Progress())
    save(model, args.output)
    if args.report:
        from lagwatch.tools.report import write_training_report

        write_training_report(
            args.report,
            model,
            history,
            sources=[args.output, *args.data],
            screened=screened,
            progress=Progress(),
        )
    return model


def _train_unit(args: argparse.Namespace) -> Standing:
    from lagwatch.tools.site.ranking import training_standing

    return training_standing(_train(args))
