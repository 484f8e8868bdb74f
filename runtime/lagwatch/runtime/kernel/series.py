"""The centred samples of a block and its past, newest first, so that every window is a slice.

A missing cell holds -0.0. It multiplies like 0, and no other cell has it.
Samples are written in whole strips from the newest on. Each covers the spill of the one before, and what the
last spills over is put back.
"""

from lagwatch.runtime.kernel.frame import Doubles, Frame
from lagwatch.runtime.kernel.jit import inline
from lagwatch.runtime.kernel.lanes import (
    count_nan,
    load,
    load_within,
    minus_zero_for_nan,
    minus_zeros,
    offset,
    prefetch,
    splat,
    store,
)
from lagwatch.runtime.kernel.ring import layout_of, read_strip, sample_aged
from lagwatch.runtime.kernel.views import Rows
from lagwatch.shared_format.model import LANES

_CELLS_AHEAD = 4096  # past the rows of one call, which are read backwards


@inline
def window_of(frame: Frame, row: int) -> Doubles:
    """Rows count from the block's start, so its past has negative ones."""
    return offset(frame.series, (frame.block_rows - 1 - row) * frame.tags)


@inline
def windows_from(frame: Frame, row: int, step: int) -> Rows:
    return Rows(window_of(frame, row), -step * frame.tags)


@inline
def lost_tags(frame: Frame, row: int, first_tag: int) -> int:
    """A bit for each of eight tags."""
    bits: int = minus_zeros(load_within(window_of(frame, row), first_tag, frame.tags))
    return bits


@inline
def is_lost(frame: Frame, row: int, tag: int) -> bool:
    return lost_tags(frame, row, tag) & 1 != 0


@inline
def centre_rows(frame: Frame, values: Doubles, first: int, stop: int) -> bool:
    """Straight from the caller's rows. Whether all are complete."""
    layout, centres, count = layout_of(frame), frame.centres, stop - first
    tags, columns = layout.tags, layout.columns
    target, row, summed = window_of(frame, stop - 1), offset(values, count * columns), splat(0.0)
    older = load(target, count * tags)
    for done in range(count):
        row, tag = offset(row, -columns), 0
        while tag < tags:
            prefetch(values, _CELLS_AHEAD + done * columns + tag)
            centred = read_strip(layout, row, tag) - load(centres, tag)
            store(target, tag, minus_zero_for_nan(centred))
            summed, tag = summed + centred, tag + LANES
        target = offset(target, tags)
    store(target, 0, older)
    return bool(count_nan(summed) == 0)


@inline
def recall(frame: Frame, row: int, count: int) -> None:
    """Centres that many samples of the ring, with the newest as `row`."""
    tags, centres = frame.tags, frame.centres
    older = load(window_of(frame, row - count), 0)
    for age in range(count):
        sample, target, tag = sample_aged(frame, age), window_of(frame, row - age), 0
        while tag < tags:
            store(target, tag, minus_zero_for_nan(load(sample, tag) - load(centres, tag)))
            tag += LANES
    store(window_of(frame, row - count), 0, older)
