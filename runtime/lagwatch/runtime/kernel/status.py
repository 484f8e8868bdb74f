"""Decides whether a row can be scored, and whether its window is whole."""

from lagwatch.runtime.kernel.frame import Doubles, Frame
from lagwatch.runtime.kernel.jit import inline
from lagwatch.runtime.kernel.lanes import count_bits, count_changed
from lagwatch.runtime.kernel.memory import load, offset, store
from lagwatch.runtime.kernel.ring import layout_of, read_sample
from lagwatch.runtime.kernel.series import lost_tags
from lagwatch.shared_format.model import LANES
from lagwatch.shared_format.results import Status

OK, WARMING, DEGRADED, INVALID = map(int, (Status.OK, Status.WARMING, Status.DEGRADED, Status.INVALID))


@inline
def is_scored(code: int) -> bool:
    return (code == OK) | (code == DEGRADED)


@inline
def write_codes(frame: Frame, values: Doubles, first: int, stop: int, complete: bool) -> bool:
    """Whether all rows are OK."""
    codes = frame.codes
    if complete and frame.filled == frame.depth and frame.tainted == frame.frozen_after == 0:
        for row in range(first, stop):
            codes[row] = OK
        return True
    all_ok = True
    for row in range(first, stop):
        missing = 0
        for tag in range(0, 0 if complete else frame.tags, LANES):
            missing += count_bits(lost_tags(frame, row, tag))
        codes[row] = code = _status(frame, offset(values, (row - first) * frame.columns), missing)
        all_ok &= code == OK
    return all_ok


@inline
def _status(frame: Frame, row: Doubles, missing: int) -> int:
    """An unusable sample empties the ring, so that no window ever spans it."""
    if missing > frame.max_missing or (frame.frozen_after > 0 and _is_frozen(frame, row)):
        frame.filled = frame.tainted = 0
        return INVALID
    frame.filled = min(frame.filled + 1, frame.depth)
    frame.tainted = frame.depth if missing > 0 else max(frame.tainted - 1, 0)
    return WARMING if frame.filled < frame.depth else DEGRADED if frame.tainted > 0 else OK


@inline
def _is_frozen(frame: Frame, row: Doubles) -> bool:
    sample, changed = read_sample(layout_of(frame), row, frame.sample), 0
    for tag in range(0, frame.tags, LANES):
        values = load(sample, tag)
        changed += count_changed(values, load(frame.last_row, tag))
        store(frame.last_row, tag, values)
    frame.still_run = 1 if changed > 0 else min(frame.still_run, frame.frozen_after) + 1
    return frame.still_run > frame.frozen_after
