"""Tells a slow tag that keeps coming back from one that is going somewhere."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from lagwatch.shared_format.arrays import Flags, Floats
from lagwatch.shared_format.names import listing
from lagwatch.trainer.data import spread_sample
from lagwatch.trainer.folds import FOLDS, Folds

# The share of a variance that lies between the folds, from which a series counts as slow.
SLOW = 0.3
# With fewer swings, the history has not shown the range of a tag.
FEW_SWINGS = 6

_STRETCHES = 4 * FOLDS
_ROWS_A_STRETCH = 5000
# In stretches: cycles that the history holds two to four times. Quicker ones count as many swings anyway.
_CYCLES = range(_STRETCHES // 4, _STRETCHES // 2 + 1)
# Means a cycle apart that differ by less than this, where 1 is unrelated, repeat themselves.
_REPEATED = 0.25


def count_swings(folds: Folds, slow: Flags) -> Floats:
    """By tag, about how many independent levels the history holds.

    It is von Neumann's ratio of the means of equal stretches: under 1 for a trend, near 3 for a random walk,
    and the number of stretches for noise. It is infinite for a tag that is not slow, or repeats a cycle.
    """
    swings = np.full(len(slow), np.inf)
    if slow.any():
        means = _stretch_means(folds)[:, slow]
        repeats = np.min([_change(means, lag) for lag in _CYCLES], axis=0) < _REPEATED
        swings[slow] = np.where(repeats, np.inf, _STRETCHES * _change(means, 1))
    return swings


def _stretch_means(folds: Folds) -> Floats:
    stretches = np.array_split(np.concatenate([fold.ends for fold in folds.parts]), _STRETCHES)
    samples = (spread_sample(ends, _ROWS_A_STRETCH) for ends in stretches if len(ends))
    return np.array(
        [sum(rows.sum(axis=0) for rows in folds.data.windows(ends, 0)) / len(ends) for ends in samples]
    )


def _change(means: Floats, lag: int) -> Floats:
    """Between means so far apart: 0 if they are the same, 1 if they are unrelated."""
    change: Floats = np.mean((means[lag:] - means[:-lag]) ** 2, axis=0) / (2 * means.var(axis=0))
    return change


def slow_movement_warnings(tags: tuple[str, ...], swings: Floats) -> Iterator[str]:
    if unsettled := list(compress(tags, swings < FEW_SWINGS)):
        yield (
            f"Slow movement: the history is too short to show the normal range of {listing(unsettled)}. "
            "False alarms may be far more frequent than stated, and a lasting shift in such a tag may pass. "
            "Train on a period that holds several of the slowest cycles, such as days or batches."
        )
