"""How the lines of a text file divide into cells."""

import csv
import re
from collections.abc import Sequence

import polars as pl

from lagwatch.trainer.history.cells.days import time_kind
from lagwatch.trainer.history.cells.numbers import is_number
from lagwatch.trainer.history.sources.source import PADDING

WHITESPACE = " "
_SEPARATORS = ("\t", ";", "|", ",", WHITESPACE)
_SAMPLE_LINES = 24
_SAMPLE_CHARACTERS = 2000
_DIGIT = re.compile(r"\d")

# Between spaces, a date and the time after it are still one cell, and so is the heading "Date Time".
_DATE = r"[0-9]{1,4}(?:[-./][0-9A-Za-z]{1,4}[-./]| [A-Za-z]{3,9} )[0-9]{2,4}"
_STAMP = rf"{_DATE} +[0-9]{{1,2}}:[0-9]\S*(?: [AaPp][Mm]\b)?"
_CELL = rf'"[^"]*"|{_STAMP}(?: [+-][0-9]{{2}}:[0-9]{{2}})?|^\s*(?i:date\s+time|datum\s+(?:uhr)?zeit)\b|\S+'
_PHRASE = r"[A-Za-z][A-Za-z/]*(?: [A-Za-z][A-Za-z/]*\b)+"


def find_separator(lines: Sequence[str]) -> str:
    """The first separator that cuts the lines into numbers and times about as well as any."""
    if stated := re.match(r'"?sep=(.)', lines[0], re.IGNORECASE):
        return stated[1]
    sample = [line[:_SAMPLE_CHARACTERS] for line in lines if _DIGIT.search(line)][-_SAMPLE_LINES:]
    scores: dict[str, float] = {}
    for separator in _SEPARATORS:
        scores[separator] = _score(sample, separator)
        if scores[separator] == 1:  # none can do better
            break
    best = max(scores.values())
    return next(separator for separator, score in scores.items() if score >= best / 2) if best else ","


def is_row_with_another_separator(cell: str, width: int) -> bool:
    line = cell[:_SAMPLE_CHARACTERS]
    return any(
        len(split_line(line, separator)) >= min(max(width, 3), 12)
        and _score([line], separator) > (0.6 if separator == WHITESPACE else 0.3)  # prose has spaces too
        for separator in _SEPARATORS
    )


def _score(lines: Sequence[str], separator: str) -> float:
    divided = lines if separator == WHITESPACE else [line for line in lines if separator in line]
    rows = [row for line in divided if len(row := split_line(line, separator)) > 1]
    cells = [cell for row in rows for cell in row[:12] if cell]
    if len(rows) < len(lines) / 3 or not cells:
        return 0
    return sum(is_number(cell) or time_kind(cell) is not None for cell in cells) / len(cells)


def split_line(line: str, separator: str) -> list[str]:
    if separator == WHITESPACE:
        cells = [cell.strip('"') for cell in re.findall(_CELL, line.removeprefix("#"))]
    else:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def split_head(lines: Sequence[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and the number of lines before each: a quoted heading may run over several."""
    if separator != WHITESPACE:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows, before = [], [0]
        for row in reader:
            cells = [cell.strip(PADDING) for cell in row]
            is_one_line = reader.line_num == before[-1] + 1
            rows.append(cells if is_one_line else [" ".join(cell.splitlines()) for cell in cells])
            before.append(reader.line_num)
        return rows, before
    rows = [split_line(line, separator) for line in lines]
    widths = sorted(len(row) for row in rows if row)
    width = widths[len(widths) // 2] if widths else 0
    for at, line in enumerate(lines):
        if len(rows[at]) > width:  # names with spaces in an aligned table, or state words
            phrases = [cell.strip('" ') for cell in re.findall(f"{_PHRASE}|{_CELL}", line)]
            fitting = [cells for cells in (re.split(r"\s{2,}", line.strip()), phrases) if len(cells) == width]
            rows[at] = fitting[0] if fitting else rows[at]
    return rows, list(range(len(lines) + 1))


def spaces_to_tabs(text: bytes, width: int) -> bytes:
    """Rewrites a whitespace table. Words are joined, as in Bad Input, where a row has too many cells."""
    lines = pl.Series([text.decode()]).str.split("\n").explode(empty_as_null=False)
    cells = lines.str.extract_all(_CELL)
    too_many = cells.list.len() > width
    if too_many.any():
        cells = lines.str.extract_all(f"{_PHRASE}|{_CELL}").zip_with(too_many, cells)
    joined: str = cells.list.join("\t").str.join("\n").item()
    return joined.encode()
