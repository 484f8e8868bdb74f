"""`step` as a builtin function of CPython.

numba's dispatcher and a Python wrapper together cost several times what scoring a small model does. So this
compiles the function that CPython itself calls. It relies only on CPython's C API and on the leading fields
of an ndarray, which numpy's ABI fixes.
"""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import types

from lagwatch.runtime.kernel.frame import Frame, frame_at
from lagwatch.runtime.kernel.jit import c_function, inline
from lagwatch.runtime.kernel.memory import doubles_at, integers_at
from lagwatch.runtime.kernel.pipeline import score_row
from lagwatch.shared_format.arrays import Floats

_METH_O = 8
# Places in an object, in 8-byte words. The type ends the header that all objects share.
_TYPE = object.__basicsize__ // 8 - 1
_DATA, _NDIM, _SHAPE, _STRIDES, _BASE, _DTYPE = range(_TYPE + 1, _TYPE + 7)
_C_INT = 0xFFFF_FFFF


def _c_api(name: str, result: Any, arguments: int) -> Any:
    return types.ExternalFunction(name, result(*[types.int64] * arguments))


_tuple_item = _c_api("PyTuple_GetItem", types.int64, 2)
_as_address = _c_api("PyLong_AsVoidPtr", types.int64, 1)
_call = _c_api("PyObject_CallOneArg", types.int64, 2)
_retain = _c_api("Py_IncRef", types.void, 1)
_release = _c_api("Py_DecRef", types.void, 1)


@inline
def _is_plain_row(frame: Frame, row: int) -> bool:
    words = integers_at(row)
    return bool(
        words[_TYPE] == frame.ndarray_type
        and words[_DTYPE] == frame.float64_dtype
        and words[_NDIM] & _C_INT == 1
        and integers_at(words[_SHAPE])[0] == frame.columns
        and (words[_DATA] | integers_at(words[_STRIDES])[0]) % 8 == 0
    )


def _step(bound: int, row: int) -> int:
    frame, converted = frame_at(_as_address(_tuple_item(bound, 0))), 0
    if not _is_plain_row(frame, row):
        row = converted = _call(_tuple_item(bound, 1), row)
        if converted == 0:  # it raised
            return 0
    words = integers_at(row)
    values, stride = doubles_at(words[_DATA]), integers_at(words[_STRIDES])[0] // 8
    if stride != 1:
        for column in range(frame.columns):
            frame.staging[column] = values[column * stride]
        values = frame.staging
    score_row(frame, values)
    if converted != 0:
        _release(converted)
    _retain(frame.none)
    return int(frame.none)


class _MethodDefinition(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


@cache
def compiled_step() -> Any:
    return c_function(_step, types.int64(types.int64, types.int64))


@cache
def _definition() -> _MethodDefinition:
    doc = b"step(row, /)\n--\n\nScore the next sample. NaN, infinity and None are missing."
    return _MethodDefinition(b"step", compiled_step().address, _METH_O, doc)


_new_builtin = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)


def bind_step(frame: Frame, convert: Callable[[Any], Floats], owner: object) -> Callable[[Any], None]:
    """Anything but a float64 row of the right length goes through `convert`, which gives one or raises.

    The function keeps `owner`, and so the frame's memory, alive.
    """
    frame.ndarray_type, frame.float64_dtype, frame.none = id(np.ndarray), id(np.dtype(np.float64)), id(None)
    bound = (ctypes.addressof(frame), convert, owner, _definition())
    step: Callable[[Any], None] = _new_builtin(ctypes.addressof(_definition()), bound, None)
    return step
