"""Sums of a few vectors, each times its amount."""

from numba import types
from numba.core import cgutils

from lagwatch.runtime.kernel.jit import emit_case, emits
from lagwatch.runtime.kernel.lanes import Builder, Value, emit_splat
from lagwatch.runtime.kernel.memory import DOUBLES, emit_load, emit_store
from lagwatch.runtime.kernel.views import ROWS, TERMS
from lagwatch.shared_format.model import LANES
from lagwatch.shared_format.parts import PART_COUNTS

MOST_TERMS = max(PART_COUNTS)


@emits(types.void(DOUBLES, TERMS, ROWS, types.int64, types.int64, ROWS))
def combine(
    builder: Builder, base: Value, terms: Value, source: Value, rows: Value, cells: Value, target: Value
) -> None:
    """Each row of the target is `base` plus the terms of that row of the source, added in their order."""
    integer = cells.type
    strips = builder.udiv(builder.add(cells, integer(LANES - 1)), integer(LANES))

    def emit_terms(count: int) -> None:
        numbers = [builder.add(terms.first, integer(term)) for term in range(count)]
        places = [builder.load(builder.gep(terms.places, [number])) for number in numbers]
        vectors = [builder.gep(source.values, [builder.mul(place, terms.unit)]) for place in places]
        amounts = [emit_splat(builder, builder.load(builder.gep(terms.amounts, [at]))) for at in numbers]
        with cgutils.for_range(builder, rows) as row, cgutils.for_range(builder, strips) as strip:
            cell = builder.mul(strip.index, integer(LANES))
            at = builder.add(builder.mul(row.index, source.stride), builder.mul(strip.index, terms.step))
            summed = emit_load(builder, base, cell)
            for vector, amount in zip(vectors, amounts, strict=True):
                summed = builder.fadd(summed, builder.fmul(amount, emit_load(builder, vector, at)))
            at = builder.add(builder.mul(row.index, target.stride), cell)
            emit_store(builder, target.values, at, summed)

    # A loop of its own for each count keeps the terms in registers.
    for count in range(1, MOST_TERMS + 1):
        with emit_case(builder, builder.sub(terms.stop, terms.first), count):
            emit_terms(count)
