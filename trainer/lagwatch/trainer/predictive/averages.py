"""Moving averages, and robust bounds on a statistic."""

import numpy as np

from lagwatch.shared_format.arrays import Floats
from lagwatch.trainer.folds import FOLDS
from lagwatch.trainer.limits import held_out_limit

_FORGOTTEN = 1e-9
_MAD_TO_DEVIATION = 1.4826
_OUTLIER_DEVIATIONS = 8.0


def moving_average(values: Floats, weight: float, start: float = 0.0) -> Floats:
    """s += weight * (value - s) down the rows. Each pass doubles the memory, so a few passes do."""
    average = weight * (values - start)
    reach, decay = 1, 1 - weight
    while decay > _FORGOTTEN and reach < len(values):
        average[reach:] += decay * average[:-reach]
        reach, decay = 2 * reach, decay * decay
    return average + start


def outlier_bound(squares: Floats, deviations: float) -> float:
    """So many robust deviations above the median, on the cube root, which makes a chi-square normal."""
    roots = np.cbrt(squares)
    middle = np.median(roots)
    return float(middle + deviations * _MAD_TO_DEVIATION * np.median(np.abs(roots - middle))) ** 3


def robust_limit(values: Floats, alpha: float) -> float:
    """Far values in a part or two of the history are a fault that trimming missed; in more, a heavy tail."""
    far = values > outlier_bound(values, _OUTLIER_DEVIATIONS)
    confined = sum(part.any() for part in np.array_split(far, FOLDS)) <= 2
    return held_out_limit(values[~far] if confined else values, alpha)
