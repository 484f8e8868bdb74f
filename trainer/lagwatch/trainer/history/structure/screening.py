"""Tells rows of data from blank lines, repeated headers, footers and damage."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from lagwatch.shared_format.arrays import Flags, Floats
from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.readings import is_reading, only_readings
from lagwatch.shared_format.spreadsheet import from_text
from lagwatch.trainer.history import words
from lagwatch.trainer.history.cells.numbers import is_number
from lagwatch.trainer.history.sources.dialect import WHITESPACE, is_row_with_another_separator
from lagwatch.trainer.history.sources.source import Chunk, Source, too_many_cells
from lagwatch.trainer.history.structure.header import Header
from lagwatch.trainer.history.structure.layout import Layout, is_one_series


class RowScreen:
    def __init__(self, source: Source, header: Header, layout: Layout) -> None:
        self._source = source
        self._layout = layout
        self._headings = [column.heading for column in header.columns]
        self._preamble = {_filled(row) for row in source.head[: header.start]}
        self._last = max(column.place for column in layout.columns)
        named = [column.place for column in header.columns if not column.is_void]
        self._beyond = range(max(named) + 1, len(header.columns))  # after a trailing separator
        self._left_out: list[int] = []  # lines with numbers but no time
        self._cut_off: int | None = None

    def report(self, kept: int, notes: list[str]) -> None:
        lines = self._left_out
        if len(lines) > max(10, kept / 20):
            raise InputError(
                f"{len(lines):,} rows have values but no time, the first on line {lines[0]}; fill in the "
                "times, or name the right column with --time-column"
            )
        if lines:
            notes.append(
                f"left out rows with numbers but no time: line {words.listing(list(map(str, lines)))}"
            )
        if self._cut_off:
            notes.append(f"left out line {self._cut_off}, which stops short")

    def data_rows(self, chunk: Chunk, timed: Flags | None) -> Flags:
        """`timed` marks the rows whose time could be read, in a file that has times."""
        keep = self._untimed_rows(chunk) if timed is None else timed.copy()
        others = np.zeros_like(keep) if timed is None else ~timed
        if chunk.open_ended and chunk.short[-1] and chunk.cells[-1, self._last] is None:
            self._cut_off = chunk.lines[-1] if keep[-1] or chunk.text(0)[-1][:1].isdigit() else None
            keep[-1] = others[-1] = False
        if others.any():
            self._refuse_other_separator(chunk.only(others & chunk.short))
            others &= _any_filled(chunk, [column.place for column in self._layout.values])
            for line, row in zip(chunk.lines[others], _text_rows(chunk.only(others)), strict=True):
                self._check_untimed(line, row)
        for place in self._beyond:
            if chunk.cells.to_series(place).null_count() < len(keep):
                for at in np.flatnonzero(keep & chunk.text(place).str.contains("^[+-]?[0-9]").to_numpy()):
                    raise too_many_cells(chunk.lines[at], place + 1, self._beyond.start)
        return keep

    def _refuse_other_separator(self, short: Chunk) -> None:
        """Such a row is all in its first cell, as a footer is."""
        firsts = short.text(0)
        for at in firsts.str.contains(r"\d").arg_true():
            if is_row_with_another_separator(firsts[at], self._beyond.start):
                raise InputError(
                    f"line {short.lines[at]} has another separator than the lines above it; put each table "
                    "in a file of its own and give them all"
                )

    def _check_untimed(self, line: int, row: list[str]) -> None:
        if self._is_header(line, row):
            if not self._layout.keys and is_one_series(self._layout.values):
                raise InputError(
                    f"line {line} starts another table, perhaps of another tag; put each tag in a file "
                    "named after it, or export a column of tag names"
                )
            return
        if not any(is_number(row[column.place]) for column in self._layout.values):
            return
        text = " ".join(self._time_cells(row))
        if re.fullmatch(r"\d\d:\d\d[.,]\d", text):
            raise InputError(
                f"line {line}: the time {text!r} has only minutes and seconds, which is how Excel saves "
                "times with fractions; give the file as the historian exported it"
            )
        if len(re.findall(r"\d", text)) >= 4 and not re.match(r"[^\W\d]{5}|#", text):
            raise InputError(
                f"line {line}: cannot read the time {text[:80]!r}; correct it, or give its form with "
                "--time-format, as in '%d/%m/%Y %H:%M:%S'"
            )
        self._left_out.append(line)

    def _time_cells(self, row: list[str]) -> list[str]:
        return [row[column.place] for column in self._layout.time.columns] if self._layout.time else []

    def _is_header(self, line: int, row: list[str]) -> bool:
        """Refuses one that names other columns, as the rows below it would go to the wrong tags."""
        if _filled(row) in self._preamble or _filled(row) == _filled(self._headings):
            return True
        headings = set(filter(None, self._headings))
        is_time = (
            any(map(words.is_time_heading, self._time_cells(row))) and len(_filled(row)) > len(headings) / 2
        )
        if (is_time or len(headings & set(row)) > len(headings) / 2) and not any(map(is_number, row)):
            raise InputError(
                f"line {line} is another header, with the columns {words.listing(list(filter(None, row)))}; "
                "put each table in a file of its own and give them all"
            )
        return False

    def _untimed_rows(self, chunk: Chunk) -> Flags:
        """Without times a row of empty cells is a sample, but an empty line is not."""
        if self._source.has_schema:
            return np.ones(len(chunk.lines), bool)
        self._refuse_other_separator(chunk.only(chunk.short))
        first = chunk.cells.to_series(0)
        blank = ~_any_filled(chunk, range(chunk.cells.width))
        keep: Flags = ~(blank & (chunk.short | (self._source.separator is None)))
        if first.dtype == pl.String:
            wordy = ~first.str.contains(r"^[\s\d.,+-]+$").fill_null(False).to_numpy() & ~blank
            for at, row in zip(np.flatnonzero(wordy), _text_rows(chunk.only(wordy)), strict=True):
                is_note = chunk.short[at] or words.squeeze(row[0]) in words.SUMMARY or row[0].startswith("#")
                keep[at] = not (self._is_header(chunk.lines[at], row) or (row[0] and is_note))
        return keep

    def whole_rows(self, chunk: Chunk, values: Floats) -> Flags:
        """A short row may just lack its empty last cells. If it has lost one before those, values shift."""
        keep = np.ones(len(values), bool)
        if self._layout.keys:
            return keep
        if chunk.open_ended and _ends_in_mid_number(values[-2:, -1]):
            self._cut_off, keep[-1] = chunk.lines[-1], False
        if not chunk.short.any():
            return keep
        short = chunk.short & chunk.cells.to_series(self._last).is_null().to_numpy()
        empty = np.isnan(values).all(axis=1)
        keep[short & empty] = False
        odd = _ends_out_of_range(values, short & ~empty) if self._source.separator != WHITESPACE else short
        for at in np.flatnonzero(odd & keep):
            if at < len(values) - 1 or chunk.share < 1:
                raise InputError(
                    f"line {chunk.lines[at]} has fewer cells than the header, and which are absent is not "
                    "clear; correct or delete the line"
                )
            self._cut_off, keep[at] = chunk.lines[at], False
        return keep


def _any_filled(chunk: Chunk, places: Sequence[int]) -> Flags:
    return chunk.cells.select(pl.any_horizontal(pl.nth(places).is_not_null())).to_series().to_numpy()


def _ends_in_mid_number(last_two: Floats) -> bool:
    """As 12 after 1247.5, in a file that was copied while it was being written."""
    if len(last_two) < 2 or not is_reading(last_two).all():
        return False
    before, last = last_two
    return bool(last and not last % 1 and before % 1 and abs(last) < abs(before) / 5)


def _ends_out_of_range(values: Floats, short: Flags) -> Flags:
    """Short rows whose last value is far from all that the whole rows have in that column."""
    odd = np.zeros(len(values), bool)
    readings = only_readings(values)
    low = np.fmin.reduce(readings[~short], axis=0, initial=np.nan)
    high = np.fmax.reduce(readings[~short], axis=0, initial=np.nan)
    rows = np.flatnonzero(short)
    ends = values.shape[1] - 1 - np.argmax(~np.isnan(values[rows, ::-1]), axis=1)
    reach = (high - low + np.abs(high) / 100)[ends]
    odd[rows] = (readings[rows, ends] < low[ends] - reach) | (readings[rows, ends] > high[ends] + reach)
    return odd


def _filled(row: list[str]) -> tuple[tuple[int, str], ...]:
    return tuple((place, from_text(cell).removeprefix("# ")) for place, cell in enumerate(row) if cell)


def _text_rows(chunk: Chunk) -> list[list[str]]:
    if not len(chunk.lines):
        return []
    rows = pl.DataFrame([chunk.text(place) for place in range(chunk.cells.width)]).iter_rows()
    # A byte order mark lands in mid-file when files are joined end to end.
    return [[re.sub('^\ufeff"?(.*?)"?$', r"\1", row[0]), *row[1:]] for row in rows]
