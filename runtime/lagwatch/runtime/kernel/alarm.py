"""On-delay, off-delay and deadband. Missing data never clears an alarm."""

from lagwatch.runtime.kernel.frame import Frame
from lagwatch.runtime.kernel.jit import inline, subroutine
from lagwatch.runtime.kernel.lanes import ALL_LANES, not_over, splat
from lagwatch.runtime.kernel.memory import clear_bytes, load, offset_bytes
from lagwatch.runtime.kernel.series import is_lost
from lagwatch.runtime.kernel.status import is_scored
from lagwatch.shared_format.model import LANES


@inline
def write_alarms(frame: Frame, first: int, stop: int) -> None:
    row = first
    while row < stop:
        if row + LANES <= stop and not frame.alarm and _are_within_limits(frame, row):
            frame.over_run = frame.under_run = 0
            exceeds, alarms = offset_bytes(frame.row_exceeds, row), offset_bytes(frame.row_alarm, row)
            clear_bytes(exceeds)
            clear_bytes(alarms)
        else:
            _write_one_by_one(frame, row, min(row + LANES, stop))
        row += LANES


@inline
def _are_within_limits(frame: Frame, row: int) -> bool:
    t2, spe = load(frame.row_t2, row), load(frame.row_spe, row)
    return bool(not_over(t2, splat(frame.t2_limit)) & not_over(spe, splat(frame.spe_limit)) == ALL_LANES)


@inline
def _write_one_by_one(frame: Frame, first: int, stop: int) -> None:
    for row in range(first, stop):
        t2, spe = frame.row_t2[row], frame.row_spe[row]
        within = (t2 <= frame.t2_limit) & (spe <= frame.spe_limit)  # never with a NaN
        exceeds = not within and is_scored(frame.codes[row])
        if within and not frame.alarm:
            frame.over_run = frame.under_run = 0
        elif within or exceeds:
            _update_alarm(frame, row, exceeds)
        else:
            frame.under_run = 0
        frame.row_exceeds[row], frame.row_alarm[row] = exceeds, frame.alarm


@inline
def _update_alarm(frame: Frame, row: int, exceeds: bool) -> None:
    frame.over_run = min(frame.over_run + 1, frame.on_delay) if exceeds else 0
    if frame.over_run == frame.on_delay and not frame.alarm:
        _raise_alarm(frame, row)
    if frame.alarm and frame.row_t2[row] <= frame.t2_calm and frame.row_spe[row] <= frame.spe_calm:
        _count_towards_clearing(frame, row)
    else:
        frame.under_run = 0


@subroutine
def _raise_alarm(frame: Frame, row: int) -> None:
    frame.alarm = 1
    for tag in range(frame.tags):
        frame.excused[tag] = is_lost(frame, row, tag)


@subroutine
def _count_towards_clearing(frame: Frame, row: int) -> None:
    """A tag lost since the alarm was raised may be its cause, and its estimate always looks healthy."""
    for tag in range(frame.tags):
        if is_lost(frame, row, tag) and not frame.excused[tag]:
            return
    frame.under_run += 1
    if frame.under_run >= frame.off_delay:
        frame.alarm = frame.under_run = 0
        for tag in range(frame.tags):
            frame.excused[tag] = 0
