"""The one structure that the kernel works on: constants, state and the addresses of its buffers.

A call from Python passes only its address, which costs far less than passing arrays.
"""

import ctypes
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from lagwatch.runtime.kernel.jit import emits
from lagwatch.runtime.kernel.lanes import DOUBLES, INTEGERS, Builder, Value

# Addresses in Python, typed pointers in compiled code.
if TYPE_CHECKING:
    Doubles: TypeAlias = Any
    Int64s: TypeAlias = Any
    Bytes: TypeAlias = Any
else:
    Doubles, Int64s, Bytes = DOUBLES, INTEGERS, types.CPointer(types.uint8)


class Frame(ctypes.Structure):
    """Vectors are padded with zeros to whole strips of eight; a `_span` is such a padded length."""

    # The latest result
    t2: float
    spe: float
    code: int
    exceeds: int
    alarm: int
    latest: int  # the row of `z` that it came from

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
    z_span: int
    score_span: int
    error_span: int  # 0 in a classic model
    y_span: int  # scores, then errors, then biases
    block_rows: int
    looks_ahead: int  # whether the weights are too many for the nearest cache

    # The model
    used: Int64s
    means: Doubles  # (depth, tag_span)
    inverse_scales: Doubles  # (depth, tag_span)
    weights: Doubles  # strips of (width, y_span)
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
    tainted: int  # samples until the window holds no missing cell
    smoothed_spe: float
    drift: Doubles
    over_run: int
    under_run: int
    excused: Bytes
    last_row: Doubles
    still_run: int

    # One block of rows
    z: Doubles  # (block_rows, z_span)
    y: Doubles  # (block_rows, y_span)
    has_head_start: int  # whether row 1 of `y` holds the next sample's sums over its past
    codes: Bytes
    lost: Bytes  # (block_rows, tag_span); filled for degraded rows only
    staging: Doubles  # one vector, for whichever stage needs it

    # The estimator for the latest pattern of missing cells
    gap_count: int
    gaps: Int64s
    coupling: Doubles  # strips of (width, gap_count)
    gap_inverse: Doubles  # strips of (gap_count, gap_count)
    gap_pull: Doubles  # (block_rows, gap_count)
    gap_fill: Doubles

    # Diagnosis
    blame_weights: Doubles  # strips of (width, depth x tag_span)
    blame_units: Doubles  # turns a tag's first whitened part into engineering units
    scales: Doubles
    blame_parts: Doubles  # (block_rows, depth x tag_span)
    blame_drift: Doubles  # (block_rows, tag_span)
    contributions: Doubles  # (rows, columns)
    expected: Doubles  # (rows, columns)

    # Results of a batch
    out_t2: Doubles
    out_spe: Doubles
    out_codes: Bytes
    out_exceeds: Bytes
    out_alarm: Bytes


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
