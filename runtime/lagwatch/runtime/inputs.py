"""Turns what a Python caller passes, from lists to data frames, into rows in the model's column order."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lagwatch.runtime.frame_times import NO_GAPS, rows_after_gaps, time_columns
from lagwatch.shared_format import InputError, Model
from lagwatch.shared_format.arrays import Floats, Integers
from lagwatch.shared_format.clock import to_microseconds
from lagwatch.shared_format.model import unnamed_columns
from lagwatch.shared_format.names import match_names
from lagwatch.shared_format.period import is_same


def as_row(model: Model, row: Any) -> Floats:
    """A dict or a pandas Series is matched by name."""
    if hasattr(row, "keys") and (_is_named(model) or isinstance(row, dict)):
        row = _by_name(model, row, list(row.keys()), ())
    values = np.array(_numbers(row), np.float64)
    if values.shape != (len(model.columns),):
        raise InputError(f"a row must hold {len(model.columns)} values, but its shape is {values.shape}")
    return values


def as_rows(model: Model, data: Any) -> tuple[NDArray[Any], Integers]:
    """A table of numbers, and the rows that follow a gap in a frame's times."""
    gaps = NO_GAPS
    if hasattr(data, "columns"):
        clocks = time_columns(data)
        gaps = rows_after_gaps(model, data, clocks)
        names = [name for name in data.columns if name not in clocks]
        data = _by_name(model, data, names, (len(data),)).T if _is_named(model) else data[names].to_numpy()
    elif hasattr(data, "tags"):
        data = _from_history(model, data)
    rows = _numbers(data)
    if rows.shape[1:] != (len(model.columns),):
        raise InputError(f"the data must have {len(model.columns)} columns, but its shape is {rows.shape}")
    return rows, gaps


def _from_history(model: Model, history: Any) -> Any:
    """The history reader's result, which has a row of NaN for each gap already."""
    if model.period and history.period and not is_same(*map(to_microseconds, (history.period, model.period))):
        raise InputError(
            f"the history has a period of {history.period:g} s; read it with period={model.period:g}"
        )
    values = history.values[:]
    if not _is_named(model):
        return values
    return _by_name(model, dict(zip(history.tags, values.T, strict=True)), history.tags, (len(values),)).T


def _is_named(model: Model) -> bool:
    return model.columns[0] != "x0" or model.columns != unnamed_columns(len(model.columns))


def _by_name(model: Model, source: Any, names: Sequence[Any], shape: tuple[int, ...]) -> Floats:
    values = np.full((len(model.columns), *shape), np.nan)
    places = match_names(model.tags, [str(name) for name in names])
    for column, place in zip(model.used, places, strict=True):
        values[column] = _numbers(source[names[place]], f"{names[place]}: ")
    return values


def _numbers(data: Any, label: str = "") -> NDArray[Any]:
    try:
        if isinstance(data, np.ma.MaskedArray):
            data = np.ma.filled(data.astype(np.float64), np.nan)
        values = np.asarray(data)
        if values.dtype.kind == "O":
            values = values.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{label}values must be numbers, with NaN where missing: {error}") from error
    if values.dtype.kind not in "fiub":
        raise InputError(f"{label}values must be numbers, with NaN where missing, not {values.dtype}")
    return values
