"""Sets the clip and the limit of the smoothed prediction error."""

from dataclasses import dataclass

import numpy as np

from lagwatch.shared_format.arrays import Floats
from lagwatch.trainer.limits import held_out_limit
from lagwatch.trainer.predictive.averages import moving_average, outlier_bound

WEIGHT = 0.2
# In distances from the usual level to the limit. One sample alone cannot reach the limit from there,
# and the average is back under it seven samples after a fault of any size.
_CLIP = 4.5
_CLIP_ROUNDS = 8
_OUTLIER_DEVIATIONS = 8.0
_OVER_IN_SAMPLE = 1.6
# The variance of rounding to a tenth of a deviation, with a margin.
_ROUNDING_NOISE = 2 * 0.1**2 / 12


@dataclass(frozen=True)
class SpeChart:
    usual: float
    limit: float

    @property
    def clip(self) -> float:
        return self.usual + _CLIP * (self.limit - self.usual)

    def smooth(self, errors: Floats) -> Floats:
        return moving_average(np.minimum(errors, self.clip), WEIGHT, self.usual)


def robust_limit(values: Floats, alpha: float) -> float:
    """Values far beyond the rest are faults that trimming missed."""
    return held_out_limit(values[values <= outlier_bound(values, _OUTLIER_DEVIATIONS)], alpha)


def chart_spe(held_out: Floats, in_sample: Floats, weights: Floats, alpha: float) -> tuple[SpeChart, float]:
    """The chart, and how many times higher the held-out errors alone would have put its limit.

    What happened only once in the history is new to its fold's model, and can lift the held-out limit until
    the monitor is blind. The final model has learnt such events. So its own errors, scaled up to the held-out
    level, bound the limit.
    """
    usual = max(float(np.median(held_out)), _ROUNDING_NOISE)
    unseen = _limit(held_out, usual, alpha)
    seen = _limit(in_sample * usual / max(float(np.median(in_sample)), _ROUNDING_NOISE), usual, alpha)
    rounding = _ROUNDING_NOISE * float(np.sum(weights**2))
    return SpeChart(
        usual, max(min(unseen, _OVER_IN_SAMPLE * seen), usual + rounding / 4, rounding)
    ), unseen / seen


def _limit(errors: Floats, usual: float, alpha: float) -> float:
    """The clip follows from the limit and the limit from the clipped average, so iterate."""
    chart = SpeChart(usual, np.inf)
    for _ in range(_CLIP_ROUNDS):
        chart = SpeChart(usual, max(robust_limit(chart.smooth(errors), alpha), 1.01 * usual))
    return chart.limit
