"""The textbook limits of T2 and SPE. Each is exceeded with probability `alpha`."""

import numpy as np
from scipy.special import chdtri, fdtri, ndtr, ndtri

from lagwatch.shared_format.arrays import Floats
from lagwatch.trainer.limits import chi_square_limit


def t2_chi_square(components: int, alpha: float) -> float:
    """For a known mean and covariance."""
    return float(chdtri(components, alpha))


def t2_f(components: int, rows: int, alpha: float) -> float:
    """For a new sample, when the mean and covariance come from `rows` others."""
    factor = components * (rows**2 - 1) / (rows * (rows - components))
    return float(factor * fdtri(components, rows - components, 1 - alpha))


def jackson_mudholkar(residual_spectrum: Floats, alpha: float) -> float:
    """The SPE limit, from the eigenvalues that the model leaves out."""
    total = float(residual_spectrum.sum())
    if total == 0:
        return 0.0
    second, third = (float(np.sum((residual_spectrum / total) ** power)) for power in (2, 3))
    power = 1 - 2 * third / (3 * second**2)
    if power < 0.01:
        # One eigenvalue towers over a long tail, and no power of SPE is near normal. Box's form still holds.
        return total * chi_square_limit(1, 2 * second, alpha)
    base = 1 - float(ndtri(alpha)) * power * (2 * second) ** 0.5 + second * power * (power - 1)
    return float(total * base ** (1 / power))


def kernel_density(values: Floats, alpha: float) -> float:
    """From a Gaussian kernel density with Scott's bandwidth."""
    bandwidth = float(values.std(ddof=1)) * len(values) ** -0.2
    low, high = float(values.min()), float(values.max()) + 10 * bandwidth
    for _ in range(50 if bandwidth else 0):
        middle = (low + high) / 2
        low, high = (middle, high) if ndtr((values - middle) / bandwidth).mean() > alpha else (low, middle)
    return float(high)
