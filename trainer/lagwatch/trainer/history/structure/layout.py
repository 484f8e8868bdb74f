"""What each column is for: time, tag name, value or quality."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.model import unnamed_columns
from lagwatch.trainer.history import words
from lagwatch.trainer.history.cells.numbers import is_number
from lagwatch.trainer.history.cells.quality import looks_like_quality
from lagwatch.trainer.history.options import ReadOptions
from lagwatch.trainer.history.structure.header import TIME_KINDS, Column, Header
from lagwatch.trainer.history.structure.time_columns import TimeColumns, find_time, rises_or_falls, time_in

_JUDGES = words.QUALITY | words.VALID_FLAG | words.DOUBT_FLAG


@dataclass(frozen=True)
class Layout:
    """Columns that share their times. A file has one such table, or one for each tag."""

    time: TimeColumns | None
    values: list[Column]  # in a long table, the first that is filled gives a row its value
    tags: list[str] = field(default_factory=list)  # one for each value column of a wide table
    keys: list[Column] = field(default_factory=list)  # name the tag of each row of a long table
    unit: Column | None = None  # of a long table
    qualities: list[tuple[Column, list[int]]] = field(default_factory=list)  # with the values they judge

    @property
    def columns(self) -> list[Column]:
        times = self.time.columns if self.time else []
        return [*times, *self.values, *self.keys, *(column for column, _ in self.qualities)]


def find_layouts(header: Header, name: str, options: ReadOptions, notes: list[str]) -> list[Layout]:
    columns = [column for column in header.columns if not column.is_void]
    if not header.present:  # then only its place names a column, even one that starts empty
        columns = header.columns[columns[0].place : columns[-1].place + 1]
    if options.time_column is None and (pairs := _pairs(columns, options)):
        return pairs
    time = find_time(columns, options)
    rest = [column for column in columns if time is None or column not in time.columns]
    if time is not None and (long := _long(time, rest, header.present)):
        unused = [column for column in rest if column.kind == "number" and column not in long.columns]
        if names := [column.heading for column in unused if not _is_bookkeeping(column, True, time)]:
            notes.append(f"read as tag, time and value; set aside {words.listing(names)}")
        return [long]
    aside = [column for column in rest if _is_bookkeeping(column, header.present, time)]
    if named := [column.heading for column in aside if column.heading]:
        notes.append(f"set aside, as they hold times or row numbers: {words.listing(named)}")
    rest = [column for column in rest if column not in aside]
    judges = _quality_columns(rest)
    values = [column for column in rest if column.place not in judges]
    if not values:
        raise InputError("there are no columns of values")
    at = {column.place: order for order, column in enumerate(values)}
    qualities = [
        (header.columns[place], [at[other] for other in judged if other in at])
        for place, judged in judges.items()
    ]
    tags = _names(values, header.present, name)
    for _, judged in qualities:
        if len(judged) == 1:  # FI101.Value beside FI101.Quality
            tags[judged[0]] = _without_value_suffix(tags[judged[0]])
    return [Layout(time, values, tags, qualities=qualities)]


def is_one_series(values: list[Column]) -> bool:
    """A lone column headed Value: the file holds one tag, and is named after it."""
    return len(values) == 1 and values[0].word in words.VALUE


def _names(values: list[Column], has_header: bool, file_name: str) -> list[str]:
    if not has_header:
        return list(unnamed_columns(len(values)))
    if is_one_series(values):
        return [Path(file_name.removesuffix(".gz")).stem]
    return [column.heading or f"column {column.place + 1}" for column in values]


def _is_bookkeeping(column: Column, has_header: bool, time: TimeColumns | None) -> bool:
    if column.kind in TIME_KINDS or (time is not None and time.is_echo(column)):
        return True
    if time is not None and time.columns[0].heading == "_time" and column.word in words.INFLUX_FRAMING:
        return True
    if not has_header or (column.word and column.word not in words.ROW_NUMBER):
        return False
    cells = [cell for cell in column.cells if is_number(cell)]
    if len(cells) < 2 or not all(cell.isascii() and cell.isdigit() for cell in cells):
        return False
    numbers = [int(cell) for cell in cells]
    if not column.word:
        return column.place == 0 and len(set(numbers)) == len(numbers)
    return rises_or_falls(numbers)


def _quality_columns(columns: list[Column]) -> dict[int, list[int]]:
    """The place of each quality column of a wide table, with the places of the values that it judges."""
    owners = {_without_value_suffix(column.heading): column.place for column in columns}
    judges: dict[int, list[int]] = {}
    bare = []
    for column in columns:
        stem, word = words.split_suffix(words.without_count(column.heading))
        if column.word in _JUDGES or not stem:
            if (word in _JUDGES or stem or not word) and _holds_quality(column, owned=False):
                bare.append(column.place)
        elif stem in owners and word in _JUDGES and _holds_quality(column, owned=True):
            judges[column.place] = [owners[stem]]
    values = [column.place for column in columns if column.place not in judges and column.place not in bare]
    for place in bare:
        before = [other for other in values if other < place]
        judges[place] = values if len(bare) == 1 else before[-1:]
    return judges


def _without_value_suffix(heading: str) -> str:
    stem, suffix = words.split_suffix(heading)
    return stem if stem and suffix in words.VALUE else heading


def _holds_quality(column: Column, *, owned: bool) -> bool:
    """Where no code is telling the heading must be: a Pump_Status of 0 and 1 is a tag."""
    cells = [cell for cell in column.cells if cell]
    if looks_like_quality(cells):
        return True
    codes = r"0x\w+|0|-?\d{10}|-\d{3}"
    if re.search("quality|statuscode|valid|questionable", column.word):
        codes += "|1|(?i:true|false|bad.*|good.*)"
    elif column.word.startswith("sts"):  # FactoryTalk: empty, or a letter for the fault
        codes = "[A-Z]"
    elif not owned:
        return False
    return all(re.fullmatch(codes, cell) for cell in cells)


def _long(time: TimeColumns, rest: list[Column], has_header: bool) -> Layout | None:
    qualities = [column for column in rest if column.word in _JUDGES]
    rest = [column for column in rest if column not in qualities]
    numbers = [column for column in rest if column.kind == "number" and not time.is_echo(column)]
    texts = [column for column in rest if column.kind == "text" and column.word not in words.UNIT]
    values = [column for column in rest if column.word in words.VALUE]
    keys = sorted((column for column in rest if column.word in words.TAG), key=_key_rank)
    numbers = [column for column in numbers if column not in keys]
    if not has_header and len(numbers) == 2 and texts and looks_like_quality(numbers[1].cells):
        qualities = [numbers.pop()]
    if not has_header:
        qualities += [column for column in texts if looks_like_quality(column.cells)]
    if not keys and len(numbers) == 1:
        keys = [
            column for column in texts if all(column.cells[:20]) and not looks_like_quality(column.cells)
        ][:1]
    if not keys and values and len(numbers) == 2:
        keys = [column for column in numbers if re.search("(id|index|number)$", column.word)][:1]
        keys = [column for column in keys if len(set(column.cells)) < len(column.cells) / 2]
    values = values or (numbers if len(numbers) == 1 else [])
    if not keys or not values or (keys[0].kind != "text" and values[0].word not in words.VALUE):
        return None
    if any(column.heading == "_field" for column in keys):  # InfluxDB: all other columns are its tags
        more = [column for column in rest if column.word not in words.INFLUX_FRAMING and column not in values]
    else:
        more = [column for column in rest if column.word in words.TAG_QUALIFIER]
    keys += [column for column in more if column not in keys]
    unit = next((column for column in rest if column.word in words.UNIT), None)
    return Layout(time, values, keys=keys, unit=unit, qualities=[(column, [0]) for column in qualities])


def _key_rank(column: Column) -> tuple[bool, bool]:
    """Names before numbers, and Tag before Name, which may be a description."""
    return column.kind != "text", "tag" not in column.word


def _pairs(columns: list[Column], options: ReadOptions) -> list[Layout]:
    """A time column for each tag, as from PI DataLink, a WinCC trend or Kepware's wide table."""
    stamps = [column for column in columns if column.kind == "stamp" or _is_tag_time(column)]
    if len(stamps) < 2:
        return []
    by_suffix: dict[str, dict[str, Column]] = {}
    for column in columns:
        stem, suffix = column.stem_and_suffix
        role = "time" if column in stamps else "value" if suffix in words.VALUE else suffix
        by_suffix.setdefault(stem, {})[role] = column
    named = {stem: group for stem, group in by_suffix.items() if stem and {"time", "value"} <= group.keys()}
    if len(named) == len(stamps):
        return [
            _pair(group["time"], group["value"], stem, list(group.values()), options)
            for stem, group in named.items()
        ]
    layouts = []
    for stamp, end in zip(
        stamps, [*(stamp.place for stamp in stamps[1:]), columns[-1].place + 1], strict=True
    ):
        group = [column for column in columns if stamp.place < column.place < end]
        values = [column for column in group if column.stem_and_suffix[1] not in words.QUALITY]
        if len(values) != 1 or values[0].word in words.TAG:
            return []
        tag = values[0].heading if values[0].word and values[0].word not in words.VALUE else stamp.heading
        layouts.append(_pair(stamp, values[0], _without_value_suffix(tag), group, options))
    return layouts


def _is_tag_time(column: Column) -> bool:
    """A numeric time such as FI101_TIMESTAMP."""
    return words.is_time_heading(column.stem_and_suffix[1]) and time_in(column) is not None


def _pair(stamp: Column, value: Column, tag: str, group: list[Column], options: ReadOptions) -> Layout:
    qualities = [column for column in group if column.stem_and_suffix[1] in words.QUALITY]
    time = TimeColumns([stamp], options.time_format or time_in(stamp))
    return Layout(time, [value], [tag], qualities=[(column, [0]) for column in qualities])
