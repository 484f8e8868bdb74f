"""Fills the missing cells of a window with their mean given the cells that are there."""

import math

from lagwatch.runtime.kernel.frame import Doubles, Frame
from lagwatch.runtime.kernel.jit import inline, subroutine
from lagwatch.runtime.kernel.lanes import count_nan, load, offset, splat, store
from lagwatch.runtime.kernel.projection import project_row
from lagwatch.shared_format.model import LANES


@subroutine
def estimate_missing(frame: Frame, row: int) -> None:
    z = offset(frame.z, row * frame.z_span)
    if _find_gaps(frame, z):
        _prepare_estimator(frame)
    count = frame.gap_count
    strips = (count + LANES - 1) // LANES
    project_row(z, frame.coupling, frame.width, strips, frame.gap_pull)
    project_row(frame.gap_pull, frame.gap_inverse, count, strips, frame.gap_fill)
    lost, first = frame.lost, row * frame.tag_span
    for tag in range(frame.tags):
        lost[first + tag] = 0
    for gap in range(count):
        cell = frame.gaps[gap]
        z[cell] = -frame.gap_fill[gap]
        if cell < frame.tags:
            lost[first + cell] = 1


@inline
def _find_gaps(frame: Frame, z: Doubles) -> bool:
    """List the missing cells and zero them. True if they are not those of last time."""
    gaps, count, changed = frame.gaps, 0, False
    for start in range(0, frame.width, LANES):
        if count_nan(load(z, start)) > 0:
            for cell in range(start, start + LANES):
                if math.isnan(z[cell]):
                    changed |= gaps[count] != cell
                    gaps[count], z[cell] = cell, 0.0
                    count += 1
    changed |= count != frame.gap_count
    frame.gap_count = count
    return changed


@inline
def _place(row: int, column: int, rows: int) -> int:
    """Where an element lies in a matrix of strips."""
    return (column // LANES * rows + row) * LANES + column % LANES


@inline
def _prepare_estimator(frame: Frame) -> None:
    count, width = frame.gap_count, frame.width
    for gap in range(count):
        missing = frame.gaps[gap]
        for cell in range(width):
            high, low = max(cell, missing), min(cell, missing)
            frame.coupling[_place(cell, gap, width)] = frame.precision[high * (high + 1) // 2 + low]
    for start in range(0, count, LANES):
        for gap in range(count):
            values = load(frame.coupling, _place(frame.gaps[gap], start, width))
            store(frame.gap_inverse, _place(gap, start, count), values)
    _invert(frame.gap_inverse, count, frame.gap_pull)


@inline
def _invert(matrix: Doubles, size: int, factors: Doubles) -> None:
    """Gauss-Jordan elimination in place. A positive definite matrix needs no pivoting."""
    for pivot in range(size):
        for row in range(size):
            place = _place(row, pivot, size)
            factors[row], matrix[place] = matrix[place], 1.0 if row == pivot else 0.0
        reciprocal = splat(1.0 / factors[pivot])
        for start in range(0, size, LANES):
            strip = offset(matrix, start * size)
            pivot_row = load(strip, pivot * LANES) * reciprocal
            for row in range(size):
                store(strip, row * LANES, load(strip, row * LANES) - splat(factors[row]) * pivot_row)
            store(strip, pivot * LANES, pivot_row)
