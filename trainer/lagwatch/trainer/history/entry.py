"""The two ways in: files, and tables that are already in memory."""

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any

import numpy as np

from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.model import unnamed_columns
from lagwatch.shared_format.names import match_names
from lagwatch.trainer.history.options import ReadOptions
from lagwatch.trainer.history.table import History


def read_history(
    paths: Sequence[str | PathLike[str]],
    options: ReadOptions = ReadOptions(),  # noqa: B008
    *,
    tags: Sequence[str] | None = None,
    optional: Sequence[str] = (),
    period: float | None = None,
    progress: Callable[[str, float], None] | None = None,
) -> History:
    import polars as pl

    frames = []
    for path in [paths] if isinstance(paths, str | PathLike) else paths:
        with open(path) as file:
            separator = ";" if ";" in file.readline() else ","
        frames.append(pl.read_csv(str(path), separator=separator, infer_schema_length=None))
    frame = pl.concat(frames)
    times = frame.to_series(0).str.to_datetime(time_unit="us", time_zone="UTC").cast(pl.Int64).to_numpy()
    names = frame.columns[1:]
    if tags is not None:
        names = [names[place] for place in match_names(tags, names)]
    values = frame.select(pl.col(names).cast(pl.Float64, strict=False)).to_numpy(order="c")
    step = float(np.median(np.diff(times))) / 1e6
    return History(tuple(tags or names), ("",) * len(names), values, times, step)


def as_history(data: Any, *, period: float | None = None) -> History:
    if isinstance(data, History):
        return data
    values = np.ascontiguousarray(data, dtype=np.float64)
    if values.ndim != 2:
        raise InputError("the data must be a table")
    tags = tuple(map(str, getattr(data, "columns", unnamed_columns(values.shape[1]))))
    return History(tags, ("",) * len(tags), values, period=period)
