"""Quantiles that turn a statistic's normal values into its limit."""

import numpy as np
from scipy.special import chdtri

from lagwatch.shared_format.arrays import Floats


def chi_square_limit(mean: float, variance: float, alpha: float) -> float:
    """The upper `alpha` quantile of the scaled chi-square with this mean and variance."""
    if mean <= 0 or variance <= (1e-9 * mean) ** 2:
        return mean
    return float(variance / (2 * mean) * chdtri(2 * mean**2 / variance, alpha))


def held_out_limit(values: Floats, alpha: float) -> float:
    """The fitted quantile steadies a short history; the counted one follows a heavy tail in a long one."""
    fitted = chi_square_limit(float(values.mean()), float(values.var()), alpha)
    return max(fitted, float(np.quantile(values, 1 - alpha)))
