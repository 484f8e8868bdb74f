"""The gradient, from which blame follows: the precision times a standardised window."""

from lagwatch.runtime.kernel.frame import Doubles, Frame
from lagwatch.runtime.kernel.jit import inline
from lagwatch.runtime.kernel.lanes import load, load_within, offset, splat, store, total
from lagwatch.runtime.kernel.products import (
    Table,
    add_estimates,
    cycles_before,
    multiply_block,
    result_of,
    results_at,
)
from lagwatch.runtime.kernel.projection import project_block, whole_matrix
from lagwatch.runtime.kernel.views import Rows
from lagwatch.shared_format.model import LANES


@inline
def times_precision(frame: Frame, z: Doubles, gradient: Doubles) -> None:
    """For one row, fetching the matrix is the cost. Its stored half serves as both halves."""
    line, width = frame.precision, frame.width
    for start in range(0, width, LANES):
        store(gradient, start, splat(0.0))
    # Two lines at a time share the traffic of the gradient. An odd last one pairs with the window's padding.
    for cell in range(0, width, 2):
        below = offset(line, cell + 1) if cell + 1 < width else line
        value, next_value = splat(z[cell]), splat(z[cell + 1])
        across, next_across, start = splat(0.0), splat(0.0), 0
        while start <= cell:
            upper, lower = load_within(line, start, cell), load_within(below, start, cell + 1)
            across, next_across = across + upper * load(z, start), next_across + lower * load(z, start)
            store(gradient, start, load(gradient, start) + (upper * value + lower * next_value))
            start += LANES
        gradient[cell] += total(across) + line[cell] * z[cell]
        if cell + 1 < width:
            gradient[cell + 1] = total(next_across) + below[cell + 1] * z[cell + 1]
        line = offset(below, cell + 2)


@inline
def _precision(frame: Frame) -> Table:
    columns, products = frame.width - frame.implied_cells, offset(frame.blame_products, frame.implied_cells)
    return Table(frame.blame_weights, frame.blame_bias, columns, frame.blame_span, products)


@inline
def gradient_of(frame: Frame, row: int) -> Doubles:
    return offset(result_of(frame, _precision(frame), row), -frame.implied_cells)


@inline
def write_gradients(frame: Frame, scored: Table, first: int, stop: int) -> None:
    """For a block. The newest sample's cells need only the errors in `scored`, times a triangle."""
    multiply_block(frame, _precision(frame), stop, frame.series)
    add_estimates(frame, _precision(frame), first, stop)
    for phase in range(frame.cycle):
        y, rest = results_at(frame, scored, phase), results_at(frame, _precision(frame), phase)
        errors = Rows(offset(y.values, frame.components), y.stride)
        for start in range(0, frame.implied_cells, LANES):
            strip = whole_matrix(
                offset(frame.implied_weights, start * frame.implied_cells), start + LANES, LANES
            )
            target = Rows(offset(rest.values, start - frame.implied_cells), rest.stride)
            project_block(errors, cycles_before(frame, stop), strip, target, y.values)
