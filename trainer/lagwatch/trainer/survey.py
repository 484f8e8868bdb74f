"""One pass over the selected history: how each tag behaves, and which rows are whole."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128

from lagwatch.shared_format.arrays import Flags, Floats, Integers
from lagwatch.shared_format.model import MAX_MAGNITUDE
from lagwatch.shared_format.provenance import Profile
from lagwatch.trainer.blocks import Progress, blocks, extent
from lagwatch.trainer.history import History

_SAMPLE_CELLS = 2**18
_LEAST_SAMPLE_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Scope:
    """The cells of a history that count as readings."""

    history: History
    rows: Flags
    columns: Integers  # arrays by tag follow this order
    bounds: Floats  # the least and the greatest credible value of every column of the history

    @classmethod
    def of(cls, history: History, rows: Flags, columns: Integers) -> "Scope":
        return cls(history, rows, columns, np.outer([-1, 1], np.full(len(history.tags), MAX_MAGNITUDE)))

    def read(self, span: range) -> Floats:
        """A row for each tag. Cells that do not count are NaN."""
        values = self.history.values[span.start : span.stop]
        series: Floats = values.T.copy() if len(self.columns) == values.shape[1] else values.T[self.columns]
        low, high = self.bounds[:, self.columns]
        if (
            not np.vdot(series, series) <= min(-low.max(), high.min()).clip(0) ** 2
        ):  # a quick bound on them all
            series[~((series >= low[:, None]) & (series <= high[:, None]))] = np.nan
        series[:, ~self.rows[span.start : span.stop]] = np.nan
        return np.ascontiguousarray(series)


@dataclass(frozen=True, eq=False)
class Survey:
    scope: Scope
    profile: Profile
    readings: Integers  # by tag
    rises: Integers  # by tag: readings above the one just before
    falls: Integers
    moves: Integers  # by tag: runs of changing readings, so that a ramp counts once
    holes: NDArray[np.int16]  # by row: cells that do not count
    repeated: Flags  # by row: no tag has moved since the row before
    sample: Floats  # evenly spread rows, as a row for each tag
    digest: str  # XXH3-128: it tells data sets apart, and SHA-256 would take a fifth of the training time

    @property
    def tags(self) -> list[str]:
        return [self.scope.history.tags[column] for column in self.scope.columns]

    @cached_property
    def live(self) -> Flags:
        """The rows with any reading."""
        return self.holes < len(self.readings)

    @cached_property
    def ordered(self) -> list[Floats]:
        """Each tag's sampled readings, ascending."""
        return [series[~np.isnan(series)] for series in np.sort(self.sample)]

    @cached_property
    def correlations(self) -> Floats:
        """Of each pair of tags, over the sampled rows that have both; 0 where that says nothing."""
        known = (~np.isnan(self.sample)).astype(float)
        centred = np.nan_to_num(self.sample - self.profile.mean[:, None])
        counts, sums = known @ known.T, centred @ known.T
        with np.errstate(all="ignore"):
            spreads = np.sqrt(np.square(centred) @ known.T - sums**2 / counts)
            correlations = (centred @ centred.T - sums * sums.T / counts) / (spreads * spreads.T)
        return np.where((counts >= 20) & (np.abs(correlations) < 1 + 1e-9), correlations, 0)


class _Tally:
    """Sums by tag. Each block is centred before it is squared, so a large mean costs no digits."""

    def __init__(self, tags: int) -> None:
        self.readings, self.steps, self.rises, self.falls, self.moves = np.zeros((5, tags), np.int64)
        self.mean, self.scatter, self.step_squares = np.zeros((3, tags))
        self.low, self.high = np.full(tags, np.inf), np.full(tags, -np.inf)
        self._last, self._moving = np.full(tags, np.nan), np.zeros(tags, bool)

    def add_readings(self, series: Floats) -> int:
        """Returns how many there are."""
        low = np.fmin.reduce(series, axis=1)
        self.low, self.high = np.fmin(self.low, low), np.fmax(self.high, np.fmax.reduce(series, axis=1))
        shifted = series - low[:, None]
        counts, squares = _zero_missing(shifted)
        sums, total = shifted @ np.ones(shifted.shape[1]), self.readings + counts
        offset, share = sums / np.maximum(counts, 1), counts / np.maximum(total, 1)
        shift = np.where(counts > 0, low + offset - self.mean, 0)
        self.scatter += squares - sums * offset + shift**2 * self.readings * share
        self.mean += shift * share
        self.readings = total
        return int(counts.sum())

    def add_steps(self, series: Floats) -> Flags:
        """Returns the samples at which no tag moved."""
        steps = np.empty_like(series)
        np.subtract(series.ravel()[1:], series.ravel()[:-1], out=steps.ravel()[1:])
        steps[:, 0] = series[:, 0] - self._last
        counts, squares = _zero_missing(steps)
        rose, fell = steps > 0, steps < 0
        moved = rose | fell
        self.steps += counts
        self.step_squares += squares
        self.rises += _count(rose)
        self.falls += _count(fell)
        self.moves += _count(moved[:, 1:] > moved[:, :-1]) + (moved[:, 0] > self._moving)
        self._last, self._moving = series[:, -1], moved[:, -1]
        return np.asarray(~moved.any(axis=0))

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


def survey(scope: Scope, progress: Progress) -> Survey:
    tags, span = len(scope.columns), extent(scope.rows)
    tally, digest, sample = _Tally(tags), xxh3_128(), []
    holes, repeated = np.full(len(scope.rows), tags, np.int16), np.zeros(len(scope.rows), bool)
    stride = max(int(np.count_nonzero(scope.rows)) // max(_SAMPLE_CELLS // tags, _LEAST_SAMPLE_ROWS), 1)
    stride |= 1  # an odd one does not keep step with alternating samples
    for block in blocks(span, tags):
        progress("surveying the tags", (block.start - span.start) / len(span))
        rows = slice(block.start, block.stop)
        if not scope.rows[rows].any():
            block = block[:1]  # enough to break the series of steps
            rows = slice(block.start, block.stop)
        series = scope.read(block)
        digest.update(series.astype("<f8", copy=False).data)
        sample.append(series[:, (span.start - block.start) % stride :: stride].copy())
        whole = tally.add_readings(series) == series.size
        holes[rows] = 0 if whole else np.isnan(series).sum(axis=0)
        repeated[rows] = tally.add_steps(series) & (holes[rows] < tags)
    counts = tally.readings, tally.rises, tally.falls, tally.moves
    return Survey(scope, tally.profile(), *counts, holes, repeated, np.hstack(sample), digest.hexdigest())


def _zero_missing(series: Floats) -> tuple[Integers, Floats]:
    """Sets NaN to zero. Returns each row's count of other values, and its sum of squares."""
    counts, squares = np.full(len(series), series.shape[1]), np.vecdot(series, series)
    if np.isnan(squares).any():
        missing = np.isnan(series)
        series[missing] = 0
        return counts - _count(missing), np.vecdot(series, series)
    return counts, squares


def _count(flags: Flags) -> Integers:
    """By row, and several times as fast as a sum."""
    counts: Integers = np.bitwise_count(np.packbits(flags, axis=1)).sum(axis=1, dtype=np.int64)
    return counts
