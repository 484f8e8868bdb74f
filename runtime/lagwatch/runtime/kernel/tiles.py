"""The innermost loop: a few rows times a few strips of weights, with every running sum in a register.

Tiles spread across output columns and rows, never along a sum, so their shape never changes the bits.
"""

import platform
from typing import Any, NamedTuple

from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features

from lagwatch.runtime.kernel.jit import emits
from lagwatch.runtime.kernel.lanes import DOUBLES, VECTOR, Builder, Value, emit_load, emit_splat, emit_store
from lagwatch.shared_format.model import LANES


class Shape(NamedTuple):
    rows: int
    strips: int


def _shapes_for_cpu() -> tuple[Shape, Shape, Shape]:
    """For one row, two, and a block: the most sums that leave registers for the operands."""
    listed = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    features = listed.split(",")
    if "+avx512f" in features:  # 32 registers of 8
        return Shape(1, 8), Shape(2, 6), Shape(6, 4)
    if "+avx" in features:  # 16 registers of 4
        return Shape(1, 5), Shape(2, 2), Shape(6, 1)
    if platform.machine() in ("aarch64", "arm64"):  # 32 registers of 2
        return Shape(1, 4), Shape(2, 2), Shape(4, 1)
    return Shape(1, 3), Shape(2, 1), Shape(2, 1)  # 16 registers of 2


SINGLE, PAIR, BLOCK = _shapes_for_cpu()


def tile_family(shape: Shape) -> Any:
    """Tiles of every width up to the shape's, chosen by their first argument."""
    integer = types.int64

    @emits(types.void(integer, DOUBLES, integer, DOUBLES, integer, integer, integer, DOUBLES, integer))
    def tile(
        builder: Builder,
        strips: Value,
        source: Value,
        source_stride: Value,
        weights: Value,
        cells: Value,
        low: Value,
        high: Value,
        target: Value,
        target_stride: Value,
    ) -> None:
        """Adds cells high - 1 down to low. If high < cells, it goes on from the sums in the target."""

        def place(count: int, stride: Value, extra: Value) -> Value:
            return builder.add(builder.mul(cells.type(count), stride), extra)

        def emit_width(width: int) -> None:
            corners = {
                (row, strip): place(row, target_stride, cells.type(strip * LANES))
                for row in range(shape.rows)
                for strip in range(width)
            }
            sums = {key: cgutils.alloca_once_value(builder, VECTOR(None)) for key in corners}
            with builder.if_then(builder.icmp_signed("<", high, cells)):
                for key, corner in corners.items():
                    builder.store(emit_load(builder, target, corner), sums[key])
            with cgutils.for_range(builder, builder.sub(high, low)) as loop:
                cell = builder.sub(builder.sub(high, cells.type(1)), loop.index)
                columns = [
                    emit_load(builder, weights, builder.mul(place(strip, cells, cell), cells.type(LANES)))
                    for strip in range(width)
                ]
                for row in range(shape.rows):
                    value = builder.load(builder.gep(source, [place(row, source_stride, cell)]))
                    values = emit_splat(builder, value)
                    for strip, column in enumerate(columns):
                        product = builder.fmul(values, column)
                        builder.store(builder.fadd(builder.load(sums[row, strip]), product), sums[row, strip])
            for key, corner in corners.items():
                emit_store(builder, target, corner, builder.load(sums[key]))

        for width in range(1, shape.strips + 1):
            with builder.if_then(builder.icmp_signed("==", strips, strips.type(width))):
                emit_width(width)

    return tile
