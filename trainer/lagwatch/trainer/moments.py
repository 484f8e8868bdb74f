"""Means and covariances of lag windows, without building the lag matrix."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from lagwatch.shared_format.arrays import Floats, Integers
from lagwatch.trainer.data import TrainingData
from lagwatch.trainer.lag_products import LagProducts

# The short forms pay only on a run of more windows than this, and than this for each lag.
_SHORT_RUN, _SHORT_RUN_A_LAG = 64, 8
_EDGES_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Moments:
    """Sums over a set of windows. They add and subtract as the sets do."""

    count: int
    sums: Floats
    products: Floats

    def __add__(self, other: Moments) -> Moments:
        return Moments(self.count + other.count, self.sums + other.sums, self.products + other.products)

    def __sub__(self, other: Moments) -> Moments:
        return Moments(self.count - other.count, self.sums - other.sums, self.products - other.products)

    def head(self, width: int) -> Moments:
        """Of the first `width` cells: the same windows with fewer lags."""
        return Moments(self.count, self.sums[:width], self.products[:width, :width])

    @property
    def mean(self) -> Floats:
        return self.sums / self.count

    @property
    def covariance(self) -> Floats:
        covariance = np.outer(self.sums, -self.mean)
        covariance += self.products
        covariance /= self.count - 1
        return covariance

    def scatter_about(self, centre: Floats) -> Floats:
        """The sum of the products, taken from another set's mean."""
        shift = self.mean - centre
        return (self.count - 1) * self.covariance + self.count * np.outer(shift, shift)


def window_moments(data: TrainingData, ends: Integers, lags: int) -> Moments:
    """Of the given windows (ascending).

    Along a run of consecutive windows, the products of cells k lags apart are the same for every pair of
    lags but for a few terms at the two ends. So lags + 1 tag-by-tag products give the whole matrix. Runs
    too short to gain by that are multiplied out.
    """
    breaks = np.flatnonzero(np.diff(ends, prepend=-2, append=-2) != 1)
    lengths = np.diff(breaks)
    long = lengths > max(_SHORT_RUN_A_LAG * lags, _SHORT_RUN)
    rest = data.windows(ends[np.repeat(~long, lengths)], lags)
    parts = (Moments(len(windows), windows.sum(axis=0), windows.T @ windows) for windows in rest)
    if len(ends) and not long.any():
        return reduce(add, parts)
    sums = _RunSums(len(data.used), lags)
    for first, length in zip(ends[breaks[:-1][long]].tolist(), lengths[long].tolist(), strict=True):
        sums.add_run(data, range(first, first + length))
    return reduce(add, parts, sums.moments(np.tile(data.profile.deviation, lags + 1)))


class _RunSums:
    def __init__(self, tags: int, lags: int) -> None:
        self._tags, self._lags, self._count = tags, lags, 0
        self._sums = np.zeros(tags * (lags + 1))
        self._top = LagProducts(tags, lags)
        self._edges = np.zeros((tags * lags, tags * lags))
        self._entering: list[Floats] = []
        self._leaving: list[Floats] = []

    def add_run(self, data: TrainingData, ends: range) -> None:
        lags, step = self._lags, self._top.most_rows
        for start in range(ends.start, ends.stop, step):
            rows = data.readings(range(start - lags, min(start + step, ends.stop))) - data.profile.mean
            newest = rows[lags:]
            self._top.add(rows)
            self._count += len(newest)
            self._sums[: self._tags] += np.ones(len(newest)) @ newest
            self._entering.append(rows[:lags][::-1].flatten())
            self._leaving.append(rows[len(newest) :][::-1].flatten())
            if len(self._entering) >= _EDGES_AT_ONCE:
                self._settle_edges()

    def _settle_edges(self) -> None:
        """One lag further back, a run takes in the window before its first and lets go of its last."""
        entering, leaving = np.array(self._entering), np.array(self._leaving)
        self._edges += np.vstack([entering, -leaving]).T @ np.vstack([entering, leaving])
        self._sums[self._tags :] += (entering - leaving).sum(axis=0)
        self._entering, self._leaving = [], []

    def moments(self, deviations: Floats) -> Moments:
        """Standardised only now, which spares a pass over the rows."""
        if self._entering:
            self._settle_edges()
        tags, width = self._tags, len(self._sums)
        products = np.empty((width, width))
        products[:tags] = np.hstack(list(self._top.sums))
        products[:, :tags] = products[:tags].T
        for start in range(0, width - tags, tags):
            above = slice(start, start + tags)
            products[start + tags : start + 2 * tags, tags:] = products[above, :-tags] + self._edges[above]
        products /= np.outer(deviations, deviations)
        sums = self._sums.reshape(-1, tags).cumsum(axis=0).ravel()
        return Moments(self._count, sums / deviations, products)
