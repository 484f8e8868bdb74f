"""Windows times a table of weights, with the products that neighbouring windows share made once."""

from typing import NamedTuple

from lagwatch.runtime.kernel.combination import MOST_TERMS, combine
from lagwatch.runtime.kernel.frame import Doubles, Frame
from lagwatch.runtime.kernel.jit import inline, spliced, subroutine
from lagwatch.runtime.kernel.memory import doubles_at, offset
from lagwatch.runtime.kernel.operands import block_operands, mix_live
from lagwatch.runtime.kernel.projection import project_blends, project_block, project_half
from lagwatch.runtime.kernel.status import DEGRADED
from lagwatch.runtime.kernel.views import Matrix, Rows, Terms
from lagwatch.shared_format.model import LANES


class Table(NamedTuple):
    """Weights for centred cells. For a block, each strip goes on with the blends of its parts."""

    weights: Doubles
    bias: Doubles
    columns: int
    span: int
    kind: int  # of tile, for a block
    products: Doubles  # (cycles, strands, product_count, span)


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
    return Rows(
        offset(table.products, product * table.span), frame.strands * frame.product_count * table.span
    )


@inline
def cycles_before(frame: Frame, stop: int) -> int:
    return (stop + frame.cycle - 1) // frame.cycle


@inline
def _matrix(frame: Frame, table: Table, place: int, next_place: int) -> Matrix:
    weights = offset(table.weights, place * LANES)
    bias = table.bias if frame.parts == 1 else doubles_at(0)
    return Matrix(weights, table.columns, frame.part_cells, frame.strip_cells, next_place - place, bias)


@inline
def _add_up(frame: Frame, table: Table, strand: int, turn: int, cycles: int) -> None:
    terms = Terms(frame.uses, frame.ones, turn * frame.parts, (turn + 1) * frame.parts, table.span, LANES)
    products = _products(frame, table, strand * frame.product_count)
    results = results_at(frame, table, turn * frame.strands + strand)
    combine(table.bias, terms, products, cycles, table.columns, results)


@spliced
def multiply_live(frame: Frame, table: Table, phase: int) -> None:
    # Each sample starts on the weights where the last one ended, as those are still in the cache.
    frame.backwards = not frame.backwards
    if frame.parts == 1:
        matrix = _matrix(frame, table, 0, 0)
        project_blends(0, Rows(frame.series, 0), matrix, Rows(table.products, 0), frame.backwards)
    else:
        strand, turn = _multiply_new_products(frame, table, phase)
        _add_up(frame, table, strand, turn, 1)


@subroutine
def _multiply_new_products(frame: Frame, table: Table, present: int) -> tuple[int, int]:
    """Catches up on phases that went unscored. What is still needed of them lies in the present window."""
    strips = Matrix(table.weights, frame.strip_columns, frame.part_cells, frame.strip_cells, 0, doubles_at(0))
    for phase in range(frame.phases_multiplied, present + 1):
        turn, strand = divmod(phase, frame.strands)
        kind, operands = frame.live_kinds[turn], mix_live(frame, strand, turn)
        first = strand * frame.product_count + frame.first_products[turn]
        target = Rows(offset(table.products, first * table.span), table.span)
        project_blends(kind, operands, strips, target, frame.backwards)
        if strips.columns < table.columns:
            corner = Rows(offset(target.values, strips.columns), table.span)
            project_half(kind, operands, frame.half_strip, frame.part_cells, corner)
    frame.phases_multiplied = present + 1
    return strand, turn


@subroutine
def multiply_block(frame: Frame, table: Table, stop: int, upcoming: Rows) -> None:
    """Fetches a block of `upcoming` rows meanwhile. More would hold up the weights."""
    cycles = cycles_before(frame, stop)
    wanted = Rows(upcoming.values, upcoming.stride * frame.parts // frame.product_count + 1)
    for strand in range(frame.strands):
        for turn in range(frame.parts):
            for product in range(frame.first_products[turn], frame.first_products[turn + 1]):
                operands = block_operands(frame, strand, turn, product)
                matrix = _matrix(frame, table, frame.blend_places[product], frame.blend_places[product + 1])
                target = _products(frame, table, strand * frame.product_count + product)
                wanted = project_block(table.kind, operands, cycles, matrix, target, wanted)
            if frame.parts > 1:
                _add_up(frame, table, strand, turn, cycles)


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
