"""Small random processes whose properties are known, and the trainer's view of them."""

import numpy as np
from scipy.signal import lfilter

from lagwatch.shared_format.progress import no_progress
from lagwatch.trainer import Settings
from lagwatch.trainer.history import as_history
from lagwatch.trainer.preparation import prepare


def noise(rows, tags, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, tags))


def autoregressive(rows, tags, weights, seed=0):
    """Independent tags: x(t) = weights[0] x(t-1) + weights[1] x(t-2) + ... + noise."""
    return lfilter([1], [1, *-np.array(weights)], noise(rows + 200, tags, seed), axis=0)[200:]


def factors(rows, tags, count, seed=0):
    """Each tag follows one of `count` causes. No memory."""
    return noise(rows, count, [seed, 1])[:, np.arange(tags) % count] + 0.3 * noise(rows, tags, [seed, 2])


def with_random_holes(values, share, seed=0):
    return np.where(np.random.default_rng(seed).random(values.shape) < share, np.nan, values)


def prepared(values, **options):
    return prepare(as_history(values), Settings.of(**options), no_progress)
