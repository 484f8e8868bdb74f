"""The screened, standardised history that both methods train on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lagwatch.shared_format.arrays import Flags, Floats, Integers
from lagwatch.shared_format.progress import OnProgress
from lagwatch.shared_format.provenance import Profile
from lagwatch.trainer.blocks import blocks, split_at_gaps, whole_windows
from lagwatch.trainer.history import History

# Long enough for a moving average to settle, short enough to spread a sample over the whole history.
_STRETCH = 500
# Reading this many rows between two windows costs no more than another read.
_NEAR = 100


@dataclass(frozen=True, eq=False)
class Estimates:
    """Values for missing cells."""

    rows: Integers  # ascending
    tags: Integers
    values: Floats


@dataclass(frozen=True, eq=False)
class TrainingData:
    """Rows are numbered as in the history. A window goes by the number of its newest row."""

    history: History
    used: Integers  # columns of the history
    profile: Profile  # its mean and deviation standardise the tags
    skewed: Flags  # by tag
    usable: Flags  # by row: selected, and with a value for every used tag
    progress: OnProgress
    estimates: Estimates | None = None

    @property
    def tags(self) -> tuple[str, ...]:
        return tuple(self.history.tags[column] for column in self.used)

    def without(self, rows: Integers) -> Self:
        usable = self.usable.copy()
        usable[rows] = False
        return replace(self, usable=usable)

    def readings(self, span: range) -> Floats:
        """The used tags, in engineering units."""
        values = self.history.values[span.start : span.stop]
        if self.estimates is None and len(self.used) == values.shape[1]:
            return values
        values = values.take(self.used, axis=1)
        if filled := self.estimates:
            inside = slice(*filled.rows.searchsorted([span.start, span.stop]))
            values[filled.rows[inside] - span.start, filled.tags[inside]] = filled.values[inside]
        return values

    def rows(self, span: range) -> Floats:
        """Standardised. Rows that are not usable are zero."""
        rows = self.readings(span) - self.profile.mean
        rows[~self.usable[span.start : span.stop]] = 0
        rows *= 1 / self.profile.deviation
        return rows

    def window_ends(self, lags: int) -> Integers:
        """Every window whose rows are all usable."""
        return np.flatnonzero(whole_windows(self.usable, lags))

    def windows(self, ends: Integers, lags: int) -> Iterator[Floats]:
        """The standardised lag matrix of the given windows (ascending), a block at a time."""
        for block in blocks(range(len(ends)), len(self.used) * (lags + 1)):
            parts = [
                self._gather(near, lags) for near in split_at_gaps(ends[block.start : block.stop], _NEAR)
            ]
            yield parts[0] if len(parts) == 1 else np.vstack(parts)

    def _gather(self, ends: Integers, lags: int) -> Floats:
        first = int(ends[0]) - lags
        rows = self.rows(range(first, int(ends[-1]) + 1))
        return rows.take(ends[:, None] - first - np.arange(lags + 1), axis=0).reshape(len(ends), -1)


def spread_sample(ends: Integers, most: int) -> Integers:
    """All the windows or, of more than `most`, about that many in evenly spread contiguous stretches."""
    if len(ends) <= most:
        return ends
    stretches = max(most // _STRETCH, 1)
    starts = (np.arange(stretches) + 0.5) * len(ends) / stretches - min(most, _STRETCH) / 2
    return ends.take(starts.astype(np.int64)[:, None] + np.arange(min(most, _STRETCH))).ravel()
