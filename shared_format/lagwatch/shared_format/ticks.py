"""Recognises times that were sampled at a fixed rate, through jitter and drift, and finds their gaps.

The history reader and the scorer both go by this, so that a file and a frame have the same gaps.
"""

from dataclasses import dataclass

import numpy as np

from lagwatch.shared_format.arrays import Flags, Integers
from lagwatch.shared_format.clock import SECOND
from lagwatch.shared_format.period import is_same, quantile, steady_step


@dataclass(frozen=True)
class Ticks:
    period: int
    longest: int  # step between ticks that is not a gap
    times: Integers
    keys: Integers  # the tick of each sample; beside it, if a better sample has it

    @property
    def extra(self) -> int:
        """The samples that lie between the ticks."""
        return len(self.keys) - len(self.times)

    def after_gaps(self) -> Integers:
        """The place of each tick that follows a gap."""
        return np.flatnonzero(np.diff(self.times) > self.longest) + 1


def find_ticks(times: Integers, wanted: int | None, ends: Integers | None = None) -> Ticks | None:
    """None unless the rising `times` are regular. A period close to `wanted` counts as that one.

    Where taking a sample lasts a while, `ends` has the time at which each was complete.
    """
    steady = steady_step(times if ends is None else times + (ends - times) // 2)
    if steady is None:
        return None
    period = wanted if wanted and is_same(steady.period, wanted) else steady.period
    if ends is None and (np.diff(times) == period).all():
        return Ticks(period, period, times, times)
    if period == SECOND and _skips_seconds(times):
        return Ticks(period, 2 * period, times, times)
    return _snapped(times, times if ends is None else ends, period) or _as_stamped(times, period)


def _skips_seconds(times: Integers) -> bool:
    """A logger that takes a little over a second and writes whole seconds skips one at even intervals.

    No row is absent then. Rows that were lost leave steps at uneven intervals.
    """
    apart = np.diff(np.flatnonzero(np.diff(times) == 2 * SECOND))
    if len(apart) < 4 or (times % SECOND).any():
        return False
    usual = np.quantile(apart, 0.5, method="lower")
    is_even = np.abs(apart - usual) <= 0.3 * usual
    return bool(4 <= usual <= 50 and is_even.mean() > 0.55 and usual * len(apart) > len(times) / 2)


def _snapped(times: Integers, ends: Integers, period: int) -> Ticks | None:
    """One grid for the whole file, if nearly every time lies close to it."""
    phase = _phase(times, ends, period)
    errors = _centred(times - phase, period)
    if np.count_nonzero(np.abs(errors) > 0.35 * period) > len(times) / 10:
        return None
    ticks = times - errors
    if np.diff(ticks).all():
        # A clock that drifts through a whole period leaves one tick empty, though no row is absent.
        slipped = (np.diff(ticks) > period) & (np.diff(times) < 1.2 * period)
        return None if slipped.any() else Ticks(period, period, ticks, ticks)
    order = np.lexsort((np.abs(errors), ticks))
    best = order[np.r_[True, np.diff(ticks[order]) > 0]]
    side = np.sign(np.arange(len(ticks)) - best[np.searchsorted(ticks[best], ticks)])
    return Ticks(period, period, ticks[best], ticks + side)


def _centred(times: Integers, period: int) -> Integers:
    return (times + period // 2) % period - period // 2


def _phase(times: Integers, ends: Integers, period: int) -> int:
    """Where in the period the samples fall: the roundest place that the jitter allows."""
    every = max(len(times) // 10_000, 1)
    sample = np.r_[times[::every], ends[::every]] % period
    centre: int = round(np.angle(np.exp(2j * np.pi * sample / period).sum()) / (2 * np.pi) * period)
    errors = _centred(sample - centre, period)
    low, middle, high = (centre + quantile(errors, share) for share in (0.05, 0.5, 0.95))
    margin = (high - low) / 2
    for unit in (period, SECOND, 1000):
        rounded = round(middle / unit) * unit
        if low - margin <= rounded <= high + margin and abs(rounded - middle) <= period / 4:
            return rounded
    return middle


def _as_stamped(times: Integers, period: int) -> Ticks | None:
    """A clock that drifts, or starts afresh after each gap: the rows follow on, and keep their own times."""
    steps = np.diff(times)
    follows = steps < 1.5 * period
    if steps.min() < period / 2:
        return None
    is_even: Flags = np.abs(steps[follows] - period) <= period / 10
    starts = np.flatnonzero(np.r_[True, ~follows])
    drift = times - np.arange(len(times)) * period
    wander = np.maximum.reduceat(drift, starts) - np.minimum.reduceat(drift, starts)
    in_long_stretches = len(starts) < len(times) / 20
    if (is_even.any() and is_even.mean() > 0.9) or (in_long_stretches and wander.max() < 0.7 * period):
        return Ticks(period, int(1.5 * period), times, times)
    return None
