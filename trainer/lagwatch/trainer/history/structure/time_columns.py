"""Which columns hold the time, and in what form."""

import re
from dataclasses import dataclass

from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.names import fold_name, near_matches
from lagwatch.trainer.history import words
from lagwatch.trainer.history.cells.clock import count_unit
from lagwatch.trainer.history.cells.days import MIDNIGHT
from lagwatch.trainer.history.cells.numbers import is_number
from lagwatch.trainer.history.options import ReadOptions
from lagwatch.trainer.history.structure.header import Column


@dataclass(frozen=True)
class TimeColumns:
    columns: list[Column]  # one, or a date and a time of day
    format: str | None  # as --time-format
    milliseconds: Column | None = None
    unitless: bool = False  # counts such as 0, 1, 2: they give order and gaps, but no period

    @property
    def in_utc(self) -> bool:
        return any(
            {"utc", "gmt"} & set(words.words_of(column.heading)) for column in self.columns
        ) and not any(re.search(r"[+-]\s*\d", column.heading) for column in self.columns)

    def is_echo(self, column: Column) -> bool:
        """A further column that also tells the time, such as WinCC's Time_ms."""
        is_named = words.is_time_heading(column.heading) and len(column.word) > 2
        return column == self.milliseconds or is_named or column.word in ("year", "month", "day")


def find_time(columns: list[Column], options: ReadOptions) -> TimeColumns | None:
    if options.time_column == "none":
        return None
    chosen = _named(columns, options.time_column) if options.time_column else _likeliest(columns, options)
    if not chosen:
        return None
    first = chosen[0]
    if first.kind == "clock" and not options.time_format:
        raise InputError(
            f"column {first.heading!r} has times of day such as {first.cells[0]!r} but no date; export the "
            "date too, or give --time-column none and --period"
        )
    following = next((column for column in columns if column.place == chosen[-1].place + 1), None)
    millis = following if following and following.word in words.MILLISECONDS else None
    if options.time_format or first.kind != "number":
        return _finer_wincc_time(columns) or TimeColumns(chosen, options.time_format, millis)
    unit = time_in(first)
    if unit is None and not re.fullmatch(r"(?:19|20)\d\d[01]\d[0-3]\d(?:\d{6})?", first.cells[0]):
        stated = [
            words.TIME_UNITS[word] for word in words.words_of(first.heading) if word in words.TIME_UNITS
        ]
        stated += [words.TIME_UNITS[first.unit]] if first.unit in words.TIME_UNITS else []
        return TimeColumns(chosen, stated[0] if stated else "s", unitless=not stated)
    return TimeColumns(chosen, unit, millis)


def time_in(column: Column) -> str | None:
    """The unit in which a column of numbers holds dates, if there is one."""
    cells = list(filter(is_number, column.cells[:15])) if column.kind == "number" else []
    if not cells:
        return None
    cell = cells[len(cells) // 2]
    whole = re.sub(r"\D", "", cell if re.search(r"(\D\d{3}){3}$", cell) else re.sub(r"[.,]\d*$", "", cell))
    unit = count_unit(float(cell.replace(",", ".") if "e" in cell.lower() else whole or 0))
    counts_elapsed = words.TIME_UNITS.keys() & set(words.words_of(column.heading))
    return None if unit == "excel" and counts_elapsed else unit


def _named(columns: list[Column], name: str) -> list[Column]:
    found = [column for column in columns if fold_name(column.heading) == fold_name(name)]
    if not found:
        hint = near_matches(name, {column.heading for column in columns})
        raise InputError(f"--time-column {name!r} is not in the header{hint}")
    return _with_partner(found[0], columns)


def _likeliest(columns: list[Column], options: ReadOptions) -> list[Column]:
    def rank(column: Column) -> tuple[bool, ...]:
        is_named = words.is_time_heading(column.heading)
        has_zone = "utc" in column.word or any(
            re.search(r"(Z|[+-]\d\d:\d\d)$", cell) for cell in column.cells[:1]
        )
        is_text = column.kind in ("stamp", "date", "clock")
        return is_named or not column.heading, is_text or bool(time_in(column)), is_text, has_zone

    candidates = [column for column in columns if _may_be_time(column, column is columns[0], options)]
    return _with_partner(max(candidates, key=rank), columns) if candidates else []


def _may_be_time(column: Column, is_first: bool, options: ReadOptions) -> bool:
    if column.kind in ("stamp", "date", "clock"):
        return True
    if is_first and options.time_format:
        return column.kind == "text" or words.is_time_heading(column.heading) or not column.heading
    if column.kind != "number":
        # A time in a form that is not known must be refused, not set aside as text.
        is_named = words.is_time_heading(column.heading) or (is_first and not column.heading)
        return is_named and any(re.search(r"\d\D+\d", cell) for cell in column.cells)
    if words.is_time_heading(column.heading):
        # T may be a temperature, and TS a speed switch.
        return len(column.word) > 2 or time_in(column) is not None or _is_in_order(column)
    is_epoch = time_in(column) not in (None, "excel") or (not column.heading and time_in(column) is not None)
    mentions_time = not column.heading or "time" in column.word or column.word in words.ROW_NUMBER
    # A totaliser may reach the size of epoch seconds, but not of milliseconds.
    return is_first and is_epoch and (mentions_time or time_in(column) != "s") and _is_in_order(column)


def _is_in_order(column: Column) -> bool:
    try:
        numbers = [float(cell.replace(",", ".")) for cell in column.cells]
    except ValueError:
        return False
    return len(numbers) > 2 and sorted(set(numbers)) in (numbers, numbers[::-1])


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
    return words.is_time_heading(column.heading) and all(
        re.fullmatch(fraction, cell) for cell in column.cells[:9]
    )


def _is_date(column: Column) -> bool:
    if column.kind == "number":  # an Excel serial, or 20250314
        return words.is_time_heading(column.heading) and bool(re.fullmatch(r"\d{5}|\d{8}", column.cells[0]))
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
