"""Memory as the arithmetic sees it. A view owns nothing and checks no bounds."""

from typing import Any, NamedTuple

from numba import types

from lagwatch.runtime.kernel.frame import Doubles, Int64s
from lagwatch.runtime.kernel.jit import inline
from lagwatch.runtime.kernel.memory import offset
from lagwatch.shared_format.model import LANES


class Rows(NamedTuple):
    values: Doubles
    stride: int


class Matrix(NamedTuple):
    """Strips of eight columns, each contiguous from its first cell to its last."""

    values: Doubles
    columns: int
    cells: int
    strip_cells: int  # from one strip to the next
    following: int  # cells from this matrix to the one that is needed next
    bias: Doubles  # added to each row's sums, unless null


class Terms(NamedTuple):
    """Vectors `first` to `stop`. Each starts at `unit` times its place, and its strips lie `step` apart."""

    places: Int64s
    amounts: Doubles
    first: int
    stop: int
    unit: int
    step: int


@inline
def row_of(rows: Rows, row: int) -> Doubles:
    return offset(rows.values, row * rows.stride)


@inline
def strips_of(matrix: Matrix) -> int:
    return (matrix.columns + LANES - 1) // LANES


def _numba_type(view: type) -> Any:
    return types.NamedTuple(
        [types.int64 if kind is int else kind for kind in view.__annotations__.values()], view
    )


ROWS, MATRIX, TERMS = map(_numba_type, (Rows, Matrix, Terms))
