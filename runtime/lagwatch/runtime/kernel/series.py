"""The centred samples of a block and its past, newest first, so that every window is a slice.

A missing cell holds -0.0. It multiplies like 0, and no other cell has it.
Samples are written in whole strips from the newest on. Each covers the spill of the one before, and what the
last spills over is put back.
"""

from lagwatch.runtime.kernel.frame import Doubles, Frame
from lagwatch.runtime.kernel.jit import inline
from lagwatch.runtime.kernel.lanes import minus_zeros
from lagwatch.runtime.kernel.memory import load, load_within, offset, prefetch, store
from lagwatch.runtime.kernel.ring import layout_of, read_sample, sample_aged, where_present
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
def _centre(sample: Doubles, tags: int, minus_centres: Doubles, target: Doubles, wanted: Doubles) -> int:
    """Not 0 if a cell of its strips is missing. Fetches as many cells of `wanted`."""
    lost, tag = 0, 0
    while tag < tags:
        prefetch(wanted, tag)
        values = load(sample, tag)
        centred = where_present(values, values + load(minus_centres, tag), -0.0)
        store(target, tag, centred)
        lost, tag = lost | minus_zeros(centred), tag + LANES
    return lost


@inline
def centre_rows(frame: Frame, values: Doubles, first: int, stop: int) -> bool:
    """From the caller's rows, which go on for a window after `stop`. True only if all are complete."""
    layout, centres, count, lost = layout_of(frame), frame.minus_centres, stop - first, 0
    tags, columns = layout.tags, layout.columns
    target, row, wanted = (
        window_of(frame, stop - 1),
        offset(values, count * columns),
        offset(values, _CELLS_AHEAD),
    )
    older = load(target, count * tags)
    whole_strips = tags == columns and frame.width >= LANES  # can be read where they lie
    for _ in range(count):
        row = offset(row, -columns)
        sample = row if whole_strips else read_sample(layout, row, frame.sample)
        lost |= _centre(sample, tags, centres, target, wanted)
        target, wanted = offset(target, tags), offset(wanted, columns)
    store(target, 0, older)
    return lost == 0


@inline
def recall(frame: Frame, row: int, count: int) -> bool:
    """Centres that many samples of the ring, with the newest as `row`. Whether all are complete."""
    older, lost = load(window_of(frame, row - count), 0), 0
    for age in range(count):
        target = window_of(frame, row - age)
        lost |= _centre(sample_aged(frame, age), frame.tags, frame.minus_centres, target, target)
    store(window_of(frame, row - count), 0, older)
    return lost == 0
