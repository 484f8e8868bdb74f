"""Fills the missing cells of a window with their mean given the cells that are there."""

import math
from collections.abc import Callable

from lagwatch.runtime.kernel.frame import Doubles, Frame
from lagwatch.runtime.kernel.jit import inline, subroutine
from lagwatch.runtime.kernel.lanes import count_nan, load, offset, splat, store
from lagwatch.runtime.kernel.projection import Projector, project_singly, project_tiled
from lagwatch.runtime.kernel.ring import DEGRADED
from lagwatch.shared_format.model import LANES


def _estimator(project: Projector, name: str) -> Callable[[Frame, int], None]:
    def estimate(frame: Frame, rows: int) -> None:
        """Neighbouring rows that lack the same cells, as with a dead transmitter, are estimated together."""
        first = 0
        while first < rows:
            stop = first + 1
            if frame.codes[first] == DEGRADED:
                z = offset(frame.z, first * frame.z_span)
                if not _has_known_gaps(frame, first):
                    _prepare_estimator(frame, z)
                while stop < rows and frame.codes[stop] == DEGRADED and _has_known_gaps(frame, stop):
                    stop += 1
                width, count, pull = frame.width, frame.gap_count, frame.gap_pull
                strips = (count + LANES - 1) // LANES
                _clear_gaps(frame, first, stop)
                project(z, frame.z_span, stop - first, frame.coupling, width, 0, width, strips, pull)
                project(
                    pull,
                    strips * LANES,
                    stop - first,
                    frame.gap_inverse,
                    count,
                    0,
                    count,
                    strips,
                    frame.gap_fill,
                )
                _fill_gaps(frame, first, stop, strips * LANES)
            first = stop

    estimate.__qualname__ = name  # numba names compiled code after the function
    return subroutine(estimate)


estimate_row = _estimator(project_singly, "estimate_row")
estimate_block = _estimator(project_tiled, "estimate_block")


@inline
def _has_known_gaps(frame: Frame, row: int) -> bool:
    z, missing, listed = offset(frame.z, row * frame.z_span), 0, 0
    for start in range(0, frame.width, LANES):
        missing += count_nan(load(z, start))
    for gap in range(frame.gap_count):
        listed += math.isnan(z[frame.gaps[gap]])
    return missing == listed == frame.gap_count


@inline
def _clear_gaps(frame: Frame, first: int, stop: int) -> None:
    z, lost, gaps, z_span, tag_span = frame.z, frame.lost, frame.gaps, frame.z_span, frame.tag_span
    for place in range(first * tag_span, stop * tag_span):
        lost[place] = 0
    for gap in range(frame.gap_count):
        cell = gaps[gap]
        for row in range(first, stop):
            z[row * z_span + cell] = 0.0
        if cell < frame.tags:
            for row in range(first, stop):
                lost[row * tag_span + cell] = 1


@inline
def _fill_gaps(frame: Frame, first: int, stop: int, span: int) -> None:
    z, fill, gaps = frame.z, frame.gap_fill, frame.gaps
    for row in range(first, stop):
        for gap in range(frame.gap_count):
            z[row * frame.z_span + gaps[gap]] = -fill[(row - first) * span + gap]


@inline
def _place(row: int, column: int, rows: int) -> int:
    """Where an element lies in a matrix of strips."""
    return (column // LANES * rows + row) * LANES + column % LANES


@subroutine
def _prepare_estimator(frame: Frame, z: Doubles) -> None:
    count, width = 0, frame.width
    for cell in range(width):
        if math.isnan(z[cell]):
            frame.gaps[count] = cell
            count += 1
    frame.gap_count = count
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
