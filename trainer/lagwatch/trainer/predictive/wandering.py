"""Finds the tags whose level was still moving in the history, and so will move on after it."""

from dataclasses import dataclass

import numpy as np

from lagwatch.shared_format.arrays import Flags, Floats
from lagwatch.trainer.folds import Folds
from lagwatch.trainer.moments import Moments

# Shares of a variance that lie between the folds' means.
_WANDERS_FROM = 0.3
_RESIDUAL_WANDERS_FROM = 0.25
# The share of a tied tag's variance that the other tags may leave unexplained.
_TIED_UP_TO = 0.1
_RIDGE = 1e-3
_OWN_OFFSET = 30.0
_SHARED_OFFSET = 0.05


@dataclass(frozen=True, eq=False)
class Wandering:
    """One entry a tag."""

    slow_share: Floats  # of its variance, between the folds' means
    tied: Flags  # the other tags tell its level closely, all through the history

    @property
    def wanders(self) -> Flags:
        return self.slow_share > _WANDERS_FROM

    @property
    def free(self) -> Flags:
        """Nothing tells what the level of these should be."""
        return self.wanders & ~self.tied

    @property
    def unrest(self) -> float:
        """0 for a settled plant, 1 if every tag does nothing but trend."""
        return float(np.mean(self.slow_share * self.free))

    @property
    def offsets(self) -> Floats:
        """The variance of the shift in level to allow for. Where some tags wander, others follow later."""
        return _OWN_OFFSET * self.slow_share * self.free + _SHARED_OFFSET * self.unrest


def find_wandering(folds: Folds, scales: Floats) -> Wandering:
    tags = len(scales)
    means = np.array([fold.held_out.mean[:tags] for fold in folds.parts]) / scales
    shifts, spreads = np.stack(
        [_residuals(fold.training.head(tags), fold.held_out.head(tags), scales) for fold in folds.parts],
        axis=1,
    )
    between = np.mean(shifts**2, axis=0)
    unexplained = between + spreads.mean(axis=0)
    tied = (unexplained < _TIED_UP_TO) & (between < _RESIDUAL_WANDERS_FROM * unexplained)
    return Wandering(means.var(axis=0), tied)


def _residuals(training: Moments, held_out: Moments, scales: Floats) -> Floats:
    """The held-out mean and variance of what is left of each tag after regression on all the others."""
    units = np.outer(scales, scales)
    precision = np.linalg.inv(training.covariance / units + _RIDGE * np.eye(len(scales)))
    weights = precision / precision.diagonal()
    shift = (held_out.mean - training.mean) / scales @ weights
    return np.stack([shift, np.sum(held_out.covariance / units @ weights * weights, axis=0)])
