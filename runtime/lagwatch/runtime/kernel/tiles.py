"""The innermost loop: a few rows times a few strips of weights, with every running sum in a register.

Tiles spread across output columns and rows, never along a sum, so their shape never changes the bits.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

from numba import types
from numba.core import cgutils

from lagwatch.runtime.kernel.jit import emits
from lagwatch.runtime.kernel.lanes import (
    DOUBLES,
    VECTOR,
    Builder,
    Value,
    emit_load,
    emit_prefetch,
    emit_resized,
    emit_splat,
    emit_store,
)
from lagwatch.runtime.kernel.plan import Blend
from lagwatch.runtime.kernel.shapes import BLOCK
from lagwatch.runtime.kernel.views import MATRIX, ROWS
from lagwatch.shared_format.model import LANES


def tile_family(kinds: Sequence[tuple[Sequence[Blend], int]], *, for_blocks: bool) -> Any:
    """Each kind gives the blend of weights for each of its rows, and its greatest width in strips."""
    # A block waits for arithmetic, so it skips a last half strip that holds only padding.
    half = [LANES // 2] if for_blocks else []

    @emits(types.void(types.int64, ROWS, MATRIX, ROWS, DOUBLES))
    def tile(
        builder: Builder, kind: Value, source: Value, panel: Value, target: Value, wanted: Value
    ) -> None:
        fetched = wanted if for_blocks else None
        for number, (blends, widest) in enumerate(kinds):
            with builder.if_then(builder.icmp_signed("==", kind, kind.type(number))):
                for fewer, columns in pairwise([0, *half, *range(LANES, widest * LANES + 1, LANES)]):
                    over = builder.icmp_signed(">", panel.columns, kind.type(fewer))
                    fits = builder.icmp_signed("<=", panel.columns, kind.type(columns))
                    with builder.if_then(builder.and_(over, fits)):
                        _emit_tile(builder, blends, columns, source, panel, target, fetched)

    return tile


def _emit_tile(
    builder: Builder,
    blends: Sequence[Blend],
    columns: int,
    source: Value,
    panel: Value,
    target: Value,
    wanted: Value | None,
) -> None:
    integer, lanes = panel.cells.type, min(columns, LANES)
    width = columns // lanes

    def place(count: int, stride: Value, extra: Value) -> Value:
        return builder.add(builder.mul(integer(count), stride), extra)

    def emit_blend(blend: Blend, strip: int, cell: Value) -> Value:
        cells = (place(strip, panel.strip_cells, place(part, panel.cells, cell)) for part in blend)
        parts = (emit_load(builder, panel.values, builder.mul(at, integer(LANES))) for at in cells)
        return emit_resized(builder, reduce(builder.fadd, parts), lanes)

    corners = [(row, strip) for row in range(len(blends)) for strip in range(width)]
    zeros = emit_resized(builder, VECTOR(None), lanes)
    sums = {corner: cgutils.alloca_once_value(builder, zeros) for corner in corners}
    with cgutils.for_range(builder, panel.cells) as loop:
        cell = loop.index
        if wanted is not None and width >= min(BLOCK.strips, 2):  # else it has no loads to spare
            emit_prefetch(builder, wanted, cell)
            emit_prefetch(builder, panel.values, place(LANES, builder.add(panel.following, cell), integer(0)))
        weights = {
            blend: [emit_blend(blend, strip, cell) for strip in range(width)]
            for blend in dict.fromkeys(blends)
        }
        for row, blend in enumerate(blends):
            value = builder.load(builder.gep(source.values, [place(row, source.stride, cell)]))
            values = emit_resized(builder, emit_splat(builder, value), lanes)
            for strip, column in enumerate(weights[blend]):
                product = builder.fmul(values, column)
                builder.store(builder.fadd(builder.load(sums[row, strip]), product), sums[row, strip])
    for row, strip in corners:
        at = place(row, target.stride, integer(strip * LANES))
        emit_store(builder, target.values, at, emit_resized(builder, builder.load(sums[row, strip]), LANES))
