"""The circular lag buffer: takes in samples and decides their status."""

import math

from lagwatch.runtime.kernel.frame import Doubles, Frame
from lagwatch.runtime.kernel.jit import inline
from lagwatch.runtime.kernel.lanes import (
    count_changed,
    count_nan,
    gather_first,
    load,
    load_within,
    nan_beyond,
    offset,
    prefetch,
    store,
)
from lagwatch.shared_format.model import LANES, MAX_MAGNITUDE
from lagwatch.shared_format.results import Status

OK, WARMING, DEGRADED, INVALID = map(int, (Status.OK, Status.WARMING, Status.DEGRADED, Status.INVALID))
_CELLS_AHEAD = 1024  # far enough to hide the wait for memory


@inline
def is_scored(code: int) -> bool:
    return (code == OK) | (code == DEGRADED)


@inline
def sample_of(frame: Frame, row: int) -> Doubles:
    """Rows count from the block's start, so its past has negative ones."""
    slot = frame.head + frame.latest - row
    return offset(frame.ring, (slot if slot < frame.slots else slot - frame.slots) * frame.tag_span)


@inline
def is_lost(frame: Frame, row: int, tag: int) -> bool:
    return math.isnan(sample_of(frame, row)[tag])


@inline
def admit(frame: Frame, values: Doubles, first: int, stop: int) -> bool:
    """Whether any row is degraded. An unusable row empties the ring, so that no window ever spans it."""
    head, filled, tainted, depth, any_degraded = frame.head, frame.filled, frame.tainted, frame.depth, False
    for row in range(first, stop):
        head = (head if head > 0 else frame.slots) - 1
        slot = offset(frame.ring, head * frame.tag_span)
        missing = _copy_used(frame, offset(values, (row - first) * frame.columns), slot, stop - first > 1)
        if missing > frame.max_missing or (frame.frozen_after > 0 and _is_frozen(frame, slot)):
            code, filled, tainted = INVALID, 0, 0
        elif missing + tainted == 0 and filled == depth:
            code = OK
        else:
            filled, tainted = min(filled + 1, depth), depth if missing > 0 else max(tainted - 1, 0)
            code = WARMING if filled < depth else DEGRADED if tainted > 0 else OK
            any_degraded |= code == DEGRADED
        frame.codes[row] = code
    frame.head, frame.filled, frame.tainted, frame.latest = head, filled, tainted, stop - 1
    return any_degraded


@inline
def _copy_used(frame: Frame, row: Doubles, slot: Doubles, more_follow: bool) -> int:
    tags, used, all_used = frame.tags, frame.used, frame.tags == frame.columns
    tag = missing = 0
    while tag < tags:
        values = load_within(row, tag, tags) if all_used else gather_first(row, used, tag, tags - tag)
        if more_follow:
            prefetch(row, _CELLS_AHEAD + tag)
        values = nan_beyond(values, MAX_MAGNITUDE)
        missing += count_nan(values)
        store(slot, tag, values)
        tag += LANES
    return missing


@inline
def _is_frozen(frame: Frame, slot: Doubles) -> bool:
    changed = 0
    for tag in range(0, frame.tags, LANES):
        values = load(slot, tag)
        changed += count_changed(values, load(frame.last_row, tag))
        store(frame.last_row, tag, values)
    frame.still_run = 1 if changed > 0 else min(frame.still_run, frame.frozen_after) + 1
    return frame.still_run > frame.frozen_after
