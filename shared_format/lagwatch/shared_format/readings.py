"""Which values count as readings. The kernel and the reference each state this rule for themselves."""

import numpy as np

from lagwatch.shared_format.arrays import Flags, Floats
from lagwatch.shared_format.model import MAX_MAGNITUDE


def is_reading(values: Floats) -> Flags:
    return np.abs(values) <= MAX_MAGNITUDE


def only_readings(values: Floats) -> Floats:
    """A copy with NaN for all else."""
    return np.where(is_reading(values), values, np.nan)
