"""Finds the header and the units among the title rows, and where the data starts."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, zip_longest
from typing import NoReturn

from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.spreadsheet import from_text
from lagwatch.trainer.history import words
from lagwatch.trainer.history.cells.days import time_kind
from lagwatch.trainer.history.cells.numbers import is_number
from lagwatch.trainer.history.limits import MAX_FILE_COLUMNS, check_size
from lagwatch.trainer.history.sources.dialect import WHITESPACE
from lagwatch.trainer.history.sources.source import Source, refuse_unsplit, too_many_cells

TIME_KINDS = ("stamp", "date", "clock")
_SAMPLE = 9

type Row = list[str]


@dataclass(frozen=True, eq=False)
class Column:
    place: int
    heading: str
    unit: str
    kind: str  # what most of its first cells are: one of TIME_KINDS, "number", "text" or "empty"
    cells: Sequence[str]  # the first ones, empty or not

    @cached_property
    def word(self) -> str:
        return words.squeeze(self.heading)

    @cached_property
    def is_named_time(self) -> bool:
        return words.is_time_heading(self.heading)

    @cached_property
    def stem_and_suffix(self) -> tuple[str, str]:
        return words.split_suffix(self.heading)

    @property
    def is_void(self) -> bool:
        return not self.heading and self.kind == "empty"

    def numbers(self) -> list[float]:
        """None of them, unless all the first cells are plain numbers."""
        try:
            return [float(cell.replace(",", ".")) for cell in self.cells]
        except ValueError:
            return []


@dataclass(frozen=True)
class Header:
    columns: list[Column]
    start: int  # the first row of data
    present: bool


def find_header(source: Source) -> Header:
    rows = source.head
    check_size(max(map(len, rows), default=0), MAX_FILE_COLUMNS, "columns", "export fewer tags")
    body = (
        rows[1:]
        if source.has_schema
        else [row for row in rows if any(map(is_number, row)) or any(map(time_kind, row))]
    )
    if not body:
        _refuse_no_numbers(rows)
    kinds = [_kind_of(cells) for cells in zip_longest(*reversed(body), fillvalue="")]
    header, start = (0, 1) if source.has_schema else _locate(rows, kinds)
    headings = [] if header is None else _headings(rows[header], source.has_schema)
    units = next((row for at, row in enumerate(rows[:start]) if at != header and _is_unit_row(row)), [])
    if header is not None and not units:  # few of a plant's units may be known ones
        units = next((row for row in rows[header + 1 : start] if any(map(words.is_unit, row))), [])
    data = [row for row in rows[start:] if any(row)]
    if header is not None:
        headings = _checked(_under_tags(headings, rows[:header]), kinds, source.separator)
    # Cells past the header must be empty, as after a trailing separator.
    width = max(len(headings), Counter(map(len, data)).most_common(1)[0][0])
    cells = list(zip_longest(*data, fillvalue="")) + [("",) * len(data)] * width
    columns = []
    for place, kind in enumerate((kinds + ["empty"] * width)[:width]):
        heading, unit = _cell(headings, place), _cell(units, place)
        unit = words.split_unit(unit)[1] or unit or words.split_unit(heading)[1]
        columns.append(Column(place, heading, unit, kind, cells[place]))
    for at, row in enumerate(rows[start:], start + 1) if header is not None else ():
        if any(row[len(headings) : width]) and any(map(is_number, row)):
            raise too_many_cells(at, width, len(headings))
    return Header(columns, start, header is not None)


def _refuse_no_numbers(rows: list[Row]) -> NoReturn:
    refuse_unsplit(rows)
    start = next((" ".join(row) for row in rows if any(row)), "")
    raise InputError(f"there are no rows of numbers; it starts with {start[:60]!r}")


def _under_tags(headings: Row, above: list[Row]) -> Row:
    """Where each tag's columns are headed Timestamp, Value and so on, its name stands in a row above."""
    values = [place for place, heading in enumerate(headings) if words.squeeze(heading) == "value"]
    for row in above if len(values) > 1 else ():
        starts = [place for place, cell in enumerate(row) if cell]
        owners = [max((at for at in starts if at <= place), default=-1) for place in range(len(headings))]
        tags = {row[owners[place]] for place in values if owners[place] >= 0}
        if len(tags) == len(values):
            return [
                f"{row[at]} {word}" if at >= 0 and word else word
                for at, word in zip(owners, headings, strict=True)
            ]
    return headings


def _checked(headings: Row, kinds: list[str], separator: str | None) -> Row:
    if sum(time_kind(heading) == "stamp" for heading in headings[:20]) > 2:
        raise InputError("the times run along the header; transpose the table, so that each tag is a column")
    # Where spaces separate the cells, an empty heading over the times leaves no trace.
    lacks_first = len(headings) == len(kinds) - 1 and kinds[0] == "stamp" and separator == WHITESPACE
    return ["", *headings] if lacks_first and not words.is_time_heading(headings[0]) else headings


