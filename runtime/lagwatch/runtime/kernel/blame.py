"""Each tag's contribution, and the value that the other tags imply for it."""

import math

from lagwatch.runtime.kernel.frame import Doubles, Frame
from lagwatch.runtime.kernel.jit import inline
from lagwatch.runtime.kernel.lanes import multiply_add, splat
from lagwatch.runtime.kernel.memory import load, offset, store_within
from lagwatch.runtime.kernel.series import window_of
from lagwatch.runtime.kernel.status import DEGRADED
from lagwatch.shared_format.model import LANES


@inline
def write_blame(
    frame: Frame, row: int, gradient: Doubles, drift: Doubles, out_row: int, out_stop: int
) -> None:
    """It may spill into the rows before `out_stop`, so they must be written later."""
    contributions = offset(frame.contributions, out_row * frame.columns)
    expected = offset(frame.expected, out_row * frame.columns)
    spread = frame.tags < frame.columns
    squares, corrected = (frame.blame_squares, frame.blame_corrected) if spread else (contributions, expected)
    _blame_tags(frame, row, gradient, drift, squares, corrected, (out_stop - out_row) * frame.tags)
    if frame.codes[row] == DEGRADED:
        for gap in range(row * frame.gap_span, frame.row_gap_ends[row]):
            cell = frame.row_gaps[gap]
            if cell < frame.tags:
                squares[cell] = 0.0
                corrected[cell] += frame.row_estimates[gap]
    if spread:
        for column in range(frame.columns):
            contributions[column], expected[column] = 0.0, math.nan
        for tag in range(frame.tags):
            column = frame.used[tag]
            contributions[column], expected[column] = squares[tag], corrected[tag]


@inline
def _blame_tags(
    frame: Frame, row: int, gradient: Doubles, drift: Doubles, squares: Doubles, corrected: Doubles, room: int
) -> None:
    tags, width, roots, window, tag = frame.tags, frame.width, frame.blame_roots, window_of(frame, row), 0
    while tag < tags:
        summed, first = load(drift, tag) * load(drift, tag), tag + width
        root = term = splat(0.0)
        while first > tag:
            first, cell, term = first - tags, tag + width, splat(0.0)
            while cell > first:
                root, roots, cell = load(roots, 0), offset(roots, LANES), cell - tags
                term = multiply_add(root, load(gradient, cell), term)
            summed = multiply_add(term, term, summed)
        store_within(squares, tag, room, summed)
        correction = term * root * load(frame.scales, tag)
        store_within(corrected, tag, room, load(window, tag) - correction - load(frame.minus_centres, tag))
        tag += LANES
