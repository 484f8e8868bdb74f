"""Times contestants in turn, round after round, so that a noisy machine treats them alike."""

import timeit
from collections.abc import Callable, Mapping

import numpy as np

from lagwatch.shared_format.arrays import Floats


def race(
    contestants: Mapping[str, Callable[[], object]], rounds: int = 15, repeats: int = 1
) -> dict[str, float]:
    """Each one's fastest run, in seconds. Short work needs repeats, or it pays for what its rival evicted."""
    best = dict.fromkeys(contestants, float("inf"))
    for _ in range(rounds):
        for name, work in contestants.items():
            best[name] = min(best[name], *timeit.repeat(work, number=1, repeat=repeats))
    return best


def plant_like_rows(count: int, tags: int, seed: int = 0) -> Floats:
    """A few autocorrelated causes behind many noisy tags."""
    rng = np.random.default_rng(seed)
    causes = max(tags // 4, 2)
    shocks = rng.normal(size=(count + 3, causes))
    factors = shocks[3:] + 0.9 * shocks[2:-1] + 0.7 * shocks[1:-2] + 0.4 * shocks[:-3]
    mixing = np.random.default_rng(tags).normal(size=(causes, tags))
    return 100 + factors @ mixing + rng.normal(size=(count, tags))
