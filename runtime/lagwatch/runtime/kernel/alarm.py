"""On-delay, off-delay and deadband. Missing data never clears an alarm."""

from lagwatch.runtime.kernel.frame import Frame
from lagwatch.runtime.kernel.jit import inline, subroutine
from lagwatch.runtime.kernel.ring import DEGRADED


@inline
def update_alarm(frame: Frame, row: int) -> None:
    """For a row with statistics."""
    # Written so that a NaN exceeds.
    frame.exceeds = not ((frame.t2 <= frame.t2_limit) & (frame.spe <= frame.spe_limit))
    frame.over_run = min(frame.over_run + 1, frame.on_delay) if frame.exceeds else 0
    if frame.over_run == frame.on_delay and not frame.alarm:
        _raise_alarm(frame, row)
    if frame.alarm and frame.t2 <= frame.t2_calm and frame.spe <= frame.spe_calm:
        _count_towards_clearing(frame, row)
    else:
        frame.under_run = 0


@inline
def is_lost(frame: Frame, row: int, tag: int) -> bool:
    return bool(frame.codes[row] == DEGRADED and frame.lost[row * frame.tag_span + tag])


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
