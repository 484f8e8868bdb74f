"""Each tag's contribution, and the value that the other tags imply for it."""

import math

from lagwatch.runtime.kernel.frame import Doubles, Frame
from lagwatch.runtime.kernel.jit import inline
from lagwatch.runtime.kernel.lanes import load, offset, splat, store
from lagwatch.runtime.kernel.series import window_of
from lagwatch.runtime.kernel.status import DEGRADED
from lagwatch.shared_format.model import LANES


@inline
def write_blame(frame: Frame, row: int, gradient: Doubles, drift: Doubles, out_row: int) -> None:
    tags, depth, roots, window = frame.tags, frame.depth, frame.blame_roots, window_of(frame, row)
    squares, corrected = frame.blame_squares, frame.blame_corrected
    for tag in range(0, tags, LANES):
        summed, term = load(drift, tag) * load(drift, tag), splat(0.0)
        for first in range(depth - 1, -1, -1):
            term = splat(0.0)
            for lag in range(first, depth):
                root = load(roots, (first * depth + lag) * frame.tag_span + tag)
                term = term + root * load(gradient, lag * tags + tag)
            summed = summed + term * term
        store(squares, tag, summed)
        correction = term * load(roots, tag) * load(frame.scales, tag)
        store(corrected, tag, load(window, tag) - correction + load(frame.centres, tag))
    if frame.codes[row] == DEGRADED:
        for gap in range(row * frame.gap_span, frame.row_gap_ends[row]):
            cell = frame.row_gaps[gap]
            if cell < tags:
                squares[cell] = 0.0
                corrected[cell] += frame.row_estimates[gap]
    contributions = offset(frame.contributions, out_row * frame.columns)
    expected = offset(frame.expected, out_row * frame.columns)
    if tags < frame.columns:
        for column in range(frame.columns):
            contributions[column], expected[column] = 0.0, math.nan
    for tag in range(tags):
        column = frame.used[tag]
        contributions[column], expected[column] = squares[tag], corrected[tag]
