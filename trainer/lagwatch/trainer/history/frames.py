"""Tables whose columns have names and types: Parquet files, and pandas and polars frames."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from lagwatch.shared_format.errors import InputError
from lagwatch.trainer.history.source import HEAD_ROWS, Chunk

CHUNK_CELLS = 2**23


class Frame:
    separator: str | None = None
    has_schema = True

    def __init__(self, name: str, frame: pl.LazyFrame, headings: list[str] | None = None) -> None:
        self.name = name
        with _reading():
            schema = frame.collect_schema()
            self._frame = frame.select(_plain(at, kind) for at, kind in enumerate(schema.dtypes()))
            self._length: int = frame.select(pl.len()).collect().item()
            first = self._frame.head(HEAD_ROWS // 4).cast(pl.String).fill_null("").collect()
        self.head = [[cell.strip() for cell in row] for row in (headings or schema.names(), *first.rows())]

    def chunks(self, start: int, width: int, numeric: Collection[int], mark: str) -> Iterator[Chunk]:
        # One query for each slice: polars maps the file, and what it has touched stays until the query ends.
        rows = max(CHUNK_CELLS // width, 1)
        for first in range(0, self._length, rows):
            with _reading():
                cells = self._frame.slice(first, rows).collect()
            yield Chunk.whole(cells, first + 1, (first + len(cells)) / self._length)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"the table is damaged: {str(error).splitlines()[0]}") from None


def _plain(at: int, kind: pl.DataType) -> pl.Expr:
    column = pl.nth(at)
    if kind == pl.Boolean:
        column = column.cast(pl.Int8)
    elif isinstance(kind, pl.Duration):
        column = column.dt.total_microseconds().cast(pl.Datetime("us", "UTC"))
    elif kind.is_nested() or kind in (pl.Binary, pl.Object):
        column = pl.repeat(str(kind), pl.len())
    elif not (kind.is_numeric() or kind.is_temporal()):
        column = column.cast(pl.String)
    return column.alias(str(at))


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
        if level.name is not None or level.dtype.kind in "MmO":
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
