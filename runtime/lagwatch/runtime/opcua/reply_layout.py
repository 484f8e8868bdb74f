"""Finds where the numbers lie in a reply, so that later replies of the same shape need no parsing."""

from collections import defaultdict
from typing import Any

import numpy as np
from asyncua import ua
from asyncua.common.utils import Buffer
from asyncua.ua.ua_binary import variant_from_binary
from numpy.typing import NDArray

from lagwatch.runtime.reading import FIRST_NOT_GOOD, Reading
from lagwatch.shared_format.arrays import Flags, Integers

# By the Variant's type byte, from OPC 10000-6, 5.1.2. Type 1 is Boolean.
_NUMBERS = {
    code: np.dtype(name)
    for code, name in enumerate(("?", "i1", "u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f4", "<f8"), 1)
}
_STATUS, _TIME = np.dtype("<u4"), np.dtype("<i8")
TICKS_TO_1970 = 116_444_736_000_000_000  # of 100 ns, from 1601
_HAS_VALUE, _HAS_STATUS, _HAS_TIME = 0x01, 0x02, 0x0C
# A DataValue ends in up to two timestamps, each with optional picoseconds.
_TIME_BYTES = {0x04: 8, 0x08: 8, 0x10: 2, 0x20: 2}
_TAIL_BYTES = [sum(size for bit, size in _TIME_BYTES.items() if mask & bit) for mask in range(256)]


class ReplyLayout:
    """Learnt from the bytes of one array of DataValues."""

    def __init__(self, body: bytes, count: int) -> None:
        if int.from_bytes(body[:4], "little") != count:
            raise ua.UaError(f"the server did not answer with the {count} values asked for")
        self.others: dict[int, Any] = {}  # values that are no scalar number, by place
        self._count = count
        # The bytes that decide where everything else lies.
        shaping = [0, 1, 2, 3]
        numbers: defaultdict[np.dtype[Any], list[tuple[int, int]]] = defaultdict(list)
        statuses, stamps = [], []
        at = 4
        for place in range(count):
            mask = body[at]
            shaping.append(at)
            at += 1
            if mask & _HAS_VALUE and (kind := _NUMBERS.get(body[at])) is not None:
                shaping.append(at)
                numbers[kind].append((place, at + 1))
                at += 1 + kind.itemsize
            elif mask & _HAS_VALUE:
                rest = Buffer(body, at)
                self.others[place] = variant_from_binary(rest).Value
                shaping += range(at, rest.cur_pos)
                at = rest.cur_pos
            else:
                self.others[place] = None
            if mask & _HAS_STATUS:
                statuses.append((place, at))
                at += _STATUS.itemsize
            stamps.append(at if mask & _HAS_TIME else 0)
            at += _TAIL_BYTES[mask]
        if at > len(body):
            raise ua.UaError("the server's reply is cut short")
        self._size = at
        self._stamps = np.array(stamps, np.intp)
        self._shaping = np.array(shaping)
        self._shape = np.frombuffer(body, np.uint8).take(self._shaping).tobytes()
        self._numbers = {kind: tuple(np.array(found).T.copy()) for kind, found in numbers.items()}
        self._statuses = np.array(statuses).T.copy() if statuses else None

    def fits(self, body: bytes) -> bool:
        return (
            len(body) >= self._size
            and np.frombuffer(body, np.uint8).take(self._shaping).tobytes() == self._shape
        )

    def decode(self, body: bytes, count: int) -> Reading:
        """The first `count` values. One that is Good but no number gets BadTypeMismatch."""
        raw = np.empty(self._count)
        for kind, (places, offsets) in self._numbers.items():
            if kind.char == "f":
                with np.errstate(invalid="ignore"):  # widening a signalling NaN would warn
                    raw[places] = _gather(body, kind, offsets)
            else:
                raw[places] = _gather(body, kind, offsets)
        unusable = [place for place in self.others if place < count]
        if self._statuses is None and not unusable:
            return Reading(raw[:count], None)
        statuses = np.zeros(self._count, np.uint32)
        if self._statuses is not None:
            statuses[self._statuses[0]] = _gather(body, _STATUS, self._statuses[1])
        if unusable:
            raw[unusable] = np.nan
            sent = statuses[unusable]
            statuses[unusable] = np.where(sent < FIRST_NOT_GOOD, ua.StatusCodes.BadTypeMismatch, sent)
        return Reading(raw[:count], statuses[:count] if statuses[:count].any() else None)

    def times(self, body: bytes) -> tuple[Integers, Flags]:
        """Each value's source or else server time, in microseconds since 1970; and which values have one."""
        ticks, given = np.zeros(self._count, np.int64), self._stamps > 0
        if given.any():
            ticks[given] = _gather(body, _TIME, self._stamps[given])
        return (ticks - TICKS_TO_1970) // 10, ticks > 0


def _gather(body: bytes, kind: np.dtype[Any], offsets: NDArray[np.intp]) -> NDArray[Any]:
    if kind.char == "?":
        # Any byte but zero is true, which numpy's own bool does not promise.
        return np.not_equal(np.frombuffer(body, np.uint8)[offsets], 0)
    at_every_byte: NDArray[Any] = np.ndarray((len(body) - kind.itemsize + 1,), kind, body, strides=(1,))
    return at_every_byte[offsets]
