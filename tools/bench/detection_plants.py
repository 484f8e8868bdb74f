"""Small random plants whose truth is known. The seed picks the tags, the dynamics and the noise."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from lagwatch.shared_format.arrays import Floats

_RUN_IN = 1000


def remembering(shocks: Floats, memory: float) -> Floats:
    """A first-order autoregression with the variance of its shocks."""
    series: Floats = lfilter([(1 - memory**2) ** 0.5], [1, -memory], shocks, axis=0)
    return series


def _mixed(random: Generator, causes: Floats, tags: int) -> Floats:
    count = causes.shape[1]
    noise = random.choice([0.05, 0.1, 0.3]) * random.normal(size=(len(causes), tags))
    mixed: Floats = causes @ random.normal(size=(count, tags)) / count**0.5 + noise
    return mixed


def _causes(random: Generator, rows: int, tags: int, memories: list[float]) -> Floats:
    count = random.integers(1, min(tags // 2, 5), endpoint=True)
    return remembering(random.normal(size=(rows, count)), random.choice(memories))


def _quick(random: Generator, rows: int, tags: int) -> Floats:
    return _mixed(random, _causes(random, rows, tags, [0.5, 0.8, 0.9]), tags)


def _slow(random: Generator, rows: int, tags: int) -> Floats:
    return _mixed(random, _causes(random, rows, tags, [0.95, 0.98, 0.99]), tags)


def _cycles(random: Generator, rows: int, tags: int) -> Floats:
    periods = random.uniform(20, 300, random.integers(1, 3, endpoint=True))
    return _mixed(random, 2**0.5 * np.sin(2 * np.pi * np.arange(rows)[:, None] / periods), tags)


def _daily(random: Generator, rows: int, tags: int) -> Floats:
    phases = 2 * np.pi * np.arange(rows)[:, None] / random.choice([288, 1440]) + random.uniform(0, 6, tags)
    cycle: Floats = random.uniform(0.5, 3, tags) * np.sin(phases)
    return cycle + _quick(random, rows, tags)


def _delayed(random: Generator, rows: int, tags: int) -> Floats:
    causes = _causes(random, rows, tags, [0.8, 0.95, 0.99])
    copies = [np.roll(causes[:, tag % causes.shape[1]], random.integers(6)) for tag in range(tags)]
    return np.column_stack(copies) + 0.1 * random.normal(size=(rows, tags))


def _loners(random: Generator, rows: int, tags: int) -> Floats:
    """Two slow tags that no other tag tells anything about."""
    alone = remembering(random.normal(size=(rows, 2)), float(random.choice([0.95, 0.98, 0.99])))
    return np.hstack([alone, _quick(random, rows, tags - 2)])


def _heavy(random: Generator, rows: int, tags: int) -> Floats:
    causes = remembering(random.standard_t(3, (rows, 2)), 0.9)
    return causes @ random.normal(size=(2, tags)) + 0.3 * random.standard_t(3, (rows, tags))


def _skewed(random: Generator, rows: int, tags: int) -> Floats:
    return np.exp(_quick(random, rows, tags) * float(random.choice([0.5, 1])))


KINDS: dict[str, Callable[[Generator, int, int], Floats]] = {
    "quick causes": _quick,
    "slow causes": _slow,
    "cycles": _cycles,
    "daily cycle": _daily,
    "delayed copies": _delayed,
    "lone slow tags": _loners,
    "heavy tails": _heavy,
    "skewed": _skewed,
}


def random_plant(kind: str, seed: int, history: int, unseen: int = 5000) -> tuple[Floats, Floats]:
    """Rows to train on, and those that follow them."""
    random = np.random.default_rng([seed, history, list(KINDS).index(kind)])
    rows = KINDS[kind](random, _RUN_IN + history + unseen, int(random.choice([4, 6, 8, 12, 20, 30])))
    return rows[_RUN_IN:][:history], rows[_RUN_IN + history :]
