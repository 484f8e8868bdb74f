"""Sets how far each tag may stray, for a while, from the value that the other tags imply."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from lagwatch.shared_format.arrays import Floats
from lagwatch.trainer.predictive.averages import moving_average
from lagwatch.trainer.predictive.wandering import GROSS_SHIFT, Wandering

# The drift at which a tag alarms. Near the quantile of a unit normal, so it weighs fairly in contributions.
LIMIT = 4.5
# So that a fault of any size is soon forgotten once it has gone.
CLIP = 2.5 * LIMIT
# The smallest bias that counts grows with the plant's unrest. In deviations, as are all sizes of bias here.
_LEAST_BIAS, _LEAST_BIAS_UNSETTLED, _BIAS_PER_UNREST = 0.2, 3.0, 40.0
# Weights of the newest sample, for the smallest biases and for the largest.
_SLOWEST, _FASTEST = 0.06, 0.2
# Slow variation has a heavier tail than a short history shows.
_MARGIN = 1.1
# A random walk soon goes this many times as far as it strayed in the history.
_STRAY_REACH = 8.0
# A tied tag's drift also holds a part of its level, which takes up the rest.
_TIED_SHARE = 0.7


@dataclass(frozen=True, eq=False)
class DriftChart:
    weight: float
    bias_gains: Floats  # one a tag: the drift for each unit of estimated bias
    level_gains: Floats  # and for each unit of its own level

    def combine(self, biases: Floats, levels: Floats) -> Floats:
        """Is linear, so it serves for values and for the weights that give them."""
        return biases * self.bias_gains + levels * self.level_gains

    def peak(self, biases: Floats, levels: Floats) -> Floats:
        """The largest squared drift at each sample, as a share of its limit."""
        drift = moving_average(np.clip(self.combine(biases, levels), -CLIP, CLIP), self.weight)
        peak: Floats = (np.abs(drift, out=drift).max(axis=1) / LIMIT) ** 2
        return peak


def chart_drift(biases: Floats, wandering: Wandering, alpha: float) -> DriftChart:
    """From held-out biases. On an unsettled plant only large ones count, and those need little averaging."""
    least = float(np.clip(_BIAS_PER_UNREST * wandering.unrest, _LEAST_BIAS, _LEAST_BIAS_UNSETTLED))
    weight = max(_FASTEST * least / _LEAST_BIAS_UNSETTLED, _SLOWEST)
    drift = moving_average(biases, weight)
    variances = np.einsum("ij,ij->j", drift, drift) / len(drift)
    alphas = alpha * _shares(np.where(wandering.free, 1, variances))
    quantiles = -_MARGIN * stdtrit(max(len(drift) * weight, 3), alphas / 2)
    fitted = quantiles * np.sqrt(variances)
    strayed = _STRAY_REACH * np.sqrt(wandering.stray)
    limits = np.max([fitted, _counted(drift, alpha), strayed], axis=0).clip(least)
    shifts = np.where(wandering.free, quantiles.clip(wandering.reach, GROSS_SHIFT), GROSS_SHIFT)
    return DriftChart(
        weight=weight,
        bias_gains=LIMIT / limits * np.select([wandering.free, wandering.wanders], [0, _TIED_SHARE], 1),
        level_gains=np.where(wandering.wanders | (limits > GROSS_SHIFT), LIMIT / shifts, 0.0),
    )


def _shares(variances: Floats) -> Floats:
    """Of alpha: even, but more for a tag that the others hardly explain, as its limit is the widest."""
    need = variances.clip(1e-9, 1) ** 2
    shares: Floats = np.maximum(1 / len(need), need / need.sum() / 2)
    return shares


def _counted(drift: Floats, alpha: float) -> Floats:
    """Each tag's largest drift but for its share of false alarms."""
    rank = len(drift) - 1 - int(alpha / drift.shape[1] * len(drift))
    counted: Floats = np.partition(np.abs(drift), rank, axis=0)[rank]
    return counted
