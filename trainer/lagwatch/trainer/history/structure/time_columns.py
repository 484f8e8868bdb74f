"""Which columns hold the time, and in what form."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import polars as pl

from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.names import fold_name, near_matches
from lagwatch.trainer.history import words
from lagwatch.trainer.history.cells.clock import count_unit
from lagwatch.trainer.history.cells.days import MIDNIGHT
from lagwatch.trainer.history.cells.numbers import is_number
from lagwatch.trainer.history.options import ReadOptions
from lagwatch.trainer.history.structure.calendar import Parts, digits_format, find_parts, is_digits_of_a_time
from lagwatch.trainer.history.structure.header import TIME_KINDS, Column

_LARGEST_ELAPSED = 1e10  # a larger count is a date in some form
_ZONE_NAME = re.compile(r"\b(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific)/[\w/-]+")
_ZONED = r"(Z|[+-]\d\d:\d\d)$"


@dataclass(frozen=True)
class TimeColumns:
    columns: list[Column]  # one, a date and a time of day, or those of `parts`
    format: str | None  # as --time-format
    milliseconds: Column | None = None
    unitless: bool = False  # counts such as 0, 1, 2: they give order and gaps, but no period
    parts: Parts | None = None
    offset: Column | None = None  # of each row, such as +01:00

    def zone(self, given: str | None) -> str | None:
        """A heading's "UTC" is final. Its "UTC+01:00" may be a zone's label; --timezone goes before that."""
        headings = " ".join(column.heading for column in self.columns)
        if stated := re.search(r"(?i)(?:utc|gmt) ?([+-]) ?(\d\d?(?::?\d\d)?)", headings):
            return given or stated[1] + stated[2]
        if named := _ZONE_NAME.search(headings):
            return given or named[0]
        return "+00:00" if {"utc", "gmt"} & set(words.words_of(headings)) else given

    def cells(self, table: pl.DataFrame) -> list[pl.Series]:
        if self.parts:
            cells = [self.parts.join(table)]
        else:
            cells = [table.to_series(column.place) for column in self.columns]
        if self.offset:
            cells[-1] = cells[-1].cast(pl.String) + " " + table.to_series(self.offset.place).fill_null("")
        return cells

    def is_echo(self, column: Column) -> bool:
        """A further column that also tells the time, such as WinCC's Time_ms."""
        is_named = column.is_named_time and len(column.word) > 2
        is_part = column.word in ("year", "month", "day", "weekday", "hour", "minute", "second")
        return column in (self.milliseconds, self.offset) or is_named or is_part


def find_time(columns: list[Column], options: ReadOptions) -> TimeColumns | None:
    if options.time_column == "none":
        return None
    chosen = _named(columns, options.time_column) if options.time_column else _likeliest(columns, options)
    date = chosen[0] if len(chosen) == 1 and _is_date(chosen[0]) else None
    is_whole = len(chosen) == 2 or any(column.kind == "stamp" or time_in(column) for column in chosen)
    may_be_parts = date.kind != "number" or is_digits_of_a_time(date) if date else not is_whole
    if may_be_parts and (date or not options.time_column) and (parts := find_parts(columns, date)):
        time = TimeColumns([*parts.date, *parts.clock], options.time_format, parts=parts)
    elif chosen:
        time = _in_its_form(chosen, columns, options)
    else:
        return None
    following = next((column for column in columns if column.place == time.columns[-1].place + 1), None)
    if following and following.word in words.MILLISECONDS and not time.unitless:
        time = replace(time, milliseconds=following)
    is_text = time.format is None and not re.search(_ZONED, time.columns[-1].cells[0])
    offset = next(filter(_is_offset, columns), None) if is_text and not time.zone(None) else None
    return replace(time, offset=offset)


def _is_offset(column: Column) -> bool:
    return column.word in words.OFFSET and bool(re.fullmatch(r"(UTC|GMT)?[+-]\d\d:\d\d", column.cells[0]))


def _in_its_form(chosen: list[Column], columns: list[Column], options: ReadOptions) -> TimeColumns:
    first = chosen[0]
    if first.kind == "clock" and not options.time_format:
        raise InputError(
            f"column {first.heading!r} has times of day such as {first.cells[0]!r} but no date; export the "
            "date too, or give --time-column none and --period"
        )
    if options.time_format or first.kind != "number":
        return _finer_wincc_time(columns) or TimeColumns(chosen, options.time_format)
    if (form := time_in(first)) or is_digits_of_a_time(first):
        return TimeColumns(chosen, form)
    if options.time_column is None and _wanders(first):
        raise InputError(
            f"column {first.heading!r} goes up and down, as no time does; give --time-column none to read it "
            f"as a tag, or --time-column {first.heading!r} to sort the rows by it"
        )
    for word in (*words.words_of(first.heading), first.unit):
        if word in words.TIME_UNITS:
            return TimeColumns(chosen, words.TIME_UNITS[word])
    if _middle_number(first) >= _LARGEST_ELAPSED:
        raise InputError(
            f"column {first.heading!r} has times such as {first.cells[0]!r}, whose form is not clear; give "
            "it with --time-format, as in '%y%m%d%H%M%S' or ms"
        )
    return TimeColumns(chosen, "s", unitless=True)


