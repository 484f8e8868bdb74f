"""Pointers, and the loads and stores of eight values. Nothing checks a bound that it is not given."""

from llvmlite import ir
from numba import types
from numba.core import cgutils

from lagwatch.runtime.kernel.jit import emits, inline
from lagwatch.runtime.kernel.lanes import LANES_TYPE, VECTOR, Builder, Lanes, Value, emit_call, emit_splat
from lagwatch.shared_format.model import LANES

DOUBLES = types.CPointer(types.float64)
INTEGERS = types.CPointer(types.int64)
BYTES = types.CPointer(types.uint8)


def emit_load(builder: Builder, pointer: Value, index: Value) -> Value:
    return builder.load(_vector_at(builder, pointer, index), align=8)


def emit_store(builder: Builder, pointer: Value, index: Value, vector: Value) -> None:
    builder.store(vector, _vector_at(builder, pointer, index), align=8)


def _vector_at(builder: Builder, pointer: Value, index: Value) -> Value:
    return builder.bitcast(builder.gep(pointer, [index]), VECTOR.as_pointer())


def _first_lanes(builder: Builder, count: Value) -> Value:
    places = ir.VectorType(count.type, LANES)(list(range(LANES)))
    return builder.icmp_signed("<", places, emit_splat(builder, count))


def _masked(builder: Builder, pointer: Value, index: Value, count: Value) -> tuple[Value, Value, Value]:
    """The address, its alignment and the mask."""
    return _vector_at(builder, pointer, index), ir.IntType(32)(8), _first_lanes(builder, count)


load = emits(LANES_TYPE(DOUBLES, types.int64))(emit_load)
store = emits(types.void(DOUBLES, types.int64, LANES_TYPE))(emit_store)


def _emit_offset(builder: Builder, pointer: Value, count: Value) -> Value:
    return builder.gep(pointer, [count])


offset = emits(DOUBLES(DOUBLES, types.int64))(_emit_offset)
offset_bytes = emits(BYTES(BYTES, types.int64))(_emit_offset)


@emits(types.void(BYTES))
def clear_bytes(builder: Builder, pointer: Value) -> None:
    """One for each lane."""
    cgutils.memset(builder, pointer, ir.IntType(64)(LANES), 0)


@emits(DOUBLES(types.int64))
def doubles_at(builder: Builder, address: Value) -> Value:
    return builder.inttoptr(address, ir.DoubleType().as_pointer())


is_null = emits(types.boolean(DOUBLES))(cgutils.is_null)


@emits(INTEGERS(types.int64))
def integers_at(builder: Builder, address: Value) -> Value:
    return builder.inttoptr(address, address.type.as_pointer())


def emit_prefetch(builder: Builder, pointer: Value, index: Value) -> None:
    """A hint to bring memory into the second cache. It is harmless past the end of a buffer."""
    for_reading, second_level, as_data = map(ir.IntType(32), (0, 2, 1))
    address = builder.gep(pointer, [index])
    emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), address, for_reading, second_level, as_data)


prefetch = emits(types.void(DOUBLES, types.int64))(emit_prefetch)


@emits(LANES_TYPE(DOUBLES, types.int64, types.int64))
def _load_first(builder: Builder, pointer: Value, index: Value, count: Value) -> Value:
    """Reads no memory past `count` values; the other lanes are zero."""
    place = _masked(builder, pointer, index, count)
    return emit_call(builder, f"llvm.masked.load.v{LANES}f64.p0", VECTOR, *place, VECTOR(None))


@inline
def load_within(pointer: Value, index: int, length: int) -> Lanes:
    """Zeros from `length` on."""
    return load(pointer, index) if index + LANES <= length else _load_first(pointer, index, length - index)


@emits(types.void(DOUBLES, types.int64, types.int64, LANES_TYPE))
def _store_first(builder: Builder, pointer: Value, index: Value, count: Value, vector: Value) -> None:
    place = _masked(builder, pointer, index, count)
    emit_call(builder, f"llvm.masked.store.v{LANES}f64.p0", ir.VoidType(), vector, *place)


@inline
def store_within(pointer: Value, index: int, length: int, vector: Lanes) -> None:
    """Writes nothing from `length` on."""
    if index + LANES <= length:
        store(pointer, index, vector)
    else:
        _store_first(pointer, index, length - index, vector)


@emits(LANES_TYPE(DOUBLES, INTEGERS, types.int64, types.int64))
def gather_first(builder: Builder, pointer: Value, places: Value, index: Value, count: Value) -> Value:
    """The values at eight places, which must all be readable; lanes past `count` are zero."""
    vector = VECTOR(None)
    for lane in range(LANES):
        place = builder.load(builder.gep(places, [builder.add(index, index.type(lane))]))
        value = builder.load(builder.gep(pointer, [place]))
        vector = builder.insert_element(vector, value, ir.IntType(32)(lane))
    return builder.select(_first_lanes(builder, count), vector, VECTOR(None))
