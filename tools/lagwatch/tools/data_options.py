"""The options and the loading that every command which reads history shares."""

import argparse
import importlib
import logging
import re
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from lagwatch.tools.console import Progress, printable

if TYPE_CHECKING:
    from lagwatch.shared_format.model import Model
    from lagwatch.trainer.history import History, ReadOptions

log = logging.getLogger(__name__)

_SECONDS_IN = {"ms": 0.001, "": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}


def seconds(text: str) -> float:
    """An argparse type for lengths of time."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([a-z]*)", text.strip())
    if match is None or match[2] not in _SECONDS_IN:
        raise argparse.ArgumentTypeError(f"{text!r} is not a length of time such as 60, 100ms, 5min or 2h")
    return round(float(match[1]) * _SECONDS_IN[match[2]], 9)


def add_data_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading history").add_argument
    add("--encoding", default="utf-8", help="of text files, such as cp1252, utf-16, gb18030 (default: utf-8)")
    add("--timezone", metavar="ZONE", help="of times with no offset, such as Europe/Berlin (default: UTC)")
    add("--time-format", metavar="FORMAT", help="such as '%%d/%%m/%%Y %%H:%%M'; for numbers: excel, s, ms")
    add("--time-column", metavar="NAME", help="the column that holds the time, or none")
    add("--decimal", choices=("point", "comma"), help="the decimal mark, where 1,234 could mean either")
    add(
        "--period",
        type=seconds,
        metavar="TIME",
        help="between samples, such as 60 or 5min (default: inferred)",
    )
    add("--hold", type=seconds, metavar="TIME", help="the longest that a value of an irregular log stands")
    add("--sheet", metavar="NAME", help="the worksheet to read, if several hold data")
    add("--monitor", metavar="NAME", help="the monitor to read, if the data is a gateway's journal")


def read_options(args: argparse.Namespace) -> "ReadOptions":
    from lagwatch.trainer.history import ReadOptions

    return ReadOptions(**{field.name: getattr(args, field.name) for field in fields(ReadOptions)})


def is_journal(path: str | Path) -> bool:
    if not Path(path).is_file():  # a pipe can be read only once
        return False
    with Path(path).open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def load_history(
    paths: Sequence[str | Path], args: argparse.Namespace, *, model: "Model | None" = None
) -> "History":
    """With a model, the result has exactly its columns and its period."""
    from lagwatch.trainer.history import read_history

    if is_journal(paths[0]):
        journals = importlib.import_module("lagwatch.tools.journal_history")
        history: History = journals.journal_history(paths[0], args.monitor)
    elif model is None:
        history = read_history(paths, read_options(args), progress=Progress())
    else:
        history = read_history(paths, read_options(args), tags=model.columns, period=model.period)
    for note in history.notes:
        log.info("%s", printable(note))
    return history
