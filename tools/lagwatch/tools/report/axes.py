"""Where a value falls along an axis, and which values get a label."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lagwatch.shared_format.arrays import Flags, Floats, Integers
from lagwatch.tools.report.wording import digits_to_show, number
from lagwatch.trainer.history import History

_DAY = slice(0, 10)  # of an ISO 8601 time
_LETTERS_A_LABEL = 6.5  # that fit when an axis has its most labels
_TIME_STEPS = {
    "ms": (1, 2, 5, 10, 20, 50, 100, 200, 500),
    "s": (1, 2, 5, 10, 15, 30),
    "m": (1, 2, 5, 10, 15, 30),
    "h": (1, 2, 3, 6, 12),
    "D": (1, 2, 4, 7, 14),
    "M": (1, 2, 3, 6),
    "Y": (1, 2, 5, 10, 50, 2000),
}


@dataclass(frozen=True)
class Tick:
    value: float
    label: str
    below: str = ""  # a second line


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: list[Tick]
    title: str = ""
    logarithmic: bool = False

    def share(self, values: ArrayLike) -> Floats:
        """From 0 at the low end to 1 at the high end. NaN stays NaN."""
        scale = np.log if self.logarithmic else np.asarray
        low, high = scale(self.low), scale(self.high)
        shares: Floats = (scale(np.clip(values, self.low, self.high)) - low) / (high - low)
        return shares

    def holds(self, values: ArrayLike) -> Flags:
        inside: Flags = np.clip(values, self.low, self.high) == values
        return inside


def linear_axis(low: float, high: float, title: str = "", *, most: int = 6, suffix: str = "") -> Axis:
    step = _round_step((high - low) / most)
    digits = digits_to_show(max(abs(low), abs(high)), step)
    values = [count * step for count in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]
    return Axis(low, high, [Tick(value, number(value, digits) + suffix) for value in values], title)


def count_axis(low: float, high: float, title: str, *, most: int = 8) -> Axis:
    step = max(round(_round_step((high - low) / most)), 1)
    values = range(math.ceil(low / step) * step, math.floor(high) + 1, step)
    return Axis(low, high, [Tick(value, f"{value:,}") for value in values], title)


def log_axis(low: float, high: float) -> Axis:
    first, last = math.floor(math.log10(low)), math.floor(math.log10(high))
    decades = math.log10(high / low)
    multiples = (1, 2, 5) if decades < 2.2 else (1,)
    values = [m * 10.0**power for power in range(first, last + 1, math.ceil(decades / 8)) for m in multiples]
    ticks = [Tick(value, number(value, 1)) for value in values if low <= value <= high]
    return Axis(low, high, ticks, logarithmic=True)


def row_axis(history: History, rows: range, *, most: int = 8) -> Axis:
    """Rows lie evenly along it, so a gap in time takes the room of one sample."""
    low, high = rows.start - 0.5, rows.stop - 0.5
    if history.times is None:
        return count_axis(low, high, "Row", most=most - 1)
    times = history.times[rows.start : rows.stop]
    step, unit = _time_step((history.period or 1) * len(rows) / most)
    label = {"ms": slice(11, 23), "s": slice(11, 19), "m": slice(11, 16), "h": slice(11, 16)}.get(unit, _DAY)
    apart = len(rows) / most * (label.stop - label.start) / _LETTERS_A_LABEL
    ticks, shown_day = [], ""
    for row in _round_rows(times, f"datetime64[{step}{unit}]", apart):
        text = str(np.datetime64(int(times[row]), "us"))
        ticks.append(
            Tick(rows[row], text[label], "" if text[_DAY] in (shown_day, text[label]) else text[_DAY])
        )
        shown_day = text[_DAY]
    return Axis(low, high, ticks)


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(multiple * power for multiple in (1, 2, 5, 10) if multiple * power >= least)


def _time_step(least_seconds: float) -> tuple[int, str]:
    steps = [(step, unit) for unit, counts in _TIME_STEPS.items() for step in counts]
    lengths = np.array([np.timedelta64(*step).astype("m8[ms]") for step in steps]).astype(float)  # type: ignore[call-overload]
    return steps[min(int(lengths.searchsorted(least_seconds * 1000)), len(steps) - 1)]


def _round_rows(times: Integers, coarse: str, apart: float) -> list[int]:
    """The first row at or after each round time, but for those that would crowd the one before."""
    probes = np.append(times[:: len(times) // 500 + 1], times[-1]).view("datetime64[us]")
    moments = np.unique(probes.astype(coarse)).astype("datetime64[us]").view(np.int64)
    rows: list[int] = []
    for row in times.searchsorted(moments[moments >= times[0]]).tolist():
        if not rows or row - rows[-1] >= apart:
            rows.append(row)
    return rows or [0]
