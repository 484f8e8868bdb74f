"""Blocked cross-validation: each part of the history is judged by a model that has not seen it."""

from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np

from lagwatch.shared_format.arrays import Integers
from lagwatch.trainer.cores import side_by_side
from lagwatch.trainer.data import TrainingData, spread_sample
from lagwatch.trainer.moments import Moments, window_moments

FOLDS = 7
# Rows left out beside a fold, with as many tags as rows. The wider a model, the better it memorises the
# rows next to a fold, and in a slow process those give the fold away.
_GUARD = 40
# Limits come from enough windows to put so many past them, and from at least so many.
_PAST_A_LIMIT, _LEAST_JUDGED = 400, 40_000


@dataclass(frozen=True, eq=False)
class Fold:
    ends: Integers  # its windows, a contiguous share of all
    held_out: Moments  # of those windows
    training: Moments  # of all windows but these and their neighbours


@dataclass(frozen=True, eq=False)
class Folds:
    data: TrainingData
    lags: int
    total: Moments
    parts: tuple[Fold, ...]  # in time order


def make_folds(data: TrainingData, lags: int) -> Folds:
    """Reads the history once."""
    ends = data.window_ends(lags)
    shares = np.array_split(ends, FOLDS)
    held_out = side_by_side(
        partial(window_moments, data, lags=lags), shares, data.progress, "summing the windows"
    )
    total = reduce(add, held_out)
    reach = max(lags, min(_GUARD * len(data.used) // len(ends), len(shares[-1])))
    parts = (
        Fold(share, own, total - own - window_moments(data, _neighbours(ends, share, reach), lags))
        for share, own in zip(shares, held_out, strict=True)
    )
    return Folds(data, lags, total, tuple(parts))


def judged_windows(fold: Fold, alpha: float) -> Integers:
    """The windows to set limits from: on a long history, a sample."""
    return spread_sample(fold.ends, int(max(_PAST_A_LIMIT / alpha, _LEAST_JUDGED)) // FOLDS)


def _neighbours(ends: Integers, share: Integers, reach: int) -> Integers:
    before, first, stop, after = ends.searchsorted(
        [share[0] - reach, share[0], share[-1] + 1, share[-1] + reach + 1]
    )
    return np.concatenate([ends[before:first], ends[stop:after]])
