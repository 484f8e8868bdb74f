"""The signed sums of a window's parts, which the products multiply.

Each plan has loops of its own, in which a part is loaded once for all the sums that it enters.
"""

from collections.abc import Mapping
from typing import Any

from numba import types
from numba.core import cgutils

from lagwatch.runtime.kernel.frame import Frame
from lagwatch.runtime.kernel.jit import emit_case, emits, inline, subroutine
from lagwatch.runtime.kernel.lanes import Builder, Value
from lagwatch.runtime.kernel.memory import emit_load, emit_store, offset
from lagwatch.runtime.kernel.plan import Product, plan
from lagwatch.runtime.kernel.series import window_of, windows_from
from lagwatch.runtime.kernel.views import ROWS, Rows, row_of
from lagwatch.shared_format.model import LANES
from lagwatch.shared_format.parts import PART_COUNTS

_MOST_TURNS = max(PART_COUNTS)
Placed = Mapping[int, Product]  # by their places in the plan


def _mixer_family(kinds: Mapping[int, Placed]) -> Any:
    @emits(types.void(types.int64, ROWS, ROWS))
    def mix(builder: Builder, kind: Value, parts: Value, operands: Value) -> None:
        """`parts` are those of the window at the strand's first turn. Later turns' lie before them."""
        for number, products in kinds.items():
            with emit_case(builder, kind, number):
                _emit_mixer(builder, products, parts, operands)

    return mix


def _emit_mixer(builder: Builder, products: Placed, parts: Value, operands: Value) -> None:
    integer = parts.stride.type
    ages = {part - product.turn for product in products.values() for part in product.signs}
    with cgutils.for_range_slice(builder, integer(0), parts.stride, integer(LANES)) as (cell, _):

        def at(rows: Value, row: int) -> Value:
            return builder.add(builder.mul(integer(row), rows.stride), cell)

        strips = {age: emit_load(builder, parts.values, at(parts, age)) for age in sorted(ages)}
        for place, product in products.items():
            (summed, sign), *rest = (
                (strips[part - product.turn], sign) for part, sign in product.signs.items()
            )
            summed = summed if sign > 0 else builder.fneg(summed)
            for strip, sign in rest:
                summed = builder.fadd(summed, strip) if sign > 0 else builder.fsub(summed, strip)
            emit_store(builder, operands.values, at(operands, place), summed)


_PLACED = {parts: list(enumerate(plan(parts).products)) for parts in PART_COUNTS if parts > 1}
_mix_turn = _mixer_family(
    {
        parts * _MOST_TURNS + turn: {place: product for place, product in placed if product.turn == turn}
        for parts, placed in _PLACED.items()
        for turn in range(parts)
    }
)
_mix_strand = _mixer_family(
    {
        parts: {place: product for place, product in placed if len(product.signs) > 1}
        for parts, placed in _PLACED.items()
    }
)


@inline
def _operands(frame: Frame, cycle: int, strand: int) -> Rows:
    """One for each product."""
    start = (strand * frame.product_count * frame.cycles + cycle) * frame.part_span
    return Rows(offset(frame.operands, start), frame.cycles * frame.part_span)


@inline
def mix_live(frame: Frame, strand: int, turn: int) -> Rows:
    """The operands of the turn's products."""
    operands = _operands(frame, 0, 0)
    _mix_turn(frame.parts * _MOST_TURNS + turn, Rows(window_of(frame, strand), frame.part_cells), operands)
    return Rows(row_of(operands, frame.first_products[turn]), operands.stride)


@subroutine
def mix_block(frame: Frame, first_cycle: int, cycles: int) -> None:
    for cycle in range(first_cycle, first_cycle + cycles):
        for strand in range(frame.strands):
            parts = Rows(window_of(frame, cycle * frame.cycle + strand), frame.part_cells)
            _mix_strand(frame.parts, parts, _operands(frame, cycle, strand))


@inline
def block_operands(frame: Frame, strand: int, turn: int, product: int) -> Rows:
    """The product's, in each cycle. An operand of one part is never negated, so it needs no copy."""
    part = frame.sole_parts[product]
    if part < 0:
        return Rows(row_of(_operands(frame, 0, strand), product), frame.part_span)
    windows = windows_from(frame, turn * frame.strands + strand, frame.cycle)
    return Rows(offset(windows.values, part * frame.part_cells), windows.stride)
