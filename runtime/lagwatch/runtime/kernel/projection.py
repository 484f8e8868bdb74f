"""Rows times a weight matrix, in register tiles.

The tiles spread across output columns and rows, never along a sum, so their shape never changes the bits.
Weights lie in strips of eight columns, each strip contiguous from its first row to its last.
"""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features

from lagwatch.runtime.kernel.frame import Doubles
from lagwatch.runtime.kernel.jit import emits, inline, subroutine
from lagwatch.runtime.kernel.lanes import (
    DOUBLES,
    VECTOR,
    Builder,
    Value,
    emit_load,
    emit_splat,
    emit_store,
    offset,
)
from lagwatch.shared_format.model import LANES


class Tiles(NamedTuple):
    """The most running sums that fit in the CPU's registers, with room for the operands."""

    single_strips: int
    block_rows: int
    block_strips: int


def _tiles_for_cpu() -> Tiles:
    listed = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    features = listed.split(",")
    if "+avx512f" in features:  # 32 registers of 8
        return Tiles(8, 6, 4)
    if "+avx" in features:  # 16 registers of 4
        return Tiles(5, 6, 1)
    if "+neon" in features:  # 32 registers of 2
        return Tiles(4, 4, 1)
    return Tiles(3, 2, 1)  # 16 registers of 2


SINGLE_STRIPS, TILE_ROWS, BLOCK_STRIPS = _tiles_for_cpu()


def _emit_tile(builder: Builder, rows: int, strips: int, operands: tuple[Value, ...]) -> None:
    source, source_stride, weights, depth, target, target_stride = operands
    integer = depth.type

    def place(count: int, stride: Value, extra: Value) -> Value:
        return builder.add(builder.mul(integer(count), stride), extra)

    sums = {
        (row, strip): cgutils.alloca_once_value(builder, VECTOR(None))
        for row in range(rows)
        for strip in range(strips)
    }
    with cgutils.for_range(builder, depth) as loop:
        columns = [
            emit_load(builder, weights, builder.mul(place(strip, depth, loop.index), integer(LANES)))
            for strip in range(strips)
        ]
        for row in range(rows):
            cell = builder.load(builder.gep(source, [place(row, source_stride, loop.index)]))
            cells = emit_splat(builder, cell)
            for strip, column in enumerate(columns):
                running = sums[row, strip]
                builder.store(builder.fadd(builder.load(running), builder.fmul(cells, column)), running)
    for (row, strip), running in sums.items():
        emit_store(builder, target, place(row, target_stride, integer(strip * LANES)), builder.load(running))


def _tile_family(rows: int, most_strips: int) -> Any:
    """Tiles of `rows` rows and every width up to `most_strips`, chosen by the first argument."""

    @emits(types.void(types.int64, DOUBLES, types.int64, DOUBLES, types.int64, DOUBLES, types.int64))
    def tile(
        builder: Builder,
        strips: Value,
        source: Value,
        source_stride: Value,
        weights: Value,
        depth: Value,
        target: Value,
        target_stride: Value,
    ) -> None:
        for width in range(1, most_strips + 1):
            with builder.if_then(builder.icmp_signed("==", strips, ir.IntType(64)(width))):
                _emit_tile(
                    builder, rows, width, (source, source_stride, weights, depth, target, target_stride)
                )

    return tile


_single_tile = _tile_family(1, SINGLE_STRIPS)
_block_tile = _tile_family(TILE_ROWS, BLOCK_STRIPS)


@inline
def _next_panel(remaining: int, most: int) -> int:
    """Narrow tiles wait on their own sums, so the last two panels share what is left evenly."""
    if remaining <= most:
        return remaining
    return most if remaining >= 2 * most else (remaining + 1) // 2


@subroutine
def project_row(source: Doubles, weights: Doubles, depth: int, strips: int, target: Doubles) -> None:
    done = 0
    while done < strips:
        width = _next_panel(strips - done, SINGLE_STRIPS)
        panel = offset(weights, done * depth * LANES)
        _single_tile(width, source, 0, panel, depth, offset(target, done * LANES), 0)
        done += width


@subroutine
def project_block(
    source: Doubles, stride: int, rows: int, weights: Doubles, depth: int, strips: int, target: Doubles
) -> None:
    """Source and target must have room for `rows` rounded up to whole tiles."""
    done, target_stride = 0, strips * LANES
    while done < strips:
        width = _next_panel(strips - done, BLOCK_STRIPS)
        panel = offset(weights, done * depth * LANES)
        for row in range(0, rows, TILE_ROWS):
            corner = offset(target, row * target_stride + done * LANES)
            _block_tile(width, offset(source, row * stride), stride, panel, depth, corner, target_stride)
        done += width
