"""The innermost loop: a few rows times a few strips of weights, with every running sum in a register.

Tiles spread across output columns and rows, never along a sum, so their shape never changes the bits.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import cycle, pairwise
from typing import Any, NamedTuple

from numba import types
from numba.core import cgutils

from lagwatch.runtime.kernel.jit import emit_case, emits
from lagwatch.runtime.kernel.lanes import (
    VECTOR,
    Builder,
    Value,
    emit_adder_on_multiplier,
    emit_hidden,
    emit_multiply_add,
    emit_resized,
    emit_splat,
)
from lagwatch.runtime.kernel.memory import DOUBLES, emit_load, emit_prefetch, emit_store
from lagwatch.runtime.kernel.plan import Blend
from lagwatch.runtime.kernel.shapes import SHAPES
from lagwatch.runtime.kernel.views import MATRIX, ROWS
from lagwatch.shared_format.model import LANES


class Kind(NamedTuple):
    blends: Sequence[Blend]  # of weights, for each row
    widths: Sequence[int]  # in columns, rising
    cell_lanes: int = LANES  # from one cell's weights to the next
    fused: bool = False  # faster on most CPUs, but without the same bits on all


def tile_family(kinds: Sequence[Kind], *, for_blocks: bool) -> Any:

    @emits(types.void(types.int64, ROWS, MATRIX, ROWS, DOUBLES))
    def tile(
        builder: Builder, kind: Value, source: Value, panel: Value, target: Value, wanted: Value
    ) -> None:
        fetched = wanted if for_blocks else None
        for number, chosen in enumerate(kinds):
            with emit_case(builder, kind, number):
                for fewer, columns in pairwise([0, *chosen.widths]):
                    over = builder.icmp_signed(">", panel.columns, kind.type(fewer))
                    fits = builder.icmp_signed("<=", panel.columns, kind.type(columns))
                    with builder.if_then(builder.and_(over, fits)):
                        _emit_tile(builder, chosen, columns, source, panel, target, fetched)

    return tile


def _emit_tile(
    builder: Builder,
    kind: Kind,
    columns: int,
    source: Value,
    panel: Value,
    target: Value,
    wanted: Value | None,
) -> None:
    integer, lanes = panel.cells.type, [min(columns - start, LANES) for start in range(0, columns, LANES)]
    blends, strips = kind.blends, range(len(lanes))
    crowded = len(blends) > 3 and columns > LANES  # so that it waits for arithmetic units, not for loads
    share_additions = crowded and SHAPES.short_of_adders
    adders = cycle([builder.fadd, emit_adder_on_multiplier(builder)] if share_additions else [builder.fadd])

    def emit_sum(left: Value, right: Value, addend: Value) -> Value:
        if kind.fused:
            return emit_multiply_add(builder, left, right, addend)
        return builder.fadd(addend, builder.fmul(left, right))

    def place(count: int, stride: Value, extra: Value) -> Value:
        return builder.add(builder.mul(integer(count), stride), extra)

    def emit_blend(blend: Blend, strip: int, cell: Value) -> Value:
        cells = (place(strip, panel.strip_cells, place(part, panel.cells, cell)) for part in blend)
        parts = (emit_load(builder, panel.values, builder.mul(at, integer(kind.cell_lanes))) for at in cells)
        return emit_resized(builder, reduce(lambda *pair: next(adders)(*pair), parts), lanes[strip])

    corners = [(row, strip) for row in range(len(blends)) for strip in strips]
    zeros = [emit_resized(builder, VECTOR(None), count) for count in lanes]
    sums = {(row, strip): cgutils.alloca_once_value(builder, zeros[strip]) for row, strip in corners}
    # If LLVM saw how the rows are related, it would step from one to the next for every cell.
    firsts = (builder.mul(integer(row), source.stride) for row in range(len(blends)))
    starts = [emit_hidden(builder, builder.gep(source.values, [first])) for first in firsts]
    with cgutils.for_range(builder, panel.cells) as loop:
        cell = loop.index
        if wanted is not None and len(strips) >= SHAPES.fewest_prefetching_strips:
            emit_prefetch(builder, wanted, builder.mul(cell, integer(LANES)))
            emit_prefetch(builder, panel.values, place(LANES, builder.add(panel.following, cell), integer(0)))
        weights = {
            blend: [emit_blend(blend, strip, cell) for strip in strips] for blend in dict.fromkeys(blends)
        }
        for row, strip in corners:
            if crowded and strip > 0 and row < SHAPES.absorbing_share * len(blends):
                builder.fence("acq_rel", "singlethread")  # no instruction: it keeps LLVM from merging loads
            value = builder.load(builder.gep(starts[row], [cell]))
            values = emit_resized(builder, emit_splat(builder, value), lanes[strip])
            summed = emit_sum(values, weights[blends[row]][strip], builder.load(sums[row, strip]))
            builder.store(summed, sums[row, strip])
    with builder.if_then(cgutils.is_not_null(builder, panel.bias)):
        for row, strip in corners:
            bias = emit_resized(builder, emit_load(builder, panel.bias, integer(strip * LANES)), lanes[strip])
            builder.store(builder.fadd(bias, builder.load(sums[row, strip])), sums[row, strip])
    for row, strip in corners:
        at = place(row, target.stride, integer(strip * LANES))
        emit_store(builder, target.values, at, emit_resized(builder, builder.load(sums[row, strip]), LANES))
