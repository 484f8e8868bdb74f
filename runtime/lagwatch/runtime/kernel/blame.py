"""Each tag's contribution, and the value that the other tags imply for it."""

import math

from lagwatch.runtime.kernel.frame import Doubles, Frame
from lagwatch.runtime.kernel.jit import inline
from lagwatch.runtime.kernel.lanes import load, load_first, offset, splat, store, total
from lagwatch.runtime.kernel.ring import DEGRADED
from lagwatch.runtime.kernel.window import window_of
from lagwatch.shared_format.model import LANES


@inline
def times_precision(frame: Frame, z: Doubles, gradient: Doubles) -> None:
    """For one row, fetching the matrix is the cost. Its stored half serves as both halves."""
    line = frame.precision
    for cell in range(frame.width):
        value, across, start = splat(z[cell]), splat(0.0), 0
        if cell % LANES == 0:
            store(gradient, cell, across)
        while start + LANES <= cell:
            weights = load(line, start)
            across = across + weights * load(z, start)
            store(gradient, start, load(gradient, start) + weights * value)
            start += LANES
        weights = load_first(line, start, cell - start)
        own = total(across + weights * load(z, start)) + line[cell] * z[cell]
        store(gradient, start, load(gradient, start) + weights * value)
        gradient[cell] = own
        line = offset(line, cell + 1)


@inline
def write_blame(frame: Frame, row: int, gradient: Doubles, drift: Doubles, out_row: int) -> None:
    """`gradient` is the precision times the row's standardised window."""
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
