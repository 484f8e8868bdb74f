"""Putting a server's raw history on a time grid, as a gateway would have seen it: never looking ahead."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from lagwatch.shared_format import InputError
from lagwatch.shared_format.arrays import Floats, Integers

_FOREVER = 2**62
_BLOCK_CELLS = 2**18


@dataclass
class Trend:
    """The stored values of one tag that are still needed. Times are microseconds; NaN is bad quality."""

    times: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    values: Floats = field(default_factory=lambda: np.empty(0))
    complete: bool = False

    def extend(self, times: Integers, values: Floats) -> None:
        self.times, self.values = np.append(self.times, times), np.append(self.values, values)

    def forget_before(self, time: int) -> None:
        """Keeps the value that was in force then."""
        first = max(int(np.searchsorted(self.times, time, "right")) - 1, 0)
        self.times, self.values = self.times[first:], self.values[first:]


class Grid:
    """Learns the rhythm of the logging from the first page of each trend. At least one must hold a value."""

    def __init__(self, trends: Sequence[Trend], start: int, period: int | None) -> None:
        self._trends = trends
        spacings = [float(np.median(np.diff(trend.times))) for trend in trends if len(trend.times) > 1]
        if period is None and not spacings:
            raise InputError("the server's history is too short to tell its period. Give --period")
        self.period = period or _tidy(min(spacings))
        self._holds = [max(_longest_hold(trend.times), self.period) for trend in trends]
        # When every tag falls silent for this long, the logging has stopped.
        self._silence = max(10 * min(spacings, default=0), self.period)
        stamps = np.concatenate([trend.times for trend in trends])
        self._next = _phase(stamps, min([self.period, *map(_tidy, spacings)]))
        self._skip_to(max(start, int(stamps.min())))
        self._in_gap = True

    def take(self, until: int) -> tuple[Integers, Floats] | None:
        """The next rows up to that time, or None when there are no more. A gap is one row of NaN."""
        if self._next > until:
            return None
        count = min((until - self._next) // self.period + 1, max(_BLOCK_CELLS // len(self._trends), 1))
        ticks = self._next + self.period * np.arange(count)
        rows = self._rows_at(ticks)
        empty = np.isnan(rows).sum(axis=1) == len(self._trends)
        keep = ~(empty & np.append(self._in_gap, empty[:-1]))
        self._next, self._in_gap = int(ticks[-1]) + self.period, bool(empty[-1])
        for trend in self._trends:
            trend.forget_before(int(ticks[-1]))
        if self._in_gap:
            later = (trend.times[trend.times > ticks[-1]][:1] for trend in self._trends)
            self._skip_to(int(np.concatenate(list(later)).min(initial=until + 1)))
        return ticks[keep], rows[keep]

    def _skip_to(self, time: int) -> None:
        self._next = time + (self._next - time) % self.period

    def _rows_at(self, ticks: Integers) -> Floats:
        rows = np.full((len(ticks), len(self._trends)), np.nan)
        youngest = np.full(len(ticks), _FOREVER)
        for column, trend, hold in zip(rows.T, self._trends, self._holds, strict=True):
            if len(trend.times):
                places = np.searchsorted(trend.times, ticks, "right") - 1
                ages = np.where(places < 0, _FOREVER, ticks - trend.times[places])
                column[ages < hold] = trend.values[places[ages < hold]]
                youngest = np.minimum(youngest, ages)
        rows[youngest > self._silence] = np.nan
        return rows


def _tidy(spacing: float) -> int:
    """Jitter aside, periods are round numbers of seconds."""
    return max(round(float(f"{spacing:.2g}") if spacing < 1e7 else round(spacing, -6)), 1000)


def _longest_hold(times: Integers) -> int:
    """A tag logged on a cycle is missing once it skips a turn. One logged on change holds until the next."""
    spacings = np.diff(times)
    if len(spacings) < 20:
        return _FOREVER
    usual = np.median(spacings)
    return int(1.9 * usual) if np.mean(np.abs(spacings - usual) < usual / 2) >= 0.95 else _FOREVER


def _phase(stamps: Integers, period: int) -> int:
    """Just after the part of the period in which values arrive, so jitter neither repeats nor skips one."""
    phases = np.unique(stamps % period)
    lulls = np.diff(phases, append=phases[0] + period)
    longest = int(np.argmax(lulls))
    return int(phases[longest] + min(period - lulls[longest], lulls[longest] // 2))
