"""Each tag's contribution, and the value that the other tags imply for it."""

import math

from lagwatch.runtime.kernel.alarm import is_lost
from lagwatch.runtime.kernel.frame import Doubles, Frame
from lagwatch.runtime.kernel.jit import subroutine
from lagwatch.runtime.kernel.lanes import load, offset, store
from lagwatch.shared_format.model import LANES


@subroutine
def write_blame(frame: Frame, row: int, parts: Doubles, drift: Doubles, out_row: int) -> None:
    """`parts` is the row's window times the blame weights. It is used up."""
    span = frame.tag_span
    z, squares = offset(frame.z, row * frame.z_span), frame.staging
    for tag in range(0, frame.tags, LANES):
        summed = load(drift, tag) * load(drift, tag)
        for lag in range(frame.depth):
            part = load(parts, lag * span + tag)
            summed = summed + part * part
        store(squares, tag, summed)
        value = load(z, tag) * load(frame.scales, tag) + load(frame.means, tag)
        store(parts, tag, value - load(parts, tag) * load(frame.blame_units, tag))
    contributions = offset(frame.contributions, out_row * frame.columns)
    expected = offset(frame.expected, out_row * frame.columns)
    if frame.tags < frame.columns:
        for column in range(frame.columns):
            contributions[column], expected[column] = 0.0, math.nan
    for tag in range(frame.tags):
        column = frame.used[tag]
        contributions[column] = 0.0 if is_lost(frame, row, tag) else squares[tag]
        expected[column] = parts[tag]
