"""Finds the tags whose level was still moving in the history, and so will move on after it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lagwatch.shared_format.arrays import Flags, Floats
from lagwatch.trainer.folds import Folds
from lagwatch.trainer.moments import Moments
from lagwatch.trainer.swings import SLOW, count_swings

# In deviations: the shift that counts even in a tag that trends.
GROSS_SHIFT = 10.0

# Swings in the history: from those of a random walk to those of a tag that plainly comes back.
_ADRIFT, _SETTLED = 4, 8
# The share of a variance between the folds at which a tag gets the whole allowance.
_TRENDING = 0.6
# The share of a tied tag's variance that the other tags may leave unexplained.
_TIED_UP_TO = 0.3
# A fold's model can be arbitrarily wrong about a tag that moved in that fold alone.
_MOST_STRAY = 0.3
_RIDGE = 1e-3  # keeps the regression on exactly related tags finite
# What to allow for, as multiples of what was seen. A trend goes much further after the history than in it.
_FREE_OFFSET, _STRAY_OFFSET, _SHARED_OFFSET, _FREE_NOISE = 30.0, 10.0, 0.05, 0.5


@dataclass(frozen=True, eq=False)
class Wandering:
    """One entry a tag, as shares of its variance. A residual is what the other tags leave unexplained."""

    slow: Floats  # between the folds' means
    slow_residual: Floats
    fast_residual: Floats
    usual_residual: Floats  # the fast part in the median fold
    swings: Floats  # a count, not a share

    @property
    def wanders(self) -> Flags:
        return self.slow > SLOW

    @property
    def strays(self) -> Flags:
        """These move slowly against the other tags."""
        return self.slow_residual > SLOW * (self.slow_residual + self.fast_residual)

    @property
    def steady(self) -> Flags:
        return ~self.wanders & ~self.strays

    @property
    def free(self) -> Flags:
        """These wander, and the other tags do not tell where to."""
        return self.wanders & (self.strays | (self.slow_residual + self.fast_residual > _TIED_UP_TO))

    @property
    def reach(self) -> float:
        """The deviations by which wandering tags may move on. Where one is adrift, others follow later."""
        return float(np.interp(self.swings.min(), [_ADRIFT, _SETTLED], [GROSS_SHIFT, 0]))

    @property
    def freedom(self) -> Floats:
        """Grows gradually to 1, so that a tag near the threshold cannot flip the model."""
        return np.where(self.free, np.minimum((self.slow - SLOW) / (_TRENDING - SLOW), 1), 0.0)

    @property
    def stray(self) -> Floats:
        return np.where(self.strays, np.minimum(self.slow_residual, _MOST_STRAY), 0.0)

    @property
    def unrest(self) -> float:
        """0 for a settled plant, 1 if every tag trends on its own."""
        return float(np.where(self.free, self.slow, self.stray).mean())

    @cached_property
    def offsets(self) -> Floats:
        """The variance of the shift in level to allow for. Where some tags wander, others follow later."""
        own = _FREE_OFFSET * self.freedom**2 + _STRAY_OFFSET * self.stray
        return own + _SHARED_OFFSET * self.unrest

    @cached_property
    def noise(self) -> Floats:
        """The further noise to allow for: at another level, a tag is noisy in another way."""
        return _FREE_NOISE * self.freedom**2 * np.minimum(self.usual_residual, 1)


def find_wandering(folds: Folds, scales: Floats) -> Wandering:
    tags = len(scales)
    means = np.array([fold.held_out.mean[:tags] for fold in folds.parts]) / scales
    slow, fast = np.stack(
        [_residuals(fold.training.head(tags), fold.held_out.head(tags), scales) for fold in folds.parts],
        axis=1,
    )
    between = means.var(axis=0)
    swings = count_swings(folds, between > SLOW)
    return Wandering(between, slow.mean(axis=0), fast.mean(axis=0), np.median(fast, axis=0), swings)


def _residuals(training: Moments, held_out: Moments, scales: Floats) -> tuple[Floats, Floats]:
    """The squared mean and the variance of each tag's held-out error of regression on all the others."""
    units = np.outer(scales, scales)
    precision = np.linalg.inv(training.covariance / units + _RIDGE * np.eye(len(scales)))
    weights = precision / precision.diagonal()
    shift = (held_out.mean - training.mean) / scales @ weights
    return shift**2, np.sum(held_out.covariance / units @ weights * weights, axis=0)
