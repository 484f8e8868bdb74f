"""Turns what a Python caller passes, from lists to data frames, into rows in the model's column order."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lagwatch.shared_format import InputError, Model
from lagwatch.shared_format.arrays import Floats, Integers
from lagwatch.shared_format.clock import MICROSECOND, SECOND, skips_seconds
from lagwatch.shared_format.model import unnamed_columns
from lagwatch.shared_format.names import match_names

_NO_GAPS: Integers = np.empty(0, np.int64)
_PERIOD_TOLERANCE = 0.05
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")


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
    gaps = _NO_GAPS
    if hasattr(data, "columns"):
        clocks = [
            name for name, kind in zip(data.columns, data.dtypes, strict=True) if _is_clock(data, name, kind)
        ]
        if _is_time(getattr(getattr(data, "index", None), "dtype", None)):
            gaps = _find_gaps(model, data.index)
        elif clocks:
            gaps = _find_gaps(model, data[clocks[0]])
        names = [name for name in data.columns if name not in clocks]
        data = _by_name(model, data, names, (len(data),)).T if _is_named(model) else data[names].to_numpy()
    rows = _numbers(data)
    if rows.shape[1:] != (len(model.columns),):
        raise InputError(f"the data must have {len(model.columns)} columns, but its shape is {rows.shape}")
    return rows, gaps


def _is_named(model: Model) -> bool:
    return model.columns[0] != "x0" or model.columns != unnamed_columns(len(model.columns))


def _is_time(kind: object) -> bool:
    return str(kind).lower().startswith(("date", "timestamp"))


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


def _is_clock(frame: Any, name: Any, kind: object) -> bool:
    """Times as ISO 8601 text count too: that is how `read_csv` leaves them."""
    if str(kind).lower() in ("object", "str", "string") and len(frame):
        return bool(_ISO_TIME.match(str(next(iter(frame[name])))))
    return _is_time(kind)


def _microseconds(times: Any) -> Integers:
    if _is_time(times.dtype):
        return np.asarray(times, "datetime64[us]").view(np.int64)
    try:
        moments = [datetime.fromisoformat(str(text)) for text in times.to_list()]
        return np.array([(moment - moments[0]) // MICROSECOND for moment in moments])
    except (TypeError, ValueError) as error:
        raise InputError(f"the frame's column {times.name} is not all times of one kind: {error}") from error


def _find_gaps(model: Model, column: Any) -> Integers:
    if model.period is None or len(column) < 2:
        return _NO_GAPS
    times = _microseconds(column)
    steps = np.diff(times) / (SECOND * model.period)
    if not (times[1:] > times[:-1]).all():
        raise InputError("the frame's times must rise from each row to the next")
    if abs((usual := float(np.quantile(steps, 0.5, method="lower"))) - 1) > _PERIOD_TOLERANCE:
        raise InputError(
            f"the frame has a row every {usual * model.period:g} s, but the model needs one every "
            f"{model.period:g} s; resample it first"
        )
    longest = 2 if model.period == 1 and skips_seconds(times) else 1.5
    return np.flatnonzero((steps < 0.5) | (steps > longest)) + 1
