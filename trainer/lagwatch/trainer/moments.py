"""Means and covariances of lag windows, without building the lag matrix."""

from dataclasses import dataclass

import numpy as np

from lagwatch.shared_format.arrays import Floats, Integers
from lagwatch.trainer.data import TrainingData

_RUN_CELLS = 2**18
_SLAB_ROWS, _FEW_TAGS = 128, 80


@dataclass(frozen=True, eq=False)
class Moments:
    """Sums over a set of windows. They add and subtract as the sets do."""

    count: int
    sums: Floats
    products: Floats

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.count + other.count, self.sums + other.sums, self.products + other.products)

    def __sub__(self, other: "Moments") -> "Moments":
        return Moments(self.count - other.count, self.sums - other.sums, self.products - other.products)

    def head(self, width: int) -> "Moments":
        """Of the first `width` cells: the same windows with fewer lags."""
        return Moments(self.count, self.sums[:width], self.products[:width, :width])

    @property
    def mean(self) -> Floats:
        return self.sums / self.count

    @property
    def covariance(self) -> Floats:
        return (self.products - np.outer(self.sums, self.mean)) / (self.count - 1)


def window_moments(data: TrainingData, ends: Integers, lags: int) -> Moments:
    """Of the given windows (ascending).

    Along a run of consecutive windows, the products of cells k lags apart are the same for every pair of
    lags but for a few terms at the two ends. So lags + 1 tag-by-tag products give the whole matrix. Runs
    too short to gain by that are multiplied out.
    """
    tags = len(data.used)
    breaks = np.flatnonzero(np.diff(ends, prepend=-2, append=-2) != 1)
    lengths = np.diff(breaks)
    long = lengths > max(8 * lags, 64)
    sums = _RunSums(tags, lags)
    for first, length in zip(ends[breaks[:-1][long]].tolist(), lengths[long].tolist(), strict=True):
        sums.add_run(data, range(first, first + length))
    moments = sums.moments()
    for windows in data.windows(ends[np.repeat(~long, lengths)], lags):
        moments += Moments(len(windows), windows.sum(axis=0), windows.T @ windows)
    return moments


def _cross_products(left: Floats, right: Floats) -> Floats:
    """left.T @ right. BLAS skips copying its operands if they are small, which pays with few tags."""
    tags = left.shape[1]
    whole = len(left) - len(left) % _SLAB_ROWS if tags <= _FEW_TAGS else 0
    slabs = left[:whole].reshape(-1, _SLAB_ROWS, tags).mT @ right[:whole].reshape(-1, _SLAB_ROWS, tags)
    products: Floats = slabs.sum(axis=0) + left[whole:].T @ right[whole:]
    return products


class _RunSums:
    def __init__(self, tags: int, lags: int) -> None:
        self._tags, self._lags, self._count = tags, lags, 0
        self._sums = np.zeros(tags * (lags + 1))
        self._top = np.zeros((lags + 1, tags, tags))  # x(t) times each x(t - k)
        self._edges = np.zeros((tags * lags, tags * lags))
        self._entering: list[Floats] = []
        self._leaving: list[Floats] = []

    def add_run(self, data: TrainingData, ends: range) -> None:
        lags, step = self._lags, max(_RUN_CELLS // self._tags, 1024)
        for start in range(ends.start, ends.stop, step):
            rows = data.rows(range(start - lags, min(start + step, ends.stop)))
            newest = rows[lags:]
            for lag in range(lags + 1):
                self._top[lag] += _cross_products(newest, rows[lags - lag : len(rows) - lag])
            self._count += len(newest)
            self._sums[: self._tags] += np.ones(len(newest)) @ newest
            self._entering.append(rows[:lags][::-1].flatten())
            self._leaving.append(rows[len(newest) :][::-1].flatten())
            if len(self._entering) >= 256:
                self._settle_edges()

    def _settle_edges(self) -> None:
        """One lag further back, a run takes in the window before its first and lets go of its last."""
        entering, leaving = np.array(self._entering), np.array(self._leaving)
        self._edges += entering.T @ entering - leaving.T @ leaving
        self._sums[self._tags :] += (entering - leaving).sum(axis=0)
        self._entering, self._leaving = [], []

    def moments(self) -> Moments:
        if self._entering:
            self._settle_edges()
        tags, width = self._tags, len(self._sums)
        products = np.empty((width, width))
        products[:tags] = np.hstack(list(self._top))
        products[:, :tags] = products[:tags].T
        for start in range(0, width - tags, tags):
            above = slice(start, start + tags)
            products[start + tags : start + 2 * tags, tags:] = products[above, :-tags] + self._edges[above]
        return Moments(self._count, self._sums.reshape(-1, tags).cumsum(axis=0).ravel(), products)
