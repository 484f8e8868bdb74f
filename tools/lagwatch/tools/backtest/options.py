"""The options that `score` and `compare` share."""

import argparse

from lagwatch.tools.data_options import add_data_options


def add_backtest_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fault",
        dest="faults",
        action="append",
        default=[],
        metavar="FROM..TO",
        help="a known fault, to measure detection, delay and false alarms; may be repeated",
    )
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")
    add_data_options(parser)
