"""Turns what a Python caller passes, from lists to data frames, into rows in the model's column order."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lagwatch.shared_format import InputError, Model
from lagwatch.shared_format.arrays import Floats, Integers
from lagwatch.shared_format.clock import EPOCH, MICROSECOND, format_length, to_microseconds
from lagwatch.shared_format.model import unnamed_columns
from lagwatch.shared_format.names import match_names
from lagwatch.shared_format.period import changing_periods, check_not_slower, is_same, steady_step
from lagwatch.shared_format.ticks import find_ticks

_NO_GAPS: Integers = np.empty(0, np.int64)
_WRITTEN_TIME = re.compile(r"\s*\d{1,4}([-./ ])\w{1,9}\1\d{2,4}[T ]+\d\d?:\d\d")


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
        kinds = zip(data.columns, data.dtypes, strict=True)
        clocks = [
            name for name, kind in kinds if _is_time(kind) or (_is_text(kind) and _is_clock(data[name]))
        ]
        if hasattr(data, "index") and _is_clock(data.index):
            gaps = _find_gaps(model, data.index)
        elif clocks:
            gaps = _find_gaps(model, data[clocks[0]])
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


def _is_time(kind: object) -> bool:
    return str(kind).lower().startswith(("date", "timestamp", "timedelta", "duration"))


def _is_text(kind: object) -> bool:
    return str(kind).lower() in ("object", "str", "string")


def _is_clock(column: Any) -> bool:
    """Times as text count too: that is how `read_csv` leaves them."""
    if _is_text(column.dtype):
        return any(_WRITTEN_TIME.match(str(cell)) for cell in column[:3])
    return _is_time(column.dtype)


def _microseconds(column: Any) -> Integers:
    if _is_time(column.dtype):
        is_elapsed = str(column.dtype).lower().startswith(("timedelta", "duration"))
        times = np.asarray(column, "timedelta64[us]" if is_elapsed else "datetime64[us]")
        for row in np.flatnonzero(np.isnat(times)):
            raise InputError(f"row {row} of the frame has no time; drop it")
        return times.view(np.int64)
    try:
        moments = [datetime.fromisoformat(str(text).strip()) for text in column.to_list()]
        first = EPOCH.replace(tzinfo=moments[0].tzinfo and UTC)
        return np.array([(moment - first) // MICROSECOND for moment in moments])
    except (TypeError, ValueError) as error:
        raise InputError(
            f"the frame's times are text, but not all ISO 8601 of one kind ({error}); make them datetimes"
        ) from error


def _find_gaps(model: Model, column: Any) -> Integers:
    """Each row must get one result. So times that the history reader would sort or regrid are refused."""
    if model.period is None or len(column) < 2:
        return _NO_GAPS
    times, period = _microseconds(column), to_microseconds(model.period)
    for row in np.flatnonzero(times[1:] <= times[:-1]):
        raise InputError(f"the frame's times must rise, but row {row + 1} is no later than the one before it")
    if change := changing_periods(times):
        check_not_slower(change[1], period)
        problem = f"changes its period between {' and '.join(map(format_length, change))}"
    elif (ticks := find_ticks(times, period)) is None:
        if (steady := steady_step(times)) and steady.is_sampled:
            check_not_slower(steady.period, period)
        problem = "has rows at uneven times"
    elif ticks.period != period:
        check_not_slower(ticks.period, period)
        problem = f"has a row every {format_length(ticks.period)}"
    elif ticks.extra:
        problem = f"has {ticks.extra:,} rows between its regular samples"
    else:
        return ticks.after_gaps()
    raise InputError(
        f"the frame {problem}, but the model needs a row every {format_length(period)}; score "
        f"lagwatch.trainer.history.as_history(frame, period={model.period:g}), which is on that grid"
    )
