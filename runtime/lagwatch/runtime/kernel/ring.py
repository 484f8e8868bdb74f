"""The circular lag buffer: the samples of the latest window, as they came and with NaN where missing."""

from typing import NamedTuple

from lagwatch.runtime.kernel.frame import Doubles, Frame, Int64s
from lagwatch.runtime.kernel.jit import inline
from lagwatch.runtime.kernel.lanes import (
    Lanes,
    count_nan,
    gather_first,
    load_within,
    nan_beyond,
    offset,
    splat,
    store,
)
from lagwatch.shared_format.model import LANES, MAX_MAGNITUDE


class Layout(NamedTuple):
    """Where the tags lie in a caller's row. Unlike the frame's fields, these stay in registers."""

    tags: int
    columns: int
    used: Int64s


@inline
def layout_of(frame: Frame) -> Layout:
    return Layout(frame.tags, frame.columns, frame.used)


@inline
def read_strip(layout: Layout, row: Doubles, tag: int) -> Lanes:
    """Eight tags, with NaN where missing."""
    tags, columns, used = layout
    if tags == columns:
        return nan_beyond(load_within(row, tag, tags), MAX_MAGNITUDE)
    return nan_beyond(gather_first(row, used, tag, tags - tag), MAX_MAGNITUDE)


@inline
def sample_aged(frame: Frame, age: int) -> Doubles:
    slot = frame.head + age
    return offset(frame.ring, (slot if slot < frame.depth else slot - frame.depth) * frame.tag_span)


@inline
def remember(frame: Frame, row: Doubles, count: int) -> bool:
    """Takes in that many rows. Whether all are complete."""
    layout, summed = layout_of(frame), splat(0.0)
    for _ in range(count):
        frame.head = (frame.head if frame.head > 0 else frame.depth) - 1
        sample, tag = sample_aged(frame, 0), 0
        while tag < layout.tags:
            values = read_strip(layout, row, tag)
            store(sample, tag, values)
            summed, tag = summed + values, tag + LANES
        row = offset(row, layout.columns)
    return bool(count_nan(summed) == 0)
