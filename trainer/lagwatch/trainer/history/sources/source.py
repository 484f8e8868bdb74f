"""What every kind of file or frame offers to the rest of the reader: cells, with no meaning yet."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
import polars as pl

from lagwatch.shared_format.arrays import Flags, Integers
from lagwatch.shared_format.errors import InputError

HEAD_ROWS = 400
PADDING = " \t\r\n\0\u00a0\u3000"


@dataclass(frozen=True)
class Chunk:
    cells: pl.DataFrame  # a column is text unless the source could tell its type
    lines: Integers  # of each row, as the user would count
    share: float  # of the source that has been read
    short: Flags  # rows with fewer cells than the header
    open_ended: bool = False  # no line break follows the last row, so it may be cut off

    @classmethod
    def whole(cls, cells: pl.DataFrame, line: int, share: float) -> Self:
        return cls(cells, np.arange(line, line + len(cells)), share, np.zeros(len(cells), bool))

    def only(self, rows: Flags) -> Self:
        if rows.all():
            return self
        cells, open_ended = self.cells.filter(rows), self.open_ended and bool(rows[-1])
        return replace(
            self, cells=cells, lines=self.lines[rows], short=self.short[rows], open_ended=open_ended
        )

    def text(self, place: int) -> pl.Series:
        """Without padding, or the quotes that a parser leaves where padding comes before them."""
        cells = self.cells.to_series(place).cast(pl.String).fill_null("").str.strip_chars(PADDING)
        return cells.str.replace(r'^"(.*)"$', "${1}") if cells.str.starts_with('"').any() else cells


class Source(Protocol):
    name: str
    head: list[list[str]]  # the first rows, stripped of padding
    separator: str | None  # None unless the source is text
    has_schema: bool  # the first row of `head` is the header, and all others are data

    def chunks(self, start: int, width: int, numeric: Collection[int], mark: str) -> Iterator[Chunk]:
        """The rows from `start` on. The `numeric` columns may come as floats, read with `mark`."""


def refuse_unsplit(rows: Sequence[Sequence[object]]) -> None:
    """A spreadsheet that expects another separator leaves each line in one cell."""
    last = [cells for row in rows[:HEAD_ROWS] if (cells := [str(cell) for cell in row if cell])][-3:]
    if last and all(len(row) == 1 and re.search(r"\d[,;\t]-?\d", row[0]) for row in last):
        raise InputError(
            f"each row is all in one cell, as in {last[-1][0][:60]!r}; give the file as the historian "
            "exported it, or split the cells with Text to Columns"
        )


def too_many_cells(line: int, cells: int, headings: int) -> InputError:
    return InputError(
        f"line {line} has {cells} cells where the header has {headings}; name every column, and put quotes "
        "around each cell that holds the separator"
    )


def text_frame(rows: Sequence[Sequence[str]], width: int) -> pl.DataFrame:
    """Rows cut or padded to one width. An empty cell is null."""
    columns = {str(at): [row[at] or None if at < len(row) else None for row in rows] for at in range(width)}
    return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
