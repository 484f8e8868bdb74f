"""Moving averages, and robust bounds on a statistic."""

import numpy as np
from scipy.special import ndtri

from lagwatch.shared_format.arrays import Floats
from lagwatch.trainer.folds import FOLDS
from lagwatch.trainer.limits import held_out_limit

_FORGOTTEN = 1e-9
_MAD_TO_DEVIATION = 1.4826
_OUTLIER_DEVIATIONS = 8.0
# A long tail is measured at this quantile: beyond it lie the faults that a history may hold.
_TAIL_QUANTILE = 0.95
_TAIL_ROUNDS = 5
# Far values in up to this many parts of the history are one fault, which may lie across a border.
_PARTS_OF_A_FAULT = 2


def moving_average(values: Floats, weight: float, start: float = 0.0) -> Floats:
    """s += weight * (value - s) down the rows. Each pass doubles the memory, so a few passes do."""
    average = weight * (values - start)
    reach, decay = 1, 1 - weight
    while decay > _FORGOTTEN and reach < len(values):
        average[reach:] += decay * average[:-reach]
        reach, decay = 2 * reach, decay * decay
    return average + start


def outlier_bound(squares: Floats, deviations: float, *, long_tail: bool = False) -> float:
    """So many robust deviations above the median, on the cube root, which makes a chi-square normal.

    With `long_tail`, the deviation grows to suit the upper values within the bound. So the bound follows a
    tail that thins out gradually, but does not leap to values that stand apart.
    """
    roots = np.cbrt(squares)
    middle = np.median(roots)
    deviation = _MAD_TO_DEVIATION * np.median(np.abs(roots - middle))
    for _ in range(_TAIL_ROUNDS if long_tail else 0):
        upper = np.quantile(roots[roots <= middle + deviations * deviation], _TAIL_QUANTILE)
        deviation = max(deviation, (upper - middle) / ndtri(_TAIL_QUANTILE))
    return float(middle + deviations * deviation) ** 3


def robust_limit(values: Floats, alpha: float) -> float:
    """Far values in a part or two of the history are a fault that trimming missed; in more, a heavy tail."""
    far = values > outlier_bound(values, _OUTLIER_DEVIATIONS)
    confined = sum(part.any() for part in np.array_split(far, FOLDS)) <= _PARTS_OF_A_FAULT
    return held_out_limit(values[~far] if confined else values, alpha)
