"""Chooses the ticks of the result, and how long each track's records stand."""

from dataclasses import dataclass

import numpy as np

from lagwatch.shared_format.arrays import Integers
from lagwatch.shared_format.clock import HOUR, SECOND, format_length
from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.period import (
    Steady,
    changing_periods,
    check_not_slower,
    is_same,
    quantile,
    round_below,
    steady_step,
)
from lagwatch.shared_format.ticks import Ticks
from lagwatch.trainer.history.limits import MAX_ROWS, check_size
from lagwatch.trainer.history.sampling.scans import Scans, find_scans
from lagwatch.trainer.history.sampling.tracks import union

_LONGEST_HOLD = 8 * HOUR  # historians store a steady value about this often


@dataclass(frozen=True)
class Grid:
    """A tick takes a track's last record at or before it, unless that is too old or lies before a gap."""

    period: int | None
    ticks: Integers
    gaps: Integers  # the ticks that each stand for a gap
    keys: list[Integers]  # for each track, the times of its records
    holds: list[int]


@dataclass(frozen=True)
class _Sampling:
    steadies: list[Steady | None]  # one for each track
    period: int | None  # if most tags are sampled at a fixed rate
    typical: int  # step between the records of the busier tags
    scans: Scans | None
    complete: bool  # every tag is in every scan, but for outages


def plan_grid(series: list[Integers], wanted: int | None, hold: int | None, notes: list[str]) -> Grid:
    """`series` has each track's times. `wanted` is the period that the user or the model asks for."""
    if all(len(times) == 1 for times in series):
        last = union(series)[-1:]
        return Grid(wanted, last, last[:0], series, [wanted or SECOND] * len(series))
    if hold is None and all(changes := [changing_periods(times) for times in series]):
        fastest, slowest = max(filter(None, changes), key=lambda change: change[1])
        check_not_slower(slowest, wanted)
        notes.append(f"the period changes between {format_length(fastest)} and {format_length(slowest)}")
        period = wanted or slowest
        return _held(series, period, 0, 5 * period, [slowest - 1] * len(series), notes)
    sampling = _survey(series, wanted)
    scans = sampling.scans
    if scans is None or not sampling.complete or hold is not None or wanted not in (None, scans.ticks.period):
        return _regridded(scans.keys if scans else series, sampling, wanted, hold, notes)
    if scans.ticks.extra:
        notes.append(f"left out {scans.ticks.extra:,} rows that lie between the regular samples")
    return _with_gaps(scans.ticks, scans.keys, [0] * len(series))


def _survey(series: list[Integers], wanted: int | None) -> _Sampling:
    steadies = [steady_step(times) for times in series]
    period = _shared_period(steadies)
    typical = period or quantile(np.array([_median_step(times) for times in series if len(times) > 1]), 0.25)
    scans = find_scans(series, typical // (2 if period else 4), wanted)
    # The scans are faster than the tags if those take turns, or if one is faster than the rest.
    if scans is None or (period and not is_same(period, scans.ticks.period)):
        return _Sampling(steadies, period, typical, None, False)
    complete = scans.is_complete
    return _Sampling(steadies, scans.ticks.period if complete else period, typical, scans, complete)


def _regridded(
    series: list[Integers], sampling: _Sampling, wanted: int | None, hold: int | None, notes: list[str]
) -> Grid:
    scans, steadies = sampling.scans, sampling.steadies
    period = wanted or (scans.ticks.period if scans else sampling.period or round_below(sampling.typical))
    phase = int(scans.ticks.times[0]) % scans.ticks.period if scans else 0
    if hold is not None:
        return _held(series, period, phase, hold + period, [hold] * len(series), notes, overrun=hold)
    if sampling.period:
        check_not_slower(sampling.period, wanted)
    all_steady = sampling.complete or all(steady and steady.is_sampled for steady in steadies)
    holds = [_hold(times, steady, period, all_steady) for times, steady in zip(series, steadies, strict=True)]
    silence = 5 * max(quantile(np.diff(union(series)), 0.9), sampling.typical, period)
    return _held(series, period, phase, silence, holds, notes)


def _median_step(times: Integers) -> int:
    return quantile(np.diff(times), 0.5)


def _shared_period(steadies: list[Steady | None]) -> int | None:
    """The period of the tags that are sampled at a fixed rate, if most are."""
    periods = [steady.period for steady in steadies if steady and steady.is_sampled]
    return quantile(np.array(periods), 0.5) if 2 * len(periods) > len(steadies) else None


def _hold(times: Integers, steady: Steady | None, period: int, all_steady: bool) -> int:
    if steady and (all_steady or (steady.share >= 0.98 and len(times) > 20)):
        # A sampled tag stands until its next sample is due.
        return steady.longest - 1 if steady.period > period / 1.5 else 2 * steady.period
    if len(times) < 10:
        return max(_LONGEST_HOLD, 2 * period)
    steps = np.diff(times)
    usual = max(10 * quantile(steps, 0.9), 30 * period)
    return max(min(usual, _LONGEST_HOLD), 2 * quantile(steps, 0.5), 2 * period)


def _held(
    series: list[Integers],
    period: int,
    phase: int,
    silence: int,
    holds: list[int],
    notes: list[str],
    overrun: int = 0,
) -> Grid:
    """Ticks through each stretch in which something was logged at least once in `silence`."""
    stamps = union(series)
    breaks = np.flatnonzero(np.diff(stamps) > silence)
    firsts = -((phase - stamps[np.r_[0, breaks + 1]]) // period)
    counts = np.maximum((np.r_[stamps[breaks] + overrun, stamps[-1]] - phase) // period - firsts + 1, 0)
    check_size(int(counts.sum()), MAX_ROWS, f"rows at {format_length(period)}", "give a longer --period")
    if not counts.any():
        raise InputError(f"the data covers less than one period of {format_length(period)}")
    numbers = np.arange(counts.sum()) + np.repeat(firsts - (np.cumsum(counts) - counts), counts)
    notes.append(
        f"put on a grid of {format_length(period)}, holding each value for at most "
        f"{format_length(max(holds))}; --period and --hold change that"
    )
    times = numbers * period + phase
    return _with_gaps(Ticks(period, period, times, times), series, holds)


def _with_gaps(ticks: Ticks, keys: list[Integers], holds: list[int]) -> Grid:
    after = ticks.after_gaps()
    gaps = ticks.times[after - 1] + ticks.period
    times = np.insert(ticks.times, after, gaps) if len(gaps) else ticks.times
    return Grid(ticks.period, times, gaps, keys, holds)
