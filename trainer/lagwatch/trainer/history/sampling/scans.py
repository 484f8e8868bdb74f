"""Recognises data that was sampled at a fixed rate, through jitter, and gives each record its tick."""

from dataclasses import dataclass, replace

import numpy as np

from lagwatch.shared_format.arrays import Flags, Integers
from lagwatch.shared_format.clock import SECOND, skips_seconds
from lagwatch.trainer.history.sampling.period import is_same, quantile, steady_step
from lagwatch.trainer.history.sampling.tracks import union


@dataclass(frozen=True)
class Scans:
    period: int
    longest: int  # step between ticks that is not a gap
    ticks: Integers
    keys: list[Integers]  # for each series, the tick of each record; beside it, if a better record has it
    extra: int = 0  # times between the ticks


def find_scans(series: list[Integers], spread: int, wanted: int | None) -> Scans | None:
    """Tags that are read one after the other in a scan have times up to `spread` apart."""
    stamps = union(series)
    if all(len(times) == len(stamps) for times in series):
        scans = _regular(stamps, wanted)
        return scans and replace(scans, keys=scans.keys * len(series))
    starts = np.flatnonzero(np.r_[True, np.diff(stamps) > spread])
    first, last = stamps[starts], np.maximum.reduceat(stamps, starts)
    members = [np.searchsorted(first, times, side="right") - 1 for times in series]
    if (last - first).max() > spread or not all(np.diff(own).all() for own in members):
        return None
    if (scans := _regular(first, wanted, last)) is None:
        return None
    keys = [scans.keys[0][own] for own in members]
    # A tag that is always late is not jitter: moving it back to the tick would look ahead.
    delays = [quantile(times - own, 0.5) for times, own in zip(series, keys, strict=True)]
    return replace(scans, keys=keys) if max(delays) - min(delays) <= scans.period / 10 else None


def _regular(times: Integers, wanted: int | None, ends: Integers | None = None) -> Scans | None:
    steady = steady_step(times if ends is None else times + (ends - times) // 2)
    if steady is None:
        return None
    period = wanted if wanted and is_same(steady.period, wanted) else steady.period
    if ends is None and (np.diff(times) == period).all():
        return Scans(period, period, times, [times])
    if period == SECOND and skips_seconds(times):
        return Scans(period, 2 * period, times, [times])
    return _snapped(times, times if ends is None else ends, period) or _as_stamped(times, period)


def _snapped(times: Integers, ends: Integers, period: int) -> Scans | None:
    """One grid for the whole file, if nearly every time lies close to it."""
    phase = _phase(times, ends, period)
    errors = _centred(times - phase, period)
    if np.count_nonzero(np.abs(errors) > 0.35 * period) > len(times) / 10:
        return None
    ticks = times - errors
    if np.diff(ticks).all():
        # A clock that drifts through a whole period leaves one tick empty, though no row is absent.
        slipped = (np.diff(ticks) > period) & (np.diff(times) < 1.2 * period)
        return None if slipped.any() else Scans(period, period, ticks, [ticks])
    order = np.lexsort((np.abs(errors), ticks))
    best = order[np.r_[True, np.diff(ticks[order]) > 0]]
    side = np.sign(np.arange(len(ticks)) - best[np.searchsorted(ticks[best], ticks)])
    return Scans(period, period, ticks[best], [ticks + side], len(ticks) - len(best))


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


def _as_stamped(times: Integers, period: int) -> Scans | None:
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
        return Scans(period, int(1.5 * period), times, [times])
    return None