def _cell(row: Row, place: int) -> str:
    return row[place] if place < len(row) else ""


def _kind_of(cells: Sequence[str]) -> str:
    """`cells` run from the last row of the head upwards, as the first rows may be titles."""
    kinds: Counter[str] = Counter()
    for cell in islice(filter(None, cells), 3 * _SAMPLE):
        kinds["number" if is_number(cell) else time_kind(cell) or "text"] += 1
        if kinds["number"] == _SAMPLE:
            break
    if not kinds:
        return "empty"
    if sum(kinds[kind] for kind in TIME_KINDS) >= kinds.total() / 3:
        return next(kind for kind in TIME_KINDS if kinds[kind])  # midnight may come as a bare date
    return "number" if kinds["number"] >= kinds.total() / 3 else "text"


def _locate(rows: list[Row], kinds: list[str]) -> tuple[int | None, int]:
    """The header, if any, and the first row of data."""
    times = [place for place, kind in enumerate(kinds) if kind in TIME_KINDS]
    numbers = [place for place, kind in enumerate(kinds) if kind == "number"]

    def is_data(row: Row) -> bool:
        if times:
            return any(time_kind(_cell(row, place)) for place in times)
        if any(map(words.is_time_heading, row[:3])) or _is_counting(row):
            return False
        cells = [cell for place in numbers if (cell := _cell(row, place))]
        return 2 * sum(map(is_number, cells)) >= max(len(cells), 1)

    def is_reading(at: int) -> bool:
        return is_data(rows[at]) and (not numbers or any(map(is_number, rows[at])))

    def is_full(at: int) -> bool:
        """Without times, settings such as "Rate, 100" above the table would pass for readings."""
        return is_reading(at) and (bool(times) or 2 * sum(map(is_number, rows[at])) > len(numbers))

    # A title may hold a date or a number, but three such rows running are the table.
    filled = [at for at, row in enumerate(rows) if any(row)]
    runs = (at for order, at in enumerate(filled) if all(map(is_full, filled[order : order + 3])))
    run = next(runs, next(filter(is_reading, filled), None))
    if run is None:
        _refuse_no_numbers(rows)
    used = [place for place, kind in enumerate(kinds) if kind != "empty"]
    candidates = [at for at in filled if at < run and not is_data(rows[at]) and _may_head(rows[at], used)]
    if not candidates:
        return None, next(filter(is_reading, filled))
    header = max(candidates, key=lambda at: _header_rank(rows[at], numbers))
    # With no times to go by, a first row of mostly state words is still data.
    below = (at for at in filled if at > header)
    return header, next(
        at for at in below if is_data(rows[at]) or (not times and any(map(is_number, rows[at])))
    )


def _is_counting(row: Row) -> bool:
    """The header that pandas writes for columns with no names."""
    cells = [cell for cell in row if cell]
    return len(cells) > 1 and cells == [str(number) for number in range(len(cells))]


def _may_head(row: Row, used: list[int]) -> bool:
    named = sum(bool(_cell(row, place).strip("-=_+|")) for place in used)
    is_count = "Number of Values:" in row  # PI DataLink writes it over compressed data
    return named >= max(len(used) / 2, 1) and not row[0].lower().startswith("sep=") and not is_count


def _header_rank(row: Row, numbers: list[int]) -> tuple[object, ...]:
    names = [_cell(row, place) for place in numbers]
    known = {words.squeeze(cell) for cell in row}
    return (
        bool(known & words.TAG and known & words.VALUE),
        not _is_unit_row(row),
        not any(map(time_kind, names[:3])),
        len({name for name in names if words.squeeze(name) not in words.VALUE | words.QUALITY}) > 1,
        sum(map(bool, names)) > len(names) / 2,
        words.squeeze(row[0]) in words.TAG and not known & {*words.UNIT, *words.SUMMARY, "description"},
        any(map(words.is_time_heading, row)),
        not row[0].startswith("#"),
        not any(map(is_number, names)),
        sum(map(bool, names)),
    )


def _is_unit_row(row: Row) -> bool:
    if any(words.squeeze(cell) in words.UNIT for cell in row[:1]):
        return len(row) > 2 and any(row[2:])
    cells = [cell for cell in row[1:] if cell]
    # Tags may be called A, C and F.
    units = [cell for cell in cells if words.is_unit(cell)]
    return 2 * len(units) >= len(cells) and any(len(cell) > 1 or not cell.isalpha() for cell in units)


def _headings(row: Row, exact: bool) -> Row:
    if exact:
        return row
    return [from_text(cell) for cell in (re.sub(r"^# +", "", row[0]), *row[1:])]
