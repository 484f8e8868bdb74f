"""How often a model will cry wolf, judged from its out-of-fold statistics."""

import numpy as np

from lagwatch.shared_format.arrays import Flags
from lagwatch.trainer.blocks import runs


def episode_rate(exceeds: Flags, on_delay: int) -> float:
    """Alarms for each sample: excursions over a limit, times the chance that one lasts the on-delay."""
    starts, stops = runs(exceeds)
    return float((np.count_nonzero(stops - starts >= on_delay) + 0.5) / (len(exceeds) + 1))
