"""The circular lag buffer: takes in a sample, decides its status, and gives the standardised window."""

from lagwatch.runtime.kernel.frame import Doubles, Frame
from lagwatch.runtime.kernel.jit import inline
from lagwatch.runtime.kernel.lanes import (
    count_changed,
    count_nan,
    gather_first,
    load,
    load_first,
    nan_beyond,
    offset,
    store,
)
from lagwatch.shared_format.model import LANES, MAX_MAGNITUDE
from lagwatch.shared_format.results import Status

OK, WARMING, DEGRADED, INVALID = map(int, (Status.OK, Status.WARMING, Status.DEGRADED, Status.INVALID))


@inline
def admit(frame: Frame, row: Doubles) -> int:
    """An unusable row empties the ring, so that no window ever spans it."""
    frame.head = (frame.head if frame.head > 0 else frame.depth) - 1
    slot = offset(frame.ring, frame.head * frame.tag_span)
    missing = _copy_used(frame, row, slot)
    if missing > frame.max_missing or (frame.frozen_after > 0 and _is_frozen(frame, slot)):
        frame.filled = frame.tainted = 0
        return INVALID
    frame.tainted = frame.depth if missing > 0 else max(frame.tainted - 1, 0)
    frame.filled = min(frame.filled + 1, frame.depth)
    if frame.filled < frame.depth:
        return WARMING
    return DEGRADED if frame.tainted > 0 else OK


@inline
def _copy_used(frame: Frame, row: Doubles, slot: Doubles) -> int:
    tags, used, all_used = frame.tags, frame.used, frame.tags == frame.columns
    tag = missing = 0
    while tag < tags:
        if not all_used:
            values = gather_first(row, used, tag, tags - tag)
        elif tag + LANES <= tags:
            values = load(row, tag)
        else:
            values = load_first(row, tag, tags - tag)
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


@inline
def standardise(frame: Frame, z: Doubles, ahead: int) -> None:
    """The window, or as much as is known of the one `ahead` samples on.

    Each lag writes whole strips; the next lag overwrites the zeros that spill over.
    """
    tags, span, depth, position = frame.tags, frame.tag_span, frame.depth, frame.head
    ring, means, inverse_scales = frame.ring, frame.means, frame.inverse_scales
    for lag in range(ahead, depth):
        tag = 0
        while tag < tags:
            centred = load(ring, position * span + tag) - load(means, lag * span + tag)
            store(z, lag * tags + tag, centred * load(inverse_scales, lag * span + tag))
            tag += LANES
        position = position + 1 if position + 1 < depth else 0
