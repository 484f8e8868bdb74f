"""The options and the loading that every command which reads history shares."""

import argparse
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from lagwatch.tools.console import Progress, printable

if TYPE_CHECKING:
    from lagwatch.shared_format.model import Model
    from lagwatch.trainer.history import History, ReadOptions
    from lagwatch.trainer.history.options import Wanted

log = logging.getLogger(__name__)

_SECONDS_IN = {
    **dict.fromkeys(("ms", "msec"), 0.001),
    **dict.fromkeys(("", "s", "sec", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86_400),
}


def seconds(text: str) -> float:
    """An argparse type for lengths of time."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([a-z]*)", text.strip().lower())
    if match is None or match[2] not in _SECONDS_IN:
        raise argparse.ArgumentTypeError(f"{text!r} is not a length of time such as 60, 100ms, 5min or 2h")
    return round(float(match[1]) * _SECONDS_IN[match[2]], 9)


def add_data_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading history").add_argument
    add("--encoding", default="utf-8", help="of text files, such as cp1252, utf-16, gb18030 (default: utf-8)")
    add("--timezone", metavar="ZONE", help="of times with no offset, such as Europe/Berlin (default: UTC)")
    add(
        "--time-format",
        metavar="FORMAT",
        help="such as '%%d/%%m/%%Y %%H:%%M'; dmy, mdy; for numbers excel, s, ms",
    )
    add("--time-column", metavar="NAME", help="the column that holds the time, or none")
    add("--decimal", choices=("point", "comma"), help="the decimal mark, where 1,234 could mean either")
    add(
        "--period",
        type=seconds,
        metavar="TIME",
        help="between samples, such as 60 or 5min (default: inferred)",
    )
    add("--hold", type=seconds, metavar="TIME", help="the longest that a value of an irregular log stands")
    add("--good-quality", metavar="CODES", help="the quality codes that mean good, such as 0 or 192,216")
    add("--sheet", metavar="NAME", help="the worksheet to read, if several hold data")
    add("--monitor", metavar="NAME", help="the monitor to read, if the data is a gateway's journal")


def read_options(args: argparse.Namespace) -> ReadOptions:
    from lagwatch.trainer.history import ReadOptions

    return ReadOptions(**{field.name: getattr(args, field.name) for field in fields(ReadOptions)})


def is_journal(path: str | Path) -> bool:
    if not Path(path).is_file():  # a pipe can be read only once
        return False
    with Path(path).open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def load_history(
    paths: Sequence[str | Path], args: argparse.Namespace, *, model: Model | None = None
) -> History:
    """With a model, the result has exactly its columns and its period."""
    from lagwatch.trainer.history import read_history
    from lagwatch.trainer.history.options import Wanted
    from lagwatch.trainer.history.units import check_units

    wanted = Wanted() if model is None else wanted_by(model)
    if any(map(is_journal, paths)):
        history = _load_journal(paths, args, wanted)
    else:
        history = read_history(paths, read_options(args), progress=Progress(), **vars(wanted))
    for note in (*history.notes, *_missing_note(history), *(check_units(history, model) if model else ())):
        log.info("%s", printable(note))
    return history


def wanted_by(model: Model) -> Wanted:
    from lagwatch.trainer.history.options import Wanted

    ranges = zip(model.tags, model.profile.low, model.profile.high, strict=True)
    switches = {tag for tag, low, high in ranges if (low, high) == (0, 1)}
    return Wanted(model.columns, set(model.columns) - set(model.tags), switches, model.period)


def _load_journal(paths: Sequence[str | Path], args: argparse.Namespace, wanted: Wanted) -> History:
    from lagwatch.shared_format import InputError
    from lagwatch.tools.journal_history import journal_history
    from lagwatch.trainer.history.entry import adapt_history

    if len(paths) > 1:
        raise InputError("a gateway's journal cannot be joined with other files; give it alone")
    return adapt_history(journal_history(paths[0], args.monitor), str(paths[0]), read_options(args), wanted)


def _missing_note(history: History) -> Iterator[str]:
    from lagwatch.trainer.history.words import listing

    if history.missing:
        worst = sorted(history.missing.items(), key=lambda item: -item[1])
        counts = listing([f"{tag} {count:,}" for tag, count in worst], 50)
        yield f"{sum(history.missing.values()):,} missing or bad values: {counts}"
