"""One pass over the selected history: how each tag behaves, and which rows are whole."""

from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128

from lagwatch.shared_format.arrays import Flags, Floats, Integers
from lagwatch.shared_format.model import MAX_MAGNITUDE
from lagwatch.shared_format.progress import OnProgress
from lagwatch.shared_format.provenance import Profile
from lagwatch.trainer.blocks import blocks, extent
from lagwatch.trainer.cores import side_by_side
from lagwatch.trainer.history import History
from lagwatch.trainer.tally import LEAD_IN, Tally, tally_block

# The work on a block is many short steps, so it takes a large one to outweigh the calls.
_BLOCK_CELLS = 2**18
# Shared out among the cores. The number is fixed, so that the order of the sums is too.
_PARTS = 32
# Quantiles and correlations come from a sample of this size.
_SAMPLE_CELLS, _LEAST_SAMPLE_ROWS = 2**18, 2000
_LEAST_PAIRS = 20
# A skewed tag swings this many times as far from its median one way as the other.
_SKEWED = 3


@dataclass(frozen=True, eq=False)
class Scope:
    """The cells of a history that count as readings."""

    history: History
    rows: Flags
    columns: Integers  # arrays by tag follow this order
    bounds: Floats  # the least and the greatest credible value of every column of the history

    @classmethod
    def of(cls, history: History, rows: Flags, columns: Integers) -> Scope:
        return cls(history, rows, columns, np.outer([-1, 1], np.full(len(history.tags), MAX_MAGNITUDE)))

    def read(self, span: range) -> Floats:
        """A row for each tag. Cells that do not count are NaN."""
        values = self.history.values[span.start : span.stop]
        series: Floats = values.T.copy() if len(self.columns) == values.shape[1] else values.T[self.columns]
        low, high = self.bounds[:, self.columns]
        surely_credible = np.vdot(series, series) <= min(-low.max(), high.min()).clip(0) ** 2
        if not surely_credible:
            series[~((series >= low[:, None]) & (series <= high[:, None]))] = np.nan
        series[:, ~self.rows[span.start : span.stop]] = np.nan
        return np.ascontiguousarray(series)


@dataclass(frozen=True, eq=False)
class Survey:
    scope: Scope
    tally: Tally
    holes: NDArray[np.int16]  # by row: cells that do not count
    repeated: Flags  # by row: no tag has moved since the row before
    sample: Floats  # evenly spread rows, as a row for each tag
    digest: str  # XXH3-128: it tells data sets apart, and SHA-256 would take a fifth of the training time

    @property
    def tags(self) -> list[str]:
        return [self.scope.history.tags[column] for column in self.scope.columns]

    @cached_property
    def profile(self) -> Profile:
        return self.tally.profile()

    @cached_property
    def live(self) -> Flags:
        """The rows with any reading."""
        return self.holes < len(self.scope.columns)

    @cached_property
    def ordered(self) -> list[Floats]:
        """Each tag's sampled readings, ascending."""
        return [series[~np.isnan(series)] for series in np.sort(self.sample)]

    @cached_property
    def skewed(self) -> Flags:
        """By tag. Judged on the middle 90%, so that a fault in the history does not count."""
        places = np.array([1, 10, 19])
        marks = [
            values[len(values) * places // 20] if len(values) else np.zeros(3) for values in self.ordered
        ]
        near, far = np.sort(np.diff(marks)).T
        skewed: Flags = (near > 0) & (far > _SKEWED * near)
        return skewed

    @cached_property
    def correlations(self) -> Floats:
        """Of each pair of tags, over the sampled rows that have both; 0 where that says nothing."""
        missing, centred = np.isnan(self.sample), self.sample - self.profile.mean[:, None]
        centred[missing] = 0
        # Without a missing cell, one row stands for all.
        known = (~missing[: None if missing.any() else 1]).astype(float)
        counts, sums = known @ known.T, centred @ known.T
        with np.errstate(all="ignore"):
            spreads = np.sqrt(np.square(centred) @ known.T - sums**2 / counts)
            correlations = (centred @ centred.T - sums * sums.T / counts) / (spreads * spreads.T)
        return np.where((counts >= _LEAST_PAIRS) & (np.abs(correlations) < 1 + 1e-9), correlations, 0)


def survey(scope: Scope, progress: OnProgress) -> Survey:
    tags, span = len(scope.columns), extent(scope.rows)
    holes, repeated = np.full(len(scope.rows), tags, np.int16), np.zeros(len(scope.rows), bool)
    stride = max(int(np.count_nonzero(scope.rows)) // max(_SAMPLE_CELLS // tags, _LEAST_SAMPLE_ROWS), 1)
    stride |= 1  # an odd one does not keep step with alternating samples

    def survey_block(block: range) -> _Findings:
        rows = slice(block.start, block.stop)
        series = scope.read(block)
        digest = xxh3_128(series.astype("<f8", copy=False).data).digest()
        sample = series[:, (span.start - block.start) % stride :: stride].copy()
        before = scope.read(range(max(block.start - LEAD_IN, 0), block.start))
        tally, holes[rows], still = tally_block(series, before)
        repeated[rows] = still & (holes[rows] < tags)
        return _Findings(tally, [sample], digest)

    chosen = [
        block for block in blocks(span, tags, _BLOCK_CELLS) if scope.rows[block.start : block.stop].any()
    ]
    size = -(-len(chosen) // _PARTS)
    parts = [chosen[start : start + size] for start in range(0, len(chosen), size)]
    by_part = side_by_side(
        lambda part: reduce(add, map(survey_block, part)), parts, progress, "surveying the tags"
    )
    found = reduce(add, by_part)
    sample, digest = np.hstack(found.samples), xxh3_128(found.digests).hexdigest()
    return Survey(scope, found.tally, holes, repeated, sample, digest)


@dataclass(frozen=True, eq=False)
class _Findings:
    """Of some blocks, in time order."""

    tally: Tally
    samples: list[Floats]
    digests: bytes

    def __add__(self, later: _Findings) -> _Findings:
        return _Findings(self.tally + later.tally, self.samples + later.samples, self.digests + later.digests)
