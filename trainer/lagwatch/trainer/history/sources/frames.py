"""Tables whose columns have names and types: Parquet files, and pandas and polars frames."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from lagwatch.shared_format.errors import InputError
from lagwatch.trainer.history.sources.source import HEAD_ROWS, Chunk
from lagwatch.trainer.history.table import spans
from lagwatch.trainer.history.words import is_time_heading

QUERY_CELLS = 2**24


class Frame:
    separator: str | None = None
    has_schema = True

    def __init__(self, name: str, frame: pl.LazyFrame, headings: list[str] | None = None) -> None:
        self.name = name
        self._frame = frame
        with _reading():
            self._names = frame.collect_schema().names()
            if not self._names:
                raise InputError("there are no columns")
            self._length: int = frame.select(pl.len()).collect().item()
            first = self._slice(0, HEAD_ROWS // 4).cast(pl.String).fill_null("")
        self.head = [[cell.strip() for cell in row] for row in (headings or self._names, *first.rows())]

    def _slice(self, first: int, rows: int, queries: int = 1) -> pl.DataFrame:
        """Polars maps the file, and what a query touches stays resident until it ends: so ask for little."""
        step = -(-len(self._names) // queries)
        groups = (range(len(self._names))[at : at + step] for at in range(0, len(self._names), step))
        parts = (self._frame.select(pl.nth(group)).slice(first, rows).collect() for group in groups)
        return pl.DataFrame([_plain(column).alias(str(at)) for at, column in enumerate(chain(*parts))])

    def chunks(self, start: int, width: int, numeric: Collection[int], mark: str) -> Iterator[Chunk]:
        rows = max(QUERY_CELLS // width, 1)
        for first in range(0, self._length, rows):
            with _reading():
                cells = self._slice(first, rows, 1 if rows >= self._length else 8)
            for span in spans(len(cells), width):
                yield Chunk.whole(cells[span], first + span.start + 1, (first + span.stop) / self._length)
            del cells


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"the table is damaged: {str(error).splitlines()[0]}") from None


def _plain(column: pl.Series) -> pl.Series:
    """Numbers, times or text."""
    kind = column.dtype
    if kind == pl.Boolean:
        return column.cast(pl.Int8)
    if kind == pl.Duration:
        return column.dt.total_microseconds().cast(pl.Datetime("us", "UTC"))
    if kind.is_nested() or kind in (pl.Binary, pl.Object):
        return pl.repeat(str(kind), len(column), eager=True)
    return column if kind.is_numeric() or kind.is_temporal() else column.cast(pl.String)


def parquet_file(path: Path) -> Frame:
    # An absolute path cannot be taken for a URL.
    return Frame(str(path), pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False))


def memory_frame(data: Any) -> Frame:
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return Frame("the frame", data.lazy())
    # Column by column, as polars would need pyarrow to convert the whole.
    columns = [(str(name), column) for name, column in data.items()]
    levels = [data.index.get_level_values(level) for level in range(data.index.nlevels)]
    for level in reversed(levels):
        if level.dtype.kind in "MmO" or is_time_heading(str(level.name)):
            columns.insert(0, (str(level.name or "index"), level.to_series()))
    series = [_from_pandas(column).alias(str(at)) for at, (_, column) in enumerate(columns)]
    return Frame("the frame", pl.DataFrame(series).lazy(), [name for name, _ in columns])


def _from_pandas(column: Any) -> pl.Series:
    kind = column.dtype.kind
    if kind == "M" and column.dt.tz is not None:
        return _from_pandas(column.dt.tz_convert(None)).dt.replace_time_zone("UTC")
    if kind in "Mm":
        return pl.Series(column.dt.as_unit("us").to_numpy())
    if kind in "iu" and not column.hasnans:
        return pl.Series(column.to_numpy())
    if kind in "fiub":
        return pl.Series(column.to_numpy("float64", na_value=float("nan")))
    texts = [None if absent else str(cell) for cell, absent in zip(column, column.isna(), strict=True)]
    return pl.Series(texts, dtype=pl.String)
