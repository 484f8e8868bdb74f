"""The circular lag buffer: the samples of the latest window, as they came and with NaN where missing."""

import math
from typing import NamedTuple

from lagwatch.runtime.kernel.frame import Doubles, Frame, Int64s
from lagwatch.runtime.kernel.jit import inline
from lagwatch.runtime.kernel.lanes import Lanes, choose, magnitude, not_over, splat
from lagwatch.runtime.kernel.memory import gather_first, load_within, offset, store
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
def where_present(values: Lanes, present: Lanes, missing: float) -> Lanes:
    return choose(not_over(magnitude(values), splat(MAX_MAGNITUDE)), present, splat(missing))


@inline
def read_sample(layout: Layout, row: Doubles, sample: Doubles) -> Doubles:
    """Fills whole strips, with NaN where missing."""
    (tags, columns, used), tag = layout, 0
    while tag < tags:
        values = load_within(row, tag, tags) if tags == columns else gather_first(row, used, tag, tags - tag)
        store(sample, tag, where_present(values, values, math.nan))
        tag += LANES
    return sample


@inline
def sample_aged(frame: Frame, age: int) -> Doubles:
    slot = frame.head + age
    return offset(frame.ring, (slot if slot < frame.depth else slot - frame.depth) * frame.tag_span)


@inline
def remember(frame: Frame, row: Doubles, count: int) -> None:
    """Takes in that many rows."""
    layout = layout_of(frame)
    for _ in range(count):
        frame.head = (frame.head if frame.head > 0 else frame.depth) - 1
        read_sample(layout, row, sample_aged(frame, 0))
        row = offset(row, layout.columns)
