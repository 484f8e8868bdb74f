"""Gives the missing cells of a window their mean given the cells that are there."""

from collections.abc import Callable

from lagwatch.runtime.kernel.frame import Doubles, Frame
from lagwatch.runtime.kernel.jit import inline, subroutine
from lagwatch.runtime.kernel.lanes import splat
from lagwatch.runtime.kernel.memory import load, offset, store
from lagwatch.runtime.kernel.projection import EXACT, project_block, project_row, whole_matrix
from lagwatch.runtime.kernel.series import lost_tags, windows_from
from lagwatch.runtime.kernel.status import DEGRADED
from lagwatch.runtime.kernel.views import Matrix, Rows, row_of, strips_of
from lagwatch.shared_format.model import LANES


@inline
def _project_one(source: Rows, _rows: int, matrix: Matrix, target: Rows) -> None:
    project_row(source.values, matrix, target.values)


@inline
def _project_many(source: Rows, rows: int, matrix: Matrix, target: Rows) -> None:
    project_block(EXACT, source, rows, matrix, target, Rows(source.values, 0))


def _estimator(project: Callable[[Rows, int, Matrix, Rows], None]) -> Callable[[Frame, int, int], None]:
    def estimate(frame: Frame, first: int, end: int) -> None:
        while first < end:
            stop = first + 1
            if frame.codes[first] == DEGRADED:
                if _list_gaps(frame, first):
                    _prepare_estimator(frame)
                stop = _end_of_pattern(frame, first, end)
                rows, count = stop - first, frame.gap_count
                coupling = Matrix(frame.coupling, count, frame.width, frame.width, 0, frame.gap_bias)
                span = strips_of(coupling) * LANES
                pull, fill = Rows(frame.gap_pull, span), Rows(frame.gap_fill, span)
                project(windows_from(frame, first, 1), rows, coupling, pull)
                project(pull, rows, whole_matrix(frame.gap_inverse, count, count), fill)
                _keep_estimates(frame, first, stop, fill)
            first = stop

    estimate.__qualname__ = f"estimate_by_{project.__name__}"  # numba names compiled code after the function
    return subroutine(estimate)


estimate_live, estimate_block = _estimator(_project_one), _estimator(_project_many)


@inline
def _list_gaps(frame: Frame, row: int) -> bool:
    """Whether they differ from those that the estimator was made for."""
    gaps, count, differ = frame.gaps, 0, False
    for lag in range(frame.depth):
        for start in range(0, frame.tags, LANES):
            cell, lost = lag * frame.tags + start, lost_tags(frame, row - lag, start)
            while lost:
                if lost & 1:
                    differ |= gaps[count] != cell
                    gaps[count], count = cell, count + 1
                cell, lost = cell + 1, lost >> 1
    differ |= count != frame.gap_count
    frame.gap_count = count
    return differ


@inline
def _end_of_pattern(frame: Frame, first: int, end: int) -> int:
    """While every sample lacks the same tags, as with a dead transmitter, rows are estimated together."""
    if first + 1 == end:
        return end
    row = first - frame.depth + 2
    while row < end and _lack_the_same(frame, row - 1, row):
        if row > first and frame.codes[row] != DEGRADED:
            break
        row += 1
    return max(row, first + 1)


@inline
def _lack_the_same(frame: Frame, one: int, other: int) -> bool:
    in_only_one = 0
    for start in range(0, frame.tags, LANES):
        in_only_one |= lost_tags(frame, one, start) ^ lost_tags(frame, other, start)
    return in_only_one == 0


@inline
def _keep_estimates(frame: Frame, first: int, stop: int, fill: Rows) -> None:
    """Each row gets its own list, as the next rows may lack other cells."""
    for row in range(first, stop):
        frame.row_gap_ends[row] = row * frame.gap_span + frame.gap_count
    for gap in range(frame.gap_count):
        cell = frame.gaps[gap]
        scale = -frame.scales[cell]
        for row in range(first, stop):
            frame.row_gaps[row * frame.gap_span + gap] = cell
            frame.row_estimates[row * frame.gap_span + gap] = row_of(fill, row - first)[gap] * scale


@inline
def _place(row: int, column: int, rows: int) -> int:
    """Where an element lies in a matrix of strips."""
    return (column // LANES * rows + row) * LANES + column % LANES


@subroutine
def _prepare_estimator(frame: Frame) -> None:
    count, width, coupling = frame.gap_count, frame.width, frame.coupling
    for cell in range(width):  # stale values in the spare lanes could decay into slow subnormal numbers
        store(coupling, _place(cell, (count - 1) // LANES * LANES, width), splat(0.0))
    for gap in range(count):
        missing, column = frame.gaps[gap], offset(coupling, _place(0, gap, width))
        for cell in range(width):
            high, low = max(cell, missing), min(cell, missing)
            column[cell * LANES] = frame.precision[high * (high + 1) // 2 + low]
    for start in range(0, count, LANES):
        strip, bias = offset(coupling, start * width), splat(0.0)
        for gap in range(count):
            store(frame.gap_inverse, _place(gap, start, count), load(strip, frame.gaps[gap] * LANES))
        for cell in range(width):
            weights = load(strip, cell * LANES) * splat(frame.inverse_scales[cell])
            store(strip, cell * LANES, weights)
            bias = bias - splat(frame.shifts[cell]) * weights
        store(frame.gap_bias, start, bias)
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
