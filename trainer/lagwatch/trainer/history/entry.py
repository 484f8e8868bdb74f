"""The two ways in: files, and tables that are already in memory."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from lagwatch.shared_format.arrays import Floats
from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.model import unnamed_columns
from lagwatch.shared_format.progress import OnProgress, no_progress
from lagwatch.trainer.history.options import ReadOptions, Wanted
from lagwatch.trainer.history.table import History

_DEFAULTS = ReadOptions()


def read_history(
    paths: str | PathLike[str] | Sequence[str | PathLike[str]],
    options: ReadOptions = _DEFAULTS,
    *,
    tags: Sequence[str] | None = None,
    optional: Collection[str] = (),
    switches: Collection[str] = (),
    period: float | None = None,
    progress: OnProgress = no_progress,
) -> History:
    """One table from any number of files.

    To suit a model, the result has exactly `tags`, at `period`. Those that are `optional` may be absent
    and are then NaN. In `switches`, Off is 0 even if the tag is never On.
    """
    from lagwatch.trainer.history.pipeline import Pipeline, open_source

    files = [Path(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)]
    if not files:
        raise InputError("no file was given")
    pipeline = Pipeline(options, Wanted(tags, optional, switches, period), len(files))
    for path in files:
        pipeline.add(str(path), partial(open_source, path, options), progress)
    return pipeline.finish()


def as_history(data: Any, *, period: float | None = None) -> History:
    """A frame is read like a file. An array or a list of rows is taken as it is."""
    options = ReadOptions(period=period)
    if isinstance(data, History):
        return _at_period(data, options) if period and period != data.period else data
    if any(kind.__name__ in ("DataFrame", "LazyFrame") for kind in type(data).__mro__):
        return _from_frame(data, options)
    values = _as_table(data)
    return History(unnamed_columns(values.shape[1]), ("",) * values.shape[1], values, period=period)


def adapt_history(history: History, name: str, options: ReadOptions, wanted: Wanted) -> History:
    """A finished history with other tags, or at another period."""
    if wanted.tags in (None, history.tags) and {wanted.period, options.period} <= {None, history.period}:
        return history
    from lagwatch.trainer.history.pipeline import Pipeline

    return Pipeline(options, wanted).adapt(history, name)


def _at_period(history: History, options: ReadOptions) -> History:
    if history.period is None:
        return replace(history, period=options.period)
    if history.times is None:
        raise InputError(f"the history has a period of {history.period} s, not {options.period} s")
    return adapt_history(history, "the history", options, Wanted(history.tags))


def _from_frame(data: Any, options: ReadOptions) -> History:
    from lagwatch.trainer.history.pipeline import Pipeline
    from lagwatch.trainer.history.sources.frames import memory_frame

    pipeline = Pipeline(options, Wanted())
    pipeline.add("the frame", partial(memory_frame, data))
    return pipeline.finish()


def _as_table(data: Any) -> Floats:
    try:
        if isinstance(data, np.ndarray) and data.dtype.kind in "cMm":
            raise TypeError(f"its type is {data.dtype}")
        if isinstance(data, np.ma.MaskedArray):
            data = np.ma.filled(data.astype(np.float64), np.nan)
        values = np.ascontiguousarray(data, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"the data must be a table of numbers, or come from read_history: {error}") from None
    if values.ndim != 2 or not values.size:
        raise InputError(
            f"the data must have rows of samples and columns of tags; its shape is {values.shape}"
        )
    return values
