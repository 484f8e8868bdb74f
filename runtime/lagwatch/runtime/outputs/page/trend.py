"""A monitor's recent results in a ring of fixed size, and a chart's worth of them with every peak kept."""

import math
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lagwatch.runtime.records import Result
from lagwatch.shared_format.arrays import Flags, Floats
from lagwatch.shared_format.results import STATUS_NAMES, Status

POINTS = 720
_LINES = ("t2", "spe", "t2_limit", "spe_limit")
_MARKED = (Status.SUPPRESSED, Status.DEGRADED, Status.INVALID)
_ROW = np.dtype([("time", "<i8"), *((line, "<f8") for line in _LINES), ("code", "u1"), ("alarm", "?")])
_pack = struct.Struct("<q4dB?").pack_into
_ROW_BYTES = _ROW.itemsize

Rows = NDArray[np.void]


class Ring:
    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._buffer = bytearray(capacity * _ROW_BYTES)
        self._count = 0

    def add(self, r: Result) -> None:
        place = self._count % self.capacity * _ROW_BYTES
        _pack(self._buffer, place, r.time, r.t2, r.spe, r.t2_limit, r.spe_limit, r.code, r.alarm)
        self._count += 1

    def rows(self) -> Rows:
        """A copy, in the order of arrival."""
        place = self._count % self.capacity * _ROW_BYTES
        older = self._buffer[place:] if self._count >= self.capacity else b""
        return np.frombuffer(older + self._buffer[:place], _ROW)


def chart_data(rows: Rows, period: float, span: float, end: float) -> dict[str, Any]:
    """The `span` seconds up to `end`. A point is the highest value of its stretch of time."""
    rows = _without_repeated_time(rows)
    seconds = rows["time"] / 1e6
    shown = slice(*np.searchsorted(seconds, [end - span - period, end], side="right"))
    rows, seconds = rows[shown], seconds[shown]
    # Stretches lie on a fixed grid, so the line keeps its shape as it scrolls.
    step = span / POINTS
    firsts = np.flatnonzero(np.diff(seconds // step, prepend=-math.inf))
    times = seconds[firsts]
    ends = np.maximum.reduceat(seconds, firsts) + period
    gaps = np.flatnonzero(times[1:] - ends[:-1] > period / 2) + 1  # the gateway was not running
    lines = {line: np.insert(np.fmax.reduceat(rows[line], firsts), gaps, np.nan) for line in _LINES}
    marks = {status.name.lower(): rows["code"] == status for status in _MARKED} | {"alarm": rows["alarm"]}
    return {
        "start": end - span,
        "end": end,
        "time": np.insert(times, gaps, ends[gaps - 1]).tolist(),
        **{line: values.tolist() for line, values in lines.items()},
        "bands": [
            {"kind": kind, "start": start, "end": stop}
            for kind, marked in marks.items()
            for start, stop in _runs(np.logical_or.reduceat(marked, firsts), times, ends, gaps)
        ],
        "statuses": dict(
            zip(STATUS_NAMES, np.bincount(rows["code"], minlength=len(Status)).tolist(), strict=True)
        ),
    }


def _without_repeated_time(rows: Rows) -> Rows:
    """When the clock is set back, the newer results take the place of the older."""
    times = rows["time"]
    if (times[1:] > times[:-1]).all():
        return rows
    earliest_later = np.minimum.accumulate(times[::-1])[::-1][1:]
    return rows.compress(np.append(times[:-1] < earliest_later, True))


def _runs(marked: Flags, starts: Floats, ends: Floats, gaps: NDArray[np.intp]) -> list[tuple[float, float]]:
    joined = marked[1:] & marked[:-1]
    joined[gaps - 1] = False
    first, last = marked.copy(), marked.copy()
    first[1:] &= ~joined
    last[:-1] &= ~joined
    return list(zip(starts[first].tolist(), ends[last].tolist(), strict=True))
