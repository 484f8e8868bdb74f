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
    splat,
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
    """Whether any row is degraded."""
    complete = _copy_rows(frame, values, stop - first)
    frame.latest, codes = stop - 1, frame.codes
    if complete and frame.filled == frame.depth and frame.tainted == frame.frozen_after == 0:
        for row in range(first, stop):
            codes[row] = OK
        return False
    any_degraded = False
    for row in range(first, stop):
        codes[row] = code = _status(frame, sample_of(frame, row), complete)
        any_degraded |= code == DEGRADED
    return any_degraded


@inline
def _copy_rows(frame: Frame, row: Doubles, count: int) -> bool:
    """Whether they are all complete."""
    ring, head, slots, span = frame.ring, frame.head, frame.slots, frame.tag_span
    tags, columns, used, summed = frame.tags, frame.columns, frame.used, splat(0.0)
    for _ in range(count):
        head = (head if head > 0 else slots) - 1
        slot, tag = offset(ring, head * span), 0
        while tag < tags:
            values = (
                load_within(row, tag, tags) if tags == columns else gather_first(row, used, tag, tags - tag)
            )
            if count > 1:
                prefetch(row, _CELLS_AHEAD + tag)
            values = nan_beyond(values, MAX_MAGNITUDE)
            store(slot, tag, values)
            summed, tag = summed + values, tag + LANES
        row = offset(row, columns)
    frame.head = head
    return bool(count_nan(summed) == 0)


@inline
def _status(frame: Frame, sample: Doubles, complete: bool) -> int:
    """An unusable sample empties the ring, so that no window ever spans it."""
    missing = 0
    for tag in range(0, 0 if complete else frame.tags, LANES):
        missing += count_nan(load(sample, tag))
    if missing > frame.max_missing or (frame.frozen_after > 0 and _is_frozen(frame, sample)):
        frame.filled = frame.tainted = 0
        return INVALID
    frame.filled = min(frame.filled + 1, frame.depth)
    frame.tainted = frame.depth if missing > 0 else max(frame.tainted - 1, 0)
    return WARMING if frame.filled < frame.depth else DEGRADED if frame.tainted > 0 else OK


@inline
def _is_frozen(frame: Frame, slot: Doubles) -> bool:
    changed = 0
    for tag in range(0, frame.tags, LANES):
        values = load(slot, tag)
        changed += count_changed(values, load(frame.last_row, tag))
        store(frame.last_row, tag, values)
    frame.still_run = 1 if changed > 0 else min(frame.still_run, frame.frozen_after) + 1
    return frame.still_run > frame.frozen_after
