"""Windows times a table of weights, with the products that neighbouring windows share made once."""

from typing import NamedTuple

from lagwatch.runtime.kernel.combination import MOST_TERMS, combine
from lagwatch.runtime.kernel.frame import Doubles, Frame
from lagwatch.runtime.kernel.jit import inline, subroutine
from lagwatch.runtime.kernel.lanes import offset
from lagwatch.runtime.kernel.projection import project_blends, project_block, project_half
from lagwatch.runtime.kernel.ring import DEGRADED
from lagwatch.runtime.kernel.views import Matrix, Rows, Terms
from lagwatch.runtime.kernel.window import windows_from
from lagwatch.shared_format.model import LANES


class Table(NamedTuple):
    """Weights for centred cells. For a block, each strip goes on with the blends of its parts."""

    weights: Doubles
    bias: Doubles
    columns: int
    span: int
    kind: int  # of tile, for a block
    products: Doubles  # for each cycle, (product_count, span)


@inline
def result_of(frame: Frame, table: Table, row: int) -> Doubles:
    """It takes the place of the pivot's product, which no other row uses."""
    return results_at(frame, table, row).values


@inline
def results_at(frame: Frame, table: Table, phase: int) -> Rows:
    """That phase's result in each cycle."""
    return _products(frame, table, frame.result_places[phase])


@inline
def _products(frame: Frame, table: Table, product: int) -> Rows:
    """One for each cycle."""
    return Rows(offset(table.products, product * table.span), frame.product_count * table.span)


@inline
def cycles_before(frame: Frame, stop: int) -> int:
    return (stop + frame.cycle - 1) // frame.cycle


@inline
def _matrix(frame: Frame, table: Table, place: int, next_place: int) -> Matrix:
    weights = offset(table.weights, place * LANES)
    return Matrix(weights, table.columns, frame.part_cells, frame.strip_cells, next_place - place)


@inline
def _is_one_part(frame: Frame, product: int) -> bool:
    return bool(frame.first_terms[product + 1] == frame.first_terms[product] + 1)


@inline
def _operands(frame: Frame, product: int, first_cycle: int) -> Rows:
    return Rows(
        offset(frame.operands, (product * frame.cycles + first_cycle) * frame.part_span), frame.part_span
    )


@inline
def _mix(frame: Frame, phase: int, product: int, first_cycle: int, cycles: int) -> None:
    first, stop = frame.first_terms[product], frame.first_terms[product + 1]
    terms = Terms(frame.term_parts, frame.term_signs, first, stop, frame.part_cells, LANES)
    windows = windows_from(frame, first_cycle * frame.cycle + phase, frame.cycle)
    combine(frame.zeros, terms, windows, cycles, frame.part_cells, _operands(frame, product, first_cycle))


@inline
def _add_up(frame: Frame, table: Table, phase: int, cycles: int) -> None:
    terms = Terms(frame.uses, frame.ones, phase * frame.parts, (phase + 1) * frame.parts, table.span, LANES)
    results = results_at(frame, table, phase)
    combine(table.bias, terms, _products(frame, table, 0), cycles, table.columns, results)


@inline
def multiply_live(frame: Frame, table: Table, phase: int) -> None:
    # Each sample starts on the weights where the last one ended, as those are still in the cache.
    frame.backwards = not frame.backwards
    if frame.parts == 1:
        matrix = _matrix(frame, table, 0, 0)
        project_blends(0, Rows(frame.series, 0), matrix, Rows(table.products, 0), frame.backwards)
    else:
        _multiply_new_products(frame, table, phase)
    _add_up(frame, table, phase, 1)


@subroutine
def _multiply_new_products(frame: Frame, table: Table, present: int) -> None:
    """Catches up on phases that went unscored. What is still needed of them lies in the present window."""
    strips = Matrix(table.weights, frame.strip_columns, frame.part_cells, frame.strip_cells, 0)
    for phase in range(frame.phases_multiplied, present + 1):
        first = frame.first_products[phase]
        for product in range(first, frame.first_products[phase + 1]):
            _mix(frame, phase, product, 0, 1)
        kind, operands = frame.live_kinds[phase], _operands(frame, first, 0)
        target = Rows(offset(table.products, first * table.span), table.span)
        project_blends(kind, operands, strips, target, frame.backwards)
        if strips.columns < table.columns:
            corner = Rows(offset(target.values, strips.columns), table.span)
            project_half(kind, operands, frame.half_strip, frame.part_cells, corner)
    frame.phases_multiplied = present + 1


@subroutine
def mix_operands(frame: Frame, first_cycle: int, cycles: int) -> None:
    """An operand of one part needs no copy."""
    for phase in range(frame.cycle):
        for product in range(frame.first_products[phase], frame.first_products[phase + 1]):
            if not _is_one_part(frame, product):
                _mix(frame, phase, product, first_cycle, cycles)


@subroutine
def multiply_block(frame: Frame, table: Table, stop: int, upcoming: Rows) -> None:
    """Fetches a block of `upcoming` rows meanwhile. More would hold up the weights."""
    cycles = cycles_before(frame, stop)
    wanted = Rows(upcoming.values, upcoming.stride * frame.cycle // frame.product_count + 1)
    for phase in range(frame.cycle):
        windows = windows_from(frame, phase, frame.cycle)
        for product in range(frame.first_products[phase], frame.first_products[phase + 1]):
            operands = _operands(frame, product, 0)
            if _is_one_part(frame, product):
                part = frame.term_parts[frame.first_terms[product]]
                operands = Rows(offset(windows.values, part * frame.part_cells), windows.stride)
            matrix = _matrix(frame, table, frame.blend_places[product], frame.blend_places[product + 1])
            target = _products(frame, table, product)
            wanted = project_block(table.kind, operands, cycles, matrix, target, wanted)
        _add_up(frame, table, phase, cycles)


@subroutine
def add_estimates(frame: Frame, table: Table, first: int, stop: int) -> None:
    """The shared products count a missing cell as 0, since its estimate differs from window to window."""
    weights, step = Rows(table.weights, 0), frame.strip_cells * LANES
    for row in range(first, stop):
        if frame.codes[row] == DEGRADED:
            result, end = result_of(frame, table, row), frame.row_gap_ends[row]
            for gap in range(row * frame.gap_span, end, MOST_TERMS):
                last = min(gap + MOST_TERMS, end)
                terms = Terms(frame.row_gaps, frame.row_estimates, gap, last, LANES, step)
                combine(result, terms, weights, 1, table.columns, Rows(result, 0))
