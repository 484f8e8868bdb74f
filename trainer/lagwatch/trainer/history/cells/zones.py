"""Local times to UTC, through the nights on which the clocks change."""

from datetime import timezone

import numpy as np
import polars as pl

from lagwatch.shared_format.arrays import Integers
from lagwatch.shared_format.clock import DAY, HOUR, SECOND, format_instant
from lagwatch.shared_format.errors import InputError
from lagwatch.trainer.history.instants import find_zone
from lagwatch.trainer.history.logs import NO_TIME, Series


def to_utc(local: Integers, zone_name: str | None, series: Series | None) -> Integers:
    """`local` is in file order, and `series` numbers the tag of each row of a long file.

    A time in the doubled hour is NO_TIME if the file passes through that hour only once.
    """
    for first, last in _steps_back(local, series):
        _check_step_back(first, last, zone_name)
    if zone_name is None:
        return local
    zone = find_zone(zone_name)
    if isinstance(zone, timezone):
        return local - int(zone.utcoffset(None).total_seconds()) * SECOND
    early, late = _both_readings(local, zone_name)
    doubled = np.flatnonzero(early != late)
    if len(doubled):
        newest_first = np.sign(np.diff(local)).sum() < 0
        nights = early[doubled] // (30 * DAY)
        for night in np.unique(nights):
            rows = doubled[nights == night]
            passes = _passes(local, rows[::-1] if newest_first else rows, series)
            rows = rows[::-1] if newest_first else rows
            early[rows] = np.choose(passes, [NO_TIME, early[rows], late[rows]])
    return early


def may_come_twice(local: int) -> bool:
    """In the small hours of a Sunday in autumn, which in the south is April."""
    is_sunday = local // DAY % 7 == 3
    return is_sunday and _wall(local)[5:7] in ("04", "10", "11") and 1 <= local % DAY // HOUR <= 3


def _wall(local: int) -> str:
    return format_instant(local).removesuffix("Z").replace("T", " ")


def _both_readings(local: Integers, zone: str) -> tuple[Integers, Integers]:
    times = pl.Series(local).cast(pl.Datetime("us")).dt
    try:
        early = times.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
        late = times.replace_time_zone(zone, ambiguous="latest", non_existent="null")
    except pl.exceptions.PolarsError:
        raise InputError(f"--timezone {zone!r} is unknown; give a name such as Europe/Berlin") from None
    if early.null_count():
        raise InputError(
            f"the clocks in {zone} skip {_wall(local[early.is_null().arg_true()[0]])}; if the logger "
            "ignores summer time, give its fixed offset, as in --timezone +01:00"
        )
    return early.dt.epoch("us").to_numpy(writable=True), late.dt.epoch("us").to_numpy()


def _passes(local: Integers, rows: Integers, series: Series | None) -> Integers:
    """For each row of a doubled hour, oldest first: 1 or 2 for the pass that it belongs to, or 0."""
    if series is None:
        return _split(local[rows], np.ptp(rows) < len(rows))
    if np.ptp(rows) < len(rows) and np.count_nonzero(np.diff(local[rows]) < 0) == 1:
        return _split(local[rows], True)
    passes = np.zeros(len(rows), np.int64)
    for tag in np.unique(series[rows]):
        own = series[rows] == tag
        between = np.count_nonzero(series[rows[own].min() : rows[own].max() + 1] == tag)
        passes[own] = _split(local[rows[own]], between == own.sum())
    return passes


def _split(times: Integers, together: bool | np.bool_) -> Integers:
    steps = np.diff(times)
    back = np.flatnonzero(steps <= 0 if len(times) == 2 else steps < 0)
    if together and len(back) == 1:
        return np.where(np.arange(len(times)) <= back[0], 1, 2)
    if len(back) == 0 and steps.all():
        return np.zeros(len(times), np.int64)
    start = _wall(int(times.min()))
    raise InputError(
        f"the hour from {start} comes twice when the clocks go back, and the order of the rows "
        "does not tell the two apart; export in UTC or with offsets, or leave the rows in logged order"
    )


def _steps_back(local: Integers, series: Series | None) -> list[list[int]]:
    """Each earlier and later time that lie the wrong way round, in a file that is otherwise in order."""
    if (local[1:] >= local[:-1]).all():
        return []
    if series is not None:
        local = local[np.argsort(series, kind="stable")]
    steps = np.diff(local)
    forward, backward = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    if min(forward, backward) > len(steps) / 5:
        return []
    rows = np.flatnonzero((steps < 0 if forward >= backward else steps > 0) & (np.abs(steps) > HOUR / 3))
    pairs: list[list[int]] = np.sort(np.column_stack([local[rows], local[rows + 1]])).tolist()
    return pairs


def _check_step_back(first: int, last: int, zone_name: str | None) -> None:
    """Sorting would hide these two faults, and with jitter no two times would even clash."""
    if first // DAY != last // DAY:
        return
    step = f"the time steps back from {_wall(last)} to {_wall(first)}"
    hours = first % DAY // HOUR, last % DAY // HOUR
    if hours == (1, 12) and last - first > 11.9 * HOUR:
        raise InputError(f"{step}, as on a 12-hour clock; export with AM and PM, or with 24 hours")
    if zone_name is None and may_come_twice(first) and hours[0] == hours[1]:
        raise InputError(
            f"{step}: the hour comes twice, as when summer time ends; name the plant's zone, as in "
            "--timezone Europe/Berlin"
        )
