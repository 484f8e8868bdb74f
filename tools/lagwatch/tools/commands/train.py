"""Turn history of normal operation into a model. The defaults need no tuning.

examples:
  lagwatch train history.csv -o reactor.lwm
  lagwatch train jan.csv feb.csv -o reactor.lwm --exclude TI104 --exclude 2025-01-20T06:00..2025-01-21T18:00
  lagwatch train history.csv -o reactor.lwm --method classic --lags 2 --components 90%
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lagwatch.tools.console import Progress, print_json
from lagwatch.tools.data_options import add_data_options, load_history
from lagwatch.tools.destinations import check_destinations
from lagwatch.tools.training_options import add_training_options, training_settings
from lagwatch.tools.training_summary import print_summary, summary

if TYPE_CHECKING:
    from lagwatch.shared_format import Model
    from lagwatch.trainer import Settings
    from lagwatch.trainer.history import History


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", type=Path, metavar="DATA", help="history files, or a journal")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="MODEL.lwm", help="file to write")
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")
    add_training_options(parser)
    add_data_options(parser)


def run(args: argparse.Namespace) -> int:
    model, _ = train_files(args.data, args.output, training_settings(args), args)
    if args.json:
        print_json(summary(model))
    else:
        print_summary(model)
    return 0


def train_files(
    paths: Sequence[Path], output: Path, settings: "Settings", reading: argparse.Namespace
) -> "tuple[Model, History]":
    """Train and save one model. `reading` holds the options of `add_data_options`."""
    from lagwatch.shared_format import save
    from lagwatch.trainer import train

    check_destinations([output], paths)
    history = load_history(paths, reading)
    model = train(history, settings, Progress())
    save(model, output)
    return model, history
