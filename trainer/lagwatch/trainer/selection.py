"""Which rows and columns of a history the user's settings select."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lagwatch.shared_format.arrays import Flags
from lagwatch.shared_format.clock import format_instant
from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.names import fold_name, match_names
from lagwatch.trainer.history import History, parse_instant
from lagwatch.trainer.history.instants import end_of
from lagwatch.trainer.settings import Settings

_MOMENT = re.compile(r"\s*(\d+\s*$|\d{4}-\d\d-\d\d)")  # a row number or a date


@dataclass(frozen=True, eq=False)
class Selection:
    rows: Flags  # to train on
    excluded: set[int]  # columns
    insisted: set[int]  # columns that screening must not drop


def select(history: History, settings: Settings) -> Selection:
    known = set(map(fold_name, history.tags))
    exclude = _items(settings.exclude, known)
    periods = [item for item in exclude if ".." in item and fold_name(item) not in known]
    excluded = _columns(history, [item for item in exclude if item not in periods], "--exclude")
    insisted = _columns(history, _items(settings.keep, known), "--keep")
    for column in excluded & insisted:
        raise InputError(f"{history.tags[column]} is given to both --exclude and --keep")
    rows = np.zeros(len(history), bool)
    rows[_span(history, settings.start, settings.end, settings.timezone)] = True
    rows &= ~period_rows(history, [*periods, *settings.faults], settings.timezone)
    if not rows.any():
        raise InputError(f"no rows are left to train on: {_extent(history)}. Check the periods given")
    return Selection(rows, excluded, insisted)


def period_rows(history: History, periods: Sequence[str], timezone: str | None) -> Flags:
    """The rows in any of the periods FROM..TO. Both ends are inside, and either may be left open."""
    rows = np.zeros(len(history), bool)
    for period in _items(periods, set()):
        start, dots, end = map(str.strip, period.partition(".."))
        if not dots:
            raise InputError(f"{period!r} is not a period; write it as 2025-03-14T10:00..2025-03-14T12:30")
        rows[_span(history, start or None, end or None, timezone)] = True
    return rows


def describe_row(history: History, row: int) -> str:
    """In the form that the settings take."""
    return str(row) if history.times is None else format_instant(history.times[row])


def describe_period(history: History, first: int, last: int) -> str:
    return f"{describe_row(history, first)}..{describe_row(history, last)}"


def _span(history: History, start: str | None, end: str | None, timezone: str | None) -> slice:
    span = slice(
        0 if start is None else _row(history, start, timezone, after=False),
        len(history) if end is None else _row(history, end_of(end), timezone, after=True),
    )
    if span.start >= min(span.stop, len(history)):
        raise InputError(f"the period {start or ''}..{end or ''} holds no rows: {_extent(history)}")
    return span


def _row(history: History, moment: str, timezone: str | None, *, after: bool) -> int:
    if history.times is not None:
        return int(history.times.searchsorted(parse_instant(moment, timezone), "right" if after else "left"))
    if not moment.strip().isdecimal():
        raise InputError(f"the data has no times, so periods take row numbers from 0, not {moment!r}")
    return int(moment) + after


def _extent(history: History) -> str:
    return f"the data runs from {describe_row(history, 0)} to {describe_row(history, len(history) - 1)}"


def _items(given: Sequence[str], known: set[str]) -> list[str]:
    """Commas separate items, except within a tag's name."""
    items = (item for text in given for item in ([text] if fold_name(text) in known else text.split(",")))
    return [item for item in items if item.strip()]


def _columns(history: History, names: Sequence[str], option: str) -> set[int]:
    try:
        return set(match_names(list(dict.fromkeys(names)), history.tags))
    except InputError as error:
        hint = ". A period is written FROM..TO" if any(_MOMENT.match(name) for name in names) else ""
        raise InputError(f"{option}: {error}{hint}") from None