def time_in(column: Column) -> str | None:
    """The unit or format in which a column of numbers holds dates, if there is one."""
    if column.kind != "number":
        return None
    number = _middle_number(column)
    unit = (number > 1e9 and digits_format(column)) or count_unit(number)
    counts_elapsed = words.TIME_UNITS.keys() & set(words.words_of(column.heading))
    return None if unit == "excel" and counts_elapsed else unit


def _middle_number(column: Column) -> float:
    cells = list(filter(is_number, column.cells[:15])) or ["0"]
    cell = cells[len(cells) // 2]
    whole = re.sub(r"\D", "", cell if re.search(r"(\D\d{3}){3}$", cell) else re.sub(r"[.,]\d*$", "", cell))
    return float(cell.replace(",", ".") if "e" in cell.lower() else whole or 0)


def _named(columns: list[Column], name: str) -> list[Column]:
    found = [column for column in columns if fold_name(column.heading) == fold_name(name)]
    if not found:
        hint = near_matches(name, {column.heading for column in columns})
        raise InputError(f"--time-column {name!r} is not in the header{hint}")
    return _with_partner(found[0], columns)


def _likeliest(columns: list[Column], options: ReadOptions) -> list[Column]:
    def rank(column: Column) -> tuple[bool, ...]:
        is_named = column.is_named_time
        has_zone = "utc" in column.word or any(re.search(_ZONED, cell) for cell in column.cells[:1])
        is_text = column.kind in TIME_KINDS
        is_date = is_text or bool(time_in(column))
        moves = len(set(column.cells)) > 1  # unlike the start of a batch
        return is_named or not column.heading, is_date, is_text, has_zone, "source" in column.word, moves

    candidates = [column for column in columns if _may_be_time(column, column is columns[0], options)]
    return _with_partner(max(candidates, key=rank), columns) if candidates else []


def _may_be_time(column: Column, is_first: bool, options: ReadOptions) -> bool:
    if column.kind in TIME_KINDS:
        return True
    if is_first and options.time_format:
        return column.kind == "text" or column.is_named_time or not column.heading
    if column.kind != "number":
        # A time in a form that is not known must be refused, not set aside as text.
        is_named = column.is_named_time or (is_first and not column.heading)
        return is_named and any(re.search(r"\d\D+\d", cell) for cell in column.cells)
    if column.is_named_time:
        # T may be a temperature, and TS a speed switch.
        return len(column.word) > 2 or time_in(column) is not None or _is_in_order(column)
    if not is_first or (form := time_in(column)) is None or (form == "excel" and column.heading):
        return False
    mentions_time = not column.heading or "time" in column.word or column.word in words.ROW_NUMBER
    # A totaliser may reach the size of epoch seconds, but not of milliseconds.
    return (mentions_time or form not in ("s", "wincc")) and _is_in_order(column)


def rises_or_falls(numbers: Sequence[float]) -> bool:
    return sorted(set(numbers)) in (numbers, numbers[::-1])


def _is_in_order(column: Column) -> bool:
    numbers = column.numbers()
    return len(numbers) > 2 and rises_or_falls(numbers)


def _wanders(column: Column) -> bool:
    numbers = column.numbers()
    steps = Counter(later > earlier for earlier, later in pairwise(numbers) if later != earlier)
    return min(steps[True], steps[False]) > max(steps.total() / 5, 3)


def _with_partner(column: Column, columns: list[Column]) -> list[Column]:
    """A date needs the time of day from another column, and the other way round."""
    clocks = [other for other in columns if other.kind == "clock" or _is_day_fraction(other)]
    dates = [other for other in columns if _is_date(other)]
    if clocks and column in dates:
        return [column, min(clocks, key=lambda other: abs(other.place - column.place))]
    if dates and column in clocks:
        return [min(dates, key=lambda other: abs(other.place - column.place)), column]
    return [column]


def _is_day_fraction(column: Column) -> bool:
    fraction = r"0([.,]\d+)?|\d[.,]?\d*[eE]-\d+"
    return column.is_named_time and all(re.fullmatch(fraction, cell) for cell in column.cells[:9])


def _is_date(column: Column) -> bool:
    if column.kind == "number":  # an Excel serial, or 20250314
        return column.is_named_time and bool(re.fullmatch(r"\d{5}|\d{8}", column.cells[0]))
    at_midnight = all(re.search(MIDNIGHT, cell) for cell in column.cells[:9])
    return column.kind == "date" or (column.kind == "stamp" and at_midnight)


def _finer_wincc_time(columns: list[Column]) -> TimeColumns | None:
    """TimeString has whole seconds, so a faster log needs Time_ms, which counts millionths of a day."""
    named = {column.word: column for column in columns}
    if not {"varname", "timestring", "timems"} <= named.keys():
        return None
    rows = list(zip(named["varname"].cells, named["timestring"].cells, named["timems"].cells, strict=True))
    is_finer = len(set(rows)) > 1.2 * len({row[:2] for row in rows})
    return TimeColumns([named["timems"]], "wincc") if is_finer else None
