"""Sets the clip and the limit of the smoothed prediction error."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtrit

from lagwatch.shared_format.arrays import Floats
from lagwatch.trainer.predictive.averages import moving_average, robust_limit

# Of the newest sample: the average remembers about ten.
WEIGHT = 0.18
# In distances from the usual level to the limit. One sample alone cannot reach the limit from there,
# and the average is back under it nine samples after a fault of any size.
_CLIP = 5.0
# A limit for more false alarms than this is so near the usual level that a clip set from it would cut in.
_CLIP_ALPHA = 0.01
_CLIP_ROUNDS = 8
# With many wandering tags for the rows, the regression holds only near the levels that it has seen.
_SHORTNESS_MARGIN = 8.0
# The independent values of the average, for each sample.
_INDEPENDENT = WEIGHT / 2
# The most that the held-out limit may lie above the in-sample one; see `chart_spe`.
_OVER_IN_SAMPLE = 1.6
# The variance of rounding to a tenth of a deviation, with a margin.
_ROUNDING_NOISE = 1.5 * 0.1**2 / 12


@dataclass(frozen=True)
class SpeChart:
    usual: float
    limit: float
    clip: float

    def widened(self, factor: float) -> SpeChart:
        """The clip moves with the limit."""
        limit = factor * self.limit
        return replace(self, limit=limit, clip=self.clip + _CLIP * (limit - self.limit))

    def smooth(self, errors: Floats) -> Floats:
        return moving_average(np.minimum(errors, self.clip), WEIGHT, self.usual)


def chart_spe(held_out: Floats, in_sample: Floats, alpha: float) -> tuple[SpeChart, float]:
    """The chart, and how many times higher the held-out errors alone would have put its limit.

    What happened only once in the history is new to its fold's model, and can lift the held-out limit until
    the monitor is blind. The final model has learnt such events. So its own errors, scaled up to the held-out
    level, bound the limit.
    """
    usual, usual_in_sample = (
        max(float(np.median(errors)), _ROUNDING_NOISE) for errors in (held_out, in_sample)
    )
    unseen, seen = _chart(held_out, usual, alpha), _chart(in_sample * usual / usual_in_sample, usual, alpha)
    instability = unseen.limit / seen.limit
    return unseen.widened(min(_OVER_IN_SAMPLE / instability, 1)), instability


def with_margins(chart: SpeChart, weights: Floats, unrest: float, rows: int, alpha: float) -> SpeChart:
    """Room for a limit estimated from few rows, for tags that will move on, and for coarser live values."""
    tail = min(alpha, _CLIP_ALPHA)
    student = float(stdtrit(_INDEPENDENT * rows, tail) / ndtri(tail))
    limit = chart.usual + student * (chart.limit - chart.usual)
    rounded = (chart.usual + limit) / 2 + _ROUNDING_NOISE * float(np.sum(weights**2))
    moved = chart.limit * (1 + _SHORTNESS_MARGIN * unrest**2 * weights.shape[1] / rows)
    return chart.widened(max(limit, moved, rounded) / chart.limit)


def _chart(errors: Floats, usual: float, alpha: float) -> SpeChart:
    """The clip follows from a limit and the limit from the clipped average, so iterate."""
    chart = SpeChart(usual, np.inf, np.inf)
    for _ in range(_CLIP_ROUNDS):
        far = max(robust_limit(chart.smooth(errors), min(alpha, _CLIP_ALPHA)), 1.01 * usual)
        if far == chart.limit:
            break
        chart = SpeChart(usual, far, usual + _CLIP * (far - usual))
    return chart if alpha <= _CLIP_ALPHA else replace(chart, limit=robust_limit(chart.smooth(errors), alpha))
