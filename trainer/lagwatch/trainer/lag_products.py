"""The sums of x(t) times x(t - k), which are most of the arithmetic of training on a long history."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lagwatch.shared_format.arrays import Floats

# BLAS skips copying its operands if they are small, which pays with few tags.
_SLAB_ROWS, _FEW_TAGS = 128, 80
# The new rows of a segment, for each lag. Longer segments need fewer products but a dearer transform.
_ROWS_A_LAG = 3
# Transforming a row takes about as long as multiplying it by this many tags, for each lag.
_TRANSFORM_COST = 16
# Enough for long matrix products, and few enough to stay in the CPU's cache.
_SEGMENTS_AT_ONCE = 192
_CELLS_AT_ONCE, _LEAST_AT_ONCE = 2**18, 1024


class LagProducts:
    """Keeps its buffers, since fresh memory would cost more than the arithmetic."""

    def __init__(self, tags: int, lags: int) -> None:
        self.sums = np.zeros((lags + 1, tags, tags))  # by k
        self.most_rows = max(_CELLS_AT_ONCE // tags, _LEAST_AT_ONCE)
        self._lags, self._by_frequency = lags, tags * (lags - 2) > _TRANSFORM_COST * lags
        if self._by_frequency:
            terms, new_rows = _transforms(lags)[0].shape
            self.most_rows = _SEGMENTS_AT_ONCE * new_rows
            self._transformed = np.empty((2, terms, _SEGMENTS_AT_ONCE, tags))
            self._products = np.empty((terms, tags, tags))

    def add(self, rows: Floats) -> None:
        """Up to `most_rows`, after `lags` that serve only as the past."""
        lags = self._lags
        if self._by_frequency and len(rows) >= _SLAB_ROWS * lags:
            rows = rows[self._add_segments(rows) :]
        if len(rows) > lags:
            for lag in range(lags + 1):
                self.sums[lag] += _product(rows[lags:], rows[lags - lag : len(rows) - lag])

    def _add_segments(self, rows: Floats) -> int:
        """By frequency, it takes two products a row, whatever the lags. Returns how many rows it took."""
        present, past, inverse = _transforms(self._lags)
        segments = sliding_window_view(rows, past.shape[1], axis=0)[:: present.shape[1]].mT
        left, right = self._transformed[:, :, : len(segments)]
        np.matmul(present, segments[:, self._lags :], out=left.swapaxes(0, 1))
        np.matmul(past, segments, out=right.swapaxes(0, 1))
        np.matmul(left.mT, right, out=self._products)
        self.sums += np.tensordot(inverse, self._products, 1)
        return len(segments) * int(present.shape[1])


@cache
def _transforms(lags: int) -> tuple[Floats, Floats, Floats]:
    """Fourier transforms of a segment's new rows and of all its rows, and the way back to the lags.

    A complex value is held as its projections on three directions 60 degrees apart. A complex product then
    takes three real ones, and no term is magnified, so the sums are as accurate as direct ones.
    """
    length = (_ROWS_A_LAG + 1) * lags
    frequencies = np.repeat(np.arange(1, length, 2) * np.pi / length, 3)[:, None]
    directions = np.tile(np.arange(3) * np.pi / 3, length // 2)[:, None]
    phases = frequencies * np.arange(length)
    inverse = np.cos(2 * directions + phases[:, : lags + 1]).T * 8 / (3 * length)
    return np.cos(directions + phases[:, lags:]), np.cos(directions - phases), inverse


def _product(left: Floats, right: Floats) -> Floats:
    tags = left.shape[1]
    whole = len(left) - len(left) % _SLAB_ROWS if tags <= _FEW_TAGS else 0
    slabs = left[:whole].reshape(-1, _SLAB_ROWS, tags).mT @ right[:whole].reshape(-1, _SLAB_ROWS, tags)
    products: Floats = slabs.sum(axis=0) + left[whole:].T @ right[whole:]
    return products
