"""A long table: a row for each tag and time."""

import re

from lagwatch.trainer.history import words
from lagwatch.trainer.history.cells.quality import looks_like_quality, says_good
from lagwatch.trainer.history.structure.header import Column
from lagwatch.trainer.history.structure.layout import Layout
from lagwatch.trainer.history.structure.time_columns import TimeColumns


def long_layout(time: TimeColumns, columns: list[Column], has_header: bool) -> Layout | None:
    qualities = [column for column in columns if _is_quality(column, has_header)]
    rest = [column for column in columns if column not in qualities]
    keys = sorted((column for column in rest if column.word in words.TAG), key=_key_rank)
    values = sorted((column for column in rest if words.is_value_heading(column.word)), key=_value_rank)
    texts = [column for column in rest if column.kind == "text" and column.word not in words.UNIT]
    numbers = [column for column in rest if column.kind == "number" and not time.is_echo(column)]
    numbers = [column for column in numbers if column not in keys]
    is_guess = not keys and not values
    if not has_header and len(numbers) == 2 and texts and looks_like_quality(numbers[1].cells):
        qualities.append(numbers.pop())
    if not keys and len(numbers) == 1:
        keys = _unnamed_keys(time, texts)
    if not keys and values and len(numbers) == 2:
        keys = [column for column in numbers if re.search("(id|index|number)$", column.word)][:1]
        keys = [column for column in keys if len(set(column.cells)) < len(column.cells) / 2]
    if not keys or not (values or (len(numbers) == 1 and keys[0].kind == "text")):
        return None
    if any(column.heading == "_field" for column in keys):  # InfluxDB: all other columns are its tags
        more = [column for column in rest if column.word not in words.INFLUX_FRAMING and column not in values]
    else:
        more = [column for column in rest if column.word in words.TAG_QUALIFIER]
    return Layout(
        time,
        values or numbers,
        tags=[numbers[0].heading] if is_guess and has_header else [],
        keys=keys + [column for column in more if column not in keys],
        unit=next((column for column in rest if column.word in words.UNIT), None),
        qualities=[(column, [0]) for column in qualities],
    )


def _is_quality(column: Column, has_header: bool) -> bool:
    """Under another heading the cells must leave no doubt: to judge by an alarm state would hide faults."""
    if column.word in words.JUDGES:
        return True
    if column.kind == "text" and not has_header:
        return looks_like_quality(column.cells)
    if column.kind == "text":
        return (
            column.word not in words.TAG
            and not words.is_value_heading(column.word)
            and says_good(column.cells)
        )
    return words.tag_beside_quality(column.word) == "" and says_good(column.cells)


def _unnamed_keys(time: TimeColumns, texts: list[Column]) -> list[Column]:
    """The first column of names, and each further one that helps to tell the rows of one time apart."""

    def distinct_rows(keys: list[Column]) -> int:
        return len(set(zip(*(column.cells for column in (*time.columns, *keys)), strict=True)))

    keys: list[Column] = []
    for column in texts:
        is_names = all(column.cells[:20]) and not looks_like_quality(column.cells)
        helps = not keys or distinct_rows([*keys, column]) > distinct_rows(keys)
        if is_names and helps and not words.has_unit(column.cells[0]):
            keys.append(column)
    return keys


def _key_rank(column: Column) -> tuple[bool, bool]:
    """Names before numbers, and Tag before Name, which may be a description."""
    return column.kind != "text", "tag" not in column.word


def _value_rank(column: Column) -> bool:
    """Where a row fills several, the whole number is a rounded copy."""
    return re.search("int|long|bool|digital|discrete", column.word) is not None
