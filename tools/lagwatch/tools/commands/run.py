"""Read each monitor's tags on its model's period, score them, and keep the journal and outputs up to date.

It starts while the server is down, and keeps trying. Replace a model file to swap that model in.
SIGTERM or Ctrl-C stops it cleanly.

examples:
  lagwatch run gateway.toml
  lagwatch run gateway.toml --jsonl --samples 20
"""

import argparse
import sys
from pathlib import Path

from lagwatch.shared_format.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", type=Path, metavar="CONFIG", help="a TOML file, as `lagwatch init` writes")
    parser.add_argument("--jsonl", action="store_true", help="print each result as a line of JSON")
    parser.add_argument("--samples", type=int, metavar="N", help="stop after N results of each monitor")


def run(args: argparse.Namespace) -> int:
    from lagwatch.runtime.config_file import load_config

    if args.samples is not None and not 0 < args.samples < 2**63:
        raise InputError("--samples must be 1 or more")
    if args.jsonl and sys.stdout is None:
        raise InputError("--jsonl needs a standard output, and that is closed")
    config = load_config(args.config)

    from lagwatch.runtime.gateway.process import run_gateway

    run_gateway(config, jsonl=args.jsonl, samples=args.samples)
    return 0
