"""Counts and sums for each tag, which add up from block to block."""

from dataclasses import dataclass

import numpy as np

from lagwatch.shared_format.arrays import Flags, Floats, Integers
from lagwatch.shared_format.provenance import Profile

# The samples before a block that tell its first step, and whether that step goes on with a move.
LEAD_IN = 2


@dataclass(frozen=True, eq=False)
class Tally:
    readings: Integers
    mean: Floats
    scatter: Floats  # about the mean, so that a large mean costs no digits
    low: Floats
    high: Floats
    steps: Integers  # readings that follow a reading
    step_squares: Floats
    rises: Integers
    falls: Integers
    moves: Integers  # runs of changing readings, so that a ramp counts once

    def __add__(self, other: Tally) -> Tally:
        readings, shift = self.readings + other.readings, other.mean - self.mean
        share = other.readings / np.maximum(readings, 1)
        return Tally(
            readings=readings,
            mean=self.mean + shift * share,
            scatter=self.scatter + other.scatter + shift**2 * self.readings * share,
            low=np.fmin(self.low, other.low),
            high=np.fmax(self.high, other.high),
            steps=self.steps + other.steps,
            step_squares=self.step_squares + other.step_squares,
            rises=self.rises + other.rises,
            falls=self.falls + other.falls,
            moves=self.moves + other.moves,
        )

    def profile(self) -> Profile:
        steps = np.maximum(self.steps, 1)
        return Profile(
            mean=self.mean,
            deviation=np.sqrt(np.maximum(self.scatter, 0) / np.maximum(self.readings - 1, 1)),
            low=self.low,
            high=self.high,
            step_deviation=np.sqrt(self.step_squares / steps),
            still_share=(self.steps - self.rises - self.falls) / steps,
        )


def tally_block(series: Floats, before: Floats) -> tuple[Tally, Integers, Flags]:
    """The tally; and by sample, the missing cells and whether no tag moved.

    Both arrays have a row for each tag. `before` has up to LEAD_IN samples. `series` is overwritten.
    """
    older, last = np.hstack([np.full((len(series), LEAD_IN), np.nan), before])[:, -LEAD_IN:].T
    changes = np.empty_like(series)
    np.subtract(series.ravel()[1:], series.ravel()[:-1], out=changes.ravel()[1:])
    changes[:, 0] = series[:, 0] - last
    steps, _, step_squares = _zero_missing(changes)
    rose, fell = changes > 0, changes < 0
    moved = rose | fell
    moves = _count(moved[:, 1:] > moved[:, :-1]) + (moved[:, 0] > (np.abs(last - older) > 0))

    low, high = np.fmin.reduce(series, axis=1), np.fmax.reduce(series, axis=1)
    series -= low[:, None]
    readings, holes, squares = _zero_missing(series)
    sums = series @ np.ones(series.shape[1])
    offset = sums / np.maximum(readings, 1)
    mean, scatter = np.where(readings > 0, low + offset, 0), squares - sums * offset
    tally = Tally(readings, mean, scatter, low, high, steps, step_squares, _count(rose), _count(fell), moves)
    return tally, holes, np.asarray(~moved.any(axis=0))


def _zero_missing(series: Floats) -> tuple[Integers, Integers, Floats]:
    """Sets NaN to zero. Returns the other values by row, the NaNs by column, and the squares by row."""
    counts, squares = np.full(len(series), series.shape[1]), np.vecdot(series, series)
    if not np.isnan(squares).any():
        return counts, np.zeros(series.shape[1], np.int64), squares
    missing = np.isnan(series)
    series[missing] = 0
    return counts - _count(missing), missing.sum(axis=0, dtype=np.int16), np.vecdot(series, series)


def _count(flags: Flags) -> Integers:
    """By row, and several times as fast as a sum."""
    counts: Integers = np.bitwise_count(np.packbits(flags, axis=1)).sum(axis=1, dtype=np.int64)
    return counts
