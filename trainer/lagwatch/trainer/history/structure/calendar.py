"""Times written as plain numbers of the calendar: a column for each part, or the digits run together."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import polars as pl

from lagwatch.trainer.history import words
from lagwatch.trainer.history.cells.days import MIDNIGHT
from lagwatch.trainer.history.structure.header import Column

_DATE = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
_HOUR = r"(?:[01]\d|2[0-4])"
_SIXTY = r"[0-5]?\d(?:[.,]\d+)?"
_CLOCK_DIGITS = rf"\d{{1,4}}|{_HOUR}?\d?[0-5]\d[0-5]\d"


@dataclass(frozen=True)
class Parts:
    date: list[Column]  # a whole date, or its year, month and day
    clock: list[Column]  # a whole time of day, or the hour and perhaps the minute and second
    run_together: bool = False  # the clock is one number, such as 93000

    def join(self, cells: pl.DataFrame) -> pl.Series:
        """Each row's time as one text. A part that is absent leaves a text that cannot be read."""
        date = pl.concat_str([_text(column).str.replace(MIDNIGHT, "") for column in self.date], separator="-")
        clock = [_text(column) for column in self.clock]
        if self.run_together:
            clock = [clock[0].str.zfill(6).str.replace(r"^(\d\d)(\d\d)", "${1}:${2}:")]
        elif self.clock and self.clock[0].kind != "clock":
            clock = [part.str.replace(r"^(\d(?:[.,]\d+)?)$", "0${1}") for part in clock]
            clock += [pl.lit("00")] * (len(clock) == 1)
        parts = [date, pl.concat_str(clock, separator=":")] if clock else [date]
        return cells.select(pl.concat_str(parts, separator=" ")).to_series()


def _text(column: Column) -> pl.Expr:
    return pl.nth(column.place).cast(pl.String).str.strip_chars().str.replace(r"^(\d+)[.,]0+$", "${1}")


def find_parts(columns: Sequence[Column], date: Column | None) -> Parts | None:
    """`date` is the column that holds whole dates, if there is one."""
    year, month, day, *clock_parts = (
        next((column for column in columns if column.word in headings), None) for headings in words.CALENDAR
    )
    dates = [date] if date else [year, month, day] if year and month and day else []
    clock = [part for part in takewhile(bool, clock_parts) if part]
    if not dates:
        return None
    if whole := [column for column in columns if column.kind == "clock"]:
        return None if date else Parts(dates, whole[:1])
    if clock and all(_mostly(part, _SIXTY) for part in clock):
        return Parts(dates, clock)
    for column in columns:
        is_clock = column is not date and column.is_named_time
        # With four digits or fewer throughout, 930 may be 09:30 or 00:09:30.
        if is_clock and _mostly(column, _CLOCK_DIGITS) and any(len(cell) > 4 for cell in column.cells):
            return Parts(dates, [column], run_together=True)
    return None if date else Parts(dates, [])


def digits_format(column: Column) -> str | None:
    """For 2025031410 and 202503141000, which would pass for counts of seconds."""
    if _mostly(column, _DATE + _HOUR):
        return "%Y%m%d%H"
    return "%Y%m%d%H%M" if _mostly(column, rf"{_DATE}{_HOUR}[0-5]\d") else None


def is_digits_of_a_time(column: Column) -> bool:
    """20250314 and 20250314100000 need no format."""
    return _mostly(column, rf"{_DATE}(?:\d{{6}}(?:[.,]\d+)?)?")


def _mostly(column: Column, pattern: str) -> bool:
    """The first cells of a short file include its footer."""
    cells = [cell for cell in column.cells if cell[:1].isdigit()]
    return sum(re.fullmatch(pattern, cell) is not None for cell in cells) > 0.9 * len(cells)
