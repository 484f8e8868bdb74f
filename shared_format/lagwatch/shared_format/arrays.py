"""Array types, and the form that a float array takes in msgpack."""

import math
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]
type Flags = NDArray[np.bool_]
type Codes = NDArray[np.uint8]


class _Stored(msgspec.Struct, forbid_unknown_fields=True):
    shape: tuple[int, ...]
    data: bytes


def to_plain(record: msgspec.Struct) -> dict[str, Any]:
    """A record as the dicts, lists and scalars that msgpack writes."""
    plain: dict[str, Any] = msgspec.to_builtins(record, builtin_types=[bytes], enc_hook=_store)
    return plain


def _store(value: Any) -> object:
    if isinstance(value, np.generic):
        return value.item()
    return {"shape": list(value.shape), "data": value.astype("<f8").tobytes()}


def restore_array(_type: type, plain: object) -> Floats:
    """The decoding hook for msgspec. The array is a read-only view of the stored bytes."""
    try:
        stored = msgspec.convert(plain, _Stored)
    except msgspec.ValidationError as error:
        raise ValueError(error) from error  # msgspec adds the field's path to a plain ValueError
    if min(stored.shape, default=-1) < 0 or math.prod(stored.shape) * 8 != len(stored.data):
        raise ValueError(f"shape {list(stored.shape)} does not match its {len(stored.data)} bytes")
    return np.frombuffer(stored.data, "<f8").reshape(stored.shape)
