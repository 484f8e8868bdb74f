"""Eight float64 values as one numba value. LLVM maps them to whatever registers the CPU has.

Every operation works lane by lane or in a fixed order, so the register width never changes the bits.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from lagwatch.runtime.kernel.jit import emits
from lagwatch.shared_format.model import LANES

type Value = Any  # an LLVM value
type Builder = Any
type Lanes = Any  # in compiled code

VECTOR = ir.VectorType(ir.DoubleType(), LANES)
ALL_LANES = 2**LANES - 1  # as bits
_MINUS_ZEROS = VECTOR([-0.0] * LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


LANES_TYPE = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, VECTOR))


def _define_operator(operation: Callable[..., Any], instruction: str) -> None:
    type_callable(operation)(
        lambda _: lambda left, right: LANES_TYPE if left == right == LANES_TYPE else None
    )
    lower_builtin(operation, LANES_TYPE, LANES_TYPE)(
        lambda _context, builder, _signature, values: getattr(builder, instruction)(*values)
    )


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")


def emit_call(builder: Builder, name: str, result: Any, *operands: Value) -> Value:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


def _shuffle(builder: Builder, vector: Value, places: list[int]) -> Value:
    """A place past the vector's end gives zero."""
    return builder.shuffle_vector(
        vector, vector.type(None), ir.VectorType(ir.IntType(32), len(places))(places)
    )


def emit_resized(builder: Builder, vector: Value, lanes: int) -> Value:
    return _shuffle(builder, vector, list(range(lanes)))


def emit_splat(builder: Builder, scalar: Value) -> Value:
    single = builder.insert_element(ir.VectorType(scalar.type, LANES)(None), scalar, ir.IntType(32)(0))
    return _shuffle(builder, single, [0] * LANES)


def _as_bits(builder: Builder, mask: Value) -> Value:
    return builder.zext(builder.bitcast(mask, ir.IntType(LANES)), ir.IntType(64))


def _count(builder: Builder, mask: Value) -> Value:
    return builder.ctpop(_as_bits(builder, mask))


def _fold(builder: Builder, vector: Value, combine: Callable[[Value, Value], Value]) -> Value:
    while (half := vector.type.count // 2) > 0:
        places = list(range(2 * half))
        vector = combine(_shuffle(builder, vector, places[:half]), _shuffle(builder, vector, places[half:]))
    return builder.extract_element(vector, ir.IntType(32)(0))


def _pick(builder: Builder, comparison: str, left: Value, right: Value) -> Value:
    return builder.select(builder.fcmp_ordered(comparison, left, right), left, right)


splat = emits(LANES_TYPE(types.float64))(emit_splat)


@emits(types.int64(LANES_TYPE, LANES_TYPE))
def not_over(builder: Builder, vector: Value, bound: Value) -> Value:
    """A bit for each lane that is at or under its bound, which a NaN never is."""
    return _as_bits(builder, builder.fcmp_ordered("<=", vector, bound))


@emits(LANES_TYPE(LANES_TYPE))
def magnitude(builder: Builder, vector: Value) -> Value:
    return emit_call(builder, f"llvm.fabs.v{LANES}f64", VECTOR, vector)


@emits(LANES_TYPE(types.int64, LANES_TYPE, LANES_TYPE))
def choose(builder: Builder, bits: Value, if_set: Value, otherwise: Value) -> Value:
    mask = builder.bitcast(builder.trunc(bits, ir.IntType(LANES)), ir.VectorType(ir.IntType(1), LANES))
    return builder.select(mask, if_set, otherwise)


@emits(types.int64(LANES_TYPE))
def minus_zeros(builder: Builder, vector: Value) -> Value:
    """A bit for each lane that holds -0.0."""
    words = (builder.bitcast(side, ir.VectorType(ir.IntType(64), LANES)) for side in (vector, _MINUS_ZEROS))
    return _as_bits(builder, builder.icmp_signed("==", *words))


@emits(types.int64(types.int64))
def count_bits(builder: Builder, bits: Value) -> Value:
    return builder.ctpop(bits)


@emits(types.int64(LANES_TYPE, LANES_TYPE))
def count_changed(builder: Builder, left: Value, right: Value) -> Value:
    """A lane with a NaN on either side has not changed."""
    return _count(builder, builder.fcmp_ordered("!=", left, right))


def emit_multiply_add(builder: Builder, left: Value, right: Value, addend: Value) -> Value:
    """Fused where the CPU can, so its last bit varies unless the product is exact."""
    return emit_call(builder, f"llvm.fmuladd.v{left.type.count}f64", left.type, left, right, addend)


multiply_add = emits(LANES_TYPE(LANES_TYPE, LANES_TYPE, LANES_TYPE))(emit_multiply_add)


def emit_hidden(builder: Builder, word: Value) -> Value:
    """The same integer or pointer, through empty assembly, so that LLVM knows nothing about it."""
    return builder.asm(ir.FunctionType(word.type, [word.type]), "", "=r,0", [word], side_effect=False)


def emit_adder_on_multiplier(builder: Builder) -> Callable[[Value, Value], Value]:
    """It gives left * 1 + right, exactly their sum. LLVM would drop a 1 that it could see."""
    ones = emit_splat(builder, builder.sitofp(emit_hidden(builder, ir.IntType(64)(1)), VECTOR.element))
    return lambda left, right: emit_multiply_add(builder, left, ones, right)


@emits(LANES_TYPE(LANES_TYPE, LANES_TYPE))
def at_most(builder: Builder, vector: Value, bound: Value) -> Value:
    return _pick(builder, "<", vector, bound)


@emits(LANES_TYPE(LANES_TYPE, LANES_TYPE))
def at_least(builder: Builder, vector: Value, bound: Value) -> Value:
    return _pick(builder, ">", vector, bound)


@emits(types.float64(LANES_TYPE))
def first_lane(builder: Builder, vector: Value) -> Value:
    return builder.extract_element(vector, ir.IntType(32)(0))


@emits(types.float64(LANES_TYPE))
def total(builder: Builder, vector: Value) -> Value:
    """((0 + 4) + (2 + 6)) + ((1 + 5) + (3 + 7))"""
    return _fold(builder, vector, builder.fadd)


@emits(LANES_TYPE(LANES_TYPE, LANES_TYPE, LANES_TYPE, LANES_TYPE))
def totals(builder: Builder, a: Value, b: Value, c: Value, d: Value) -> Value:
    """The `total` of each, then zeros."""

    def add(left: Value, right: Value, firsts: list[int], apart: int) -> Value:
        sides = (ir.VectorType(ir.IntType(32), 4)([at + by for at in firsts]) for by in (0, apart))
        return builder.fadd(*(builder.shuffle_vector(left, right, side) for side in sides))

    a, b, c, d = (add(vector, vector, [0, 1, 2, 3], 4) for vector in (a, b, c, d))
    summed = add(add(a, c, [0, 1, 4, 5], 2), add(b, d, [0, 1, 4, 5], 2), [0, 4, 2, 6], 1)
    return emit_resized(builder, summed, LANES)


@emits(types.float64(LANES_TYPE))
def largest(builder: Builder, vector: Value) -> Value:
    return _fold(builder, vector, lambda left, right: _pick(builder, ">", left, right))
