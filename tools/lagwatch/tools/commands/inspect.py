"""Check a model's checksum and show what it holds.

examples:
  lagwatch inspect reactor.lwm
  lagwatch inspect reactor.lwm --json
"""

import argparse
from pathlib import Path

from lagwatch.tools.console import print_json, print_table
from lagwatch.tools.training_summary import print_summary, summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    from lagwatch.shared_format import checksum, load
    from lagwatch.shared_format.model_file import FORMAT_VERSION

    model = load(args.model)
    if args.json:
        print_json({"format_version": FORMAT_VERSION, "checksum": checksum(model), **summary(model)})
        return 0
    print_summary(model)
    origin, profile = model.provenance, model.profile
    print()
    print_table(
        [
            ("Model version", origin.model_version),
            ("Written by", f"lagwatch {origin.software_version}, format version {FORMAT_VERSION}"),
            ("Checksum", checksum(model)),
            ("Data digest", origin.data_digest),
        ]
    )
    print()
    figures = zip(profile.mean, profile.deviation, profile.low, profile.high, strict=True)
    rows = [
        (model.columns[column], model.units[column], *(f"{value:.5g}" for value in values))
        for column, values in zip(model.used, figures, strict=True)
    ]
    print_table(rows, ("Tag", "Unit", "Mean", "Deviation", "Lowest", "Highest"))
    return 0
