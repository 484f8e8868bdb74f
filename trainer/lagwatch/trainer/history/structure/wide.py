"""A wide table: a column for each tag, and perhaps columns of quality."""

import re
from pathlib import Path

from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.model import unnamed_columns
from lagwatch.trainer.history import words
from lagwatch.trainer.history.cells.quality import looks_like_quality, says_good
from lagwatch.trainer.history.structure.header import Column
from lagwatch.trainer.history.structure.layout import Layout, is_one_series
from lagwatch.trainer.history.structure.time_columns import TimeColumns


def wide_layout(time: TimeColumns | None, columns: list[Column], has_header: bool, file_name: str) -> Layout:
    judges = _quality_columns(columns)
    values = [column for column in columns if column not in judges]
    if not values:
        raise InputError("there are no columns of values")
    at = {column: order for order, column in enumerate(values)}
    qualities = [
        (judge, [at[column] for column in judged if column in at]) for judge, judged in judges.items()
    ]
    tags = _names(values, has_header, file_name)
    for _, judged in qualities:
        if len(judged) == 1:  # FI101.Value beside FI101.Quality
            tags[judged[0]] = words.without_value_suffix(tags[judged[0]])
    return Layout(time, values, tags, qualities=qualities)


def _names(values: list[Column], has_header: bool, file_name: str) -> list[str]:
    if not has_header:
        return list(unnamed_columns(len(values)))
    if is_one_series(values):
        return [Path(file_name.removesuffix(".gz")).stem]
    return [column.heading or f"column {column.place + 1}" for column in values]


def _quality_columns(columns: list[Column]) -> dict[Column, list[Column]]:
    """Each quality column, with the values that it judges."""
    owners = {words.without_value_suffix(column.heading): column for column in columns}
    loose_owners = {words.squeeze(name): column for name, column in owners.items()}
    judges: dict[Column, list[Column]] = {}
    bare = []
    for column in columns:
        stem, word = words.split_suffix(words.without_count(column.heading))
        is_bare = column.word in words.JUDGES or (not stem and word in words.JUDGES) or not word
        if stem in owners and word in words.JUDGES and not is_bare:
            if _holds_quality(column, owned=True):
                judges[column] = [owners[stem]]
        elif (tag := words.tag_beside_quality(column.word)) and tag in loose_owners:
            if says_good(column.cells) or ("quality" in column.word and _holds_quality(column, owned=False)):
                judges[column] = [loose_owners[tag]]
        elif is_bare and _holds_quality(column, owned=False):
            bare.append(column)
    values = [column for column in columns if column not in judges and column not in bare]
    for judge in bare:
        before = [column for column in values if column.place < judge.place]
        judges[judge] = values if len(bare) == 1 else before[-1:]
    return judges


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
