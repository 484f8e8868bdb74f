"""The one structure that the kernel works on: constants, state and the addresses of its buffers.

A call from Python passes only its address, which costs far less than passing arrays.
"""

import ctypes
from typing import TYPE_CHECKING, Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from lagwatch.runtime.kernel.jit import emits
from lagwatch.runtime.kernel.lanes import Builder, Value
from lagwatch.runtime.kernel.memory import BYTES, DOUBLES, INTEGERS

# Addresses in Python, typed pointers in compiled code.
if TYPE_CHECKING:
    type Doubles = Any
    type Int64s = Any
    type Bytes = Any
else:
    Doubles, Int64s, Bytes = DOUBLES, INTEGERS, BYTES


class Frame(ctypes.Structure):
    """Vectors are padded with zeros to whole strips of eight; a `_span` is such a padded length."""

    # The latest result
    t2: float
    spe: float
    code: int
    exceeds: int
    alarm: int
    latest: int  # the row of the block that it came from

    # Addresses of Python objects, for `step`
    ndarray_type: int
    float64_dtype: int
    none: int

    # Sizes
    columns: int
    tags: int
    tag_span: int
    depth: int  # lags + 1
    width: int
    errors: int  # 0 in a classic model
    y_columns: int  # scores, then errors, then biases
    y_span: int
    gap_span: int  # the most missing cells of a window
    cycles: int  # in a block; 1 for live samples
    block_rows: int

    # The products of one strand: see `plan`
    parts: int
    part_cells: int
    part_span: int
    cycle: int
    strands: int
    product_count: int
    first_products: Int64s  # for each turn, and one more
    live_kinds: Int64s  # for each turn
    uses: Int64s  # for each turn, one for each part
    blend_places: Int64s  # where each product's weights start in a strip, then the first's again
    sole_parts: Int64s  # for each product; -1 if its operand has several
    ones: Doubles  # the amounts that go with `uses`

    # The model
    used: Int64s
    minus_centres: Doubles  # for each tag. None is -0.0, so no sum with one is
    shifts: Doubles  # from the centre to the mean, for each cell
    scales: Doubles
    inverse_scales: Doubles
    weights: Doubles  # strips of (strip_cells, y_span)
    strip_cells: int
    strip_columns: int  # those that a cut live sample reads there
    half_strip: Doubles  # (width, 4): the rest
    bias: Doubles
    inverse_eigenvalues: Doubles
    transposed_loadings: Doubles  # strips of (components, width); classic only
    components: int
    precision: Doubles  # packed lower triangle
    t2_limit: float
    spe_limit: float
    t2_calm: float
    spe_calm: float
    spe_weight: float
    spe_clip: float
    drift_weight: float
    drift_clip: float
    drift_gain: float
    on_delay: int
    off_delay: int
    max_missing: int
    frozen_after: int  # 0 when not watching

    # State: see shared_format.state
    ring: Doubles  # (depth, tag_span); the slot after `head` holds the sample before it
    head: int
    filled: int
    phase: int
    tainted: int  # samples until the window holds no missing cell
    smoothed_spe: float
    drift: Doubles
    over_run: int
    under_run: int
    excused: Bytes
    last_row: Doubles
    still_run: int

    # One block of rows
    series: Doubles  # (block_rows + depth - 1, tags), and room to read on at both ends
    operands: Doubles  # (strands, product_count, cycles, part_span)
    products: Doubles  # (cycles, strands, product_count, y_span)
    result_places: Int64s  # among the products
    backwards: int  # how the latest live sample went through the weights
    phases_multiplied: int  # of the live cycle
    lengths: Doubles  # of the standardised windows, squared; classic only
    row_drifts: Doubles  # (block_rows, tag_span); a classic model leaves them 0, which diagnosis needs

    # The block's results. In a batch they lie in the caller's arrays
    codes: Bytes
    row_t2: Doubles
    row_spe: Doubles
    row_exceeds: Bytes
    row_alarm: Bytes

    # One row
    sample: Doubles  # its tags, with NaN where missing
    z: Doubles
    staging: Doubles  # for whichever stage needs it

    # The block's degraded rows
    row_gaps: Int64s  # (block_rows, gap_span)
    row_estimates: Doubles  # likewise; centred
    row_gap_ends: Int64s  # where each row's list ends in those

    # The estimator for the latest pattern of missing cells
    gap_count: int
    gaps: Int64s
    coupling: Doubles  # strips of (width, gap_count)
    gap_bias: Doubles
    gap_inverse: Doubles  # strips of (gap_count, gap_count)
    gap_pull: Doubles  # (block_rows, gap_count)
    gap_fill: Doubles

    # Diagnosis
    precision_bands: Doubles  # see `strips.as_bands`; for a live sample only
    implied_cells: int  # the first cells of a block's gradients, which follow from its errors
    implied_weights: Doubles  # strips of (implied_cells, implied_cells)
    blame_weights: Doubles  # the precision's other columns, as strips of strip_cells; for a block only
    blame_bias: Doubles
    blame_span: int
    blame_products: Doubles  # like `products`, with blame_span
    blame_roots: Doubles  # strips of (a triangle from its last element back, tags)
    gradient: Doubles
    blame_squares: Doubles
    blame_corrected: Doubles
    contributions: Doubles  # (rows, columns)
    expected: Doubles  # (rows, columns)


class _FrameType(types.Record):  # type: ignore[misc]
    @property
    def dtype(self) -> np.dtype[np.void]:
        """Opaque, since numpy has no type for the pointer fields."""
        return np.dtype((np.void, self.size))


register_model(_FrameType)(models.RecordModel)


def _lay_out() -> Any:
    """Give ctypes and numba the same layout, from the annotations."""
    python_types: dict[type, Any] = {int: ctypes.c_int64, float: ctypes.c_double}
    numba_types = {int: types.int64, float: types.float64}
    kinds = Frame.__annotations__
    Frame._fields_ = [(name, python_types.get(kind, ctypes.c_void_p)) for name, kind in kinds.items()]
    fields = [
        (name, {"type": numba_types.get(kind, kind), "offset": getattr(Frame, name).offset})
        for name, kind in kinds.items()
    ]
    return _FrameType(fields, ctypes.sizeof(Frame), aligned=True)


_RECORD = _lay_out()


@emits(_RECORD(types.int64))
def frame_at(builder: Builder, address: Value) -> Value:
    return builder.inttoptr(address, ir.ArrayType(ir.IntType(8), ctypes.sizeof(Frame)).as_pointer())
