"""The times of a pandas or polars frame, and the gaps in them."""

import re
from datetime import UTC, datetime
from typing import Any

import numpy as np

from lagwatch.shared_format import InputError, Model
from lagwatch.shared_format.arrays import Integers
from lagwatch.shared_format.clock import EPOCH, MICROSECOND, format_length, to_microseconds
from lagwatch.shared_format.period import changing_periods, check_not_slower, steady_step
from lagwatch.shared_format.ticks import find_ticks

NO_GAPS: Integers = np.empty(0, np.int64)
_WRITTEN_TIME = re.compile(r"\s*\d{1,4}([-./ ])\w{1,9}\1\d{2,4}[T ]+\d\d?:\d\d")


def time_columns(frame: Any) -> list[Any]:
    """Their names, datetimes first."""
    kinds = dict(zip(frame.columns, frame.dtypes, strict=True))
    names = [
        name for name, kind in kinds.items() if _is_time(kind) or (_is_text(kind) and _is_clock(frame[name]))
    ]
    return sorted(names, key=lambda name: not str(kinds[name]).lower().startswith(("datetime", "timestamp")))


def rows_after_gaps(model: Model, frame: Any, clocks: list[Any]) -> Integers:
    """By the frame's index, or else by the first of its columns `clocks`."""
    if model.period is None or len(frame) < 2:
        return NO_GAPS
    if hasattr(frame, "index") and _is_clock(frame.index):
        column = frame.index
    elif clocks:
        column = frame[clocks[0]]
    else:
        return NO_GAPS
    return _find_gaps(_microseconds(column), model.period)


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


def _find_gaps(times: Integers, seconds: float) -> Integers:
    """Each row must get one result. So times that the history reader would sort or regrid are refused."""
    period = to_microseconds(seconds)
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
        f"lagwatch.trainer.history.as_history(frame, period={seconds:g}), which is on that grid"
    )
