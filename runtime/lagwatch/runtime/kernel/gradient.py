"""The gradient, from which blame follows: the precision times a standardised window."""

from lagwatch.runtime.kernel.frame import Doubles, Frame
from lagwatch.runtime.kernel.jit import inline, spliced
from lagwatch.runtime.kernel.lanes import Lanes, multiply_add, splat, total
from lagwatch.runtime.kernel.memory import load, offset, store
from lagwatch.runtime.kernel.products import (
    Table,
    add_estimates,
    cycles_before,
    multiply_block,
    result_of,
    results_at,
)
from lagwatch.runtime.kernel.projection import FUSED, project_block, whole_matrix
from lagwatch.runtime.kernel.views import Rows
from lagwatch.shared_format.model import LANES

BAND = 4  # lines of the precision that share the traffic of the gradient


@inline
def times_precision(frame: Frame, z: Doubles, gradient: Doubles) -> None:
    """For one row, fetching the matrix is the cost. Its lower half serves as both halves."""
    weights = frame.precision_bands
    for start in range(0, frame.width, LANES):
        store(gradient, start, splat(0.0))
    for cell in range(0, frame.width, BAND):
        values = splat(z[cell]), splat(z[cell + 1]), splat(z[cell + 2]), splat(z[cell + 3])
        a, b, c, d, start = splat(0.0), splat(0.0), splat(0.0), splat(0.0), 0
        while start <= cell:
            strip, down = load(z, start), load(gradient, start)
            a, down = _both_ways(load(weights, 0), strip, values[0], a, down)
            b, down = _both_ways(load(weights, LANES), strip, values[1], b, down)
            c, down = _both_ways(load(weights, 2 * LANES), strip, values[2], c, down)
            d, down = _both_ways(load(weights, 3 * LANES), strip, values[3], d, down)
            store(gradient, start, down)
            weights, start = offset(weights, BAND * LANES), start + LANES
        gradient[cell] += total(a)
        gradient[cell + 1] += total(b)
        gradient[cell + 2] += total(c)
        gradient[cell + 3] += total(d)


@inline
def _both_ways(weights: Lanes, strip: Lanes, value: Lanes, across: Lanes, down: Lanes) -> tuple[Lanes, Lanes]:
    return multiply_add(weights, strip, across), multiply_add(weights, value, down)


@inline
def _precision(frame: Frame) -> Table:
    columns, products = frame.width - frame.implied_cells, offset(frame.blame_products, frame.implied_cells)
    return Table(frame.blame_weights, frame.blame_bias, columns, frame.blame_span, FUSED, products)


@inline
def gradient_of(frame: Frame, row: int) -> Doubles:
    return offset(result_of(frame, _precision(frame), row), -frame.implied_cells)


@spliced
def write_gradients(frame: Frame, scored: Table, first: int, stop: int) -> None:
    """For a block. The newest sample's cells need only the errors in `scored`, times a triangle."""
    multiply_block(frame, _precision(frame), stop, Rows(frame.series, 0))
    add_estimates(frame, _precision(frame), first, stop)
    for phase in range(frame.cycle):
        y, rest = results_at(frame, scored, phase), results_at(frame, _precision(frame), phase)
        errors = Rows(offset(y.values, frame.components), y.stride)
        for start in range(0, frame.implied_cells, LANES):
            strip = whole_matrix(
                offset(frame.implied_weights, start * frame.implied_cells), start + LANES, LANES
            )
            target = Rows(offset(rest.values, start - frame.implied_cells), rest.stride)
            project_block(FUSED, errors, cycles_before(frame, stop), strip, target, Rows(y.values, 0))
