"""Windows, read off the ring.

The series holds centred samples, newest first and with 0 where missing. Every window is a slice of it.
"""

from lagwatch.runtime.kernel.frame import Doubles, Frame
from lagwatch.runtime.kernel.jit import inline
from lagwatch.runtime.kernel.lanes import Lanes, load, offset, store, zero_for_nan
from lagwatch.runtime.kernel.ring import DEGRADED
from lagwatch.runtime.kernel.views import Rows
from lagwatch.shared_format.model import LANES


@inline
def window_of(frame: Frame, row: int) -> Doubles:
    return offset(frame.series, (frame.block_rows - 1 - row) * frame.tags)


@inline
def windows_from(frame: Frame, row: int, step: int) -> Rows:
    return Rows(window_of(frame, row), -step * frame.tags)


@inline
def centre(frame: Frame, first: int, stop: int, with_past: bool) -> None:
    """The newest rows. Each writes whole strips, so what spills over is written again."""
    tags, span, slots, ring, centres = frame.tags, frame.tag_span, frame.slots, frame.ring, frame.centres
    slot, target = frame.head, window_of(frame, stop - 1)
    count = stop - first + (frame.depth - 1 if with_past else 0)
    older = load(target, count * tags)
    for _ in range(count):
        sample, tag = offset(ring, slot * span), 0
        while tag < tags:
            store(target, tag, zero_for_nan(load(sample, tag) - load(centres, tag)))
            tag += LANES
        slot, target = slot + 1 if slot + 1 < slots else 0, offset(target, tags)
    store(target, 0, older)


@inline
def standard_strip(frame: Frame, window: Doubles, start: int) -> Lanes:
    return (load(window, start) - load(frame.shifts, start)) * load(frame.inverse_scales, start)


@inline
def standardise(frame: Frame, row: int) -> Doubles:
    """The row's window, with its estimates. The next call overwrites it."""
    window, z = window_of(frame, row), frame.z
    for start in range(0, frame.width, LANES):
        store(z, start, standard_strip(frame, window, start))
    if frame.codes[row] == DEGRADED:
        for gap in range(row * frame.gap_span, frame.row_gap_ends[row]):
            cell = frame.row_gaps[gap]
            z[cell] = (frame.row_estimates[gap] - frame.shifts[cell]) * frame.inverse_scales[cell]
    return z
