"""The order of cells in a lag window, and in the packed triangle of a window-by-window matrix."""

import math

import numpy as np

from lagwatch.shared_format.arrays import Floats


def lag_matrix(rows: Floats, lags: int) -> Floats:
    """Row i is [x(t), x(t-1), ..., x(t-lags)] for t = i + lags."""
    windows = max(len(rows) - lags, 0)
    return np.hstack([rows[lags - lag : lags - lag + windows] for lag in range(lags + 1)])


def pack_symmetric(matrix: Floats) -> Floats:
    """The lower triangle, row by row."""
    packed: Floats = matrix[np.tri(len(matrix), dtype=bool)]
    return packed


def unpack_symmetric(packed: Floats) -> Floats:
    size = math.isqrt(2 * len(packed))
    lower = np.tri(size, dtype=bool)
    matrix = np.empty((size, size))
    matrix[lower] = matrix.T[lower] = packed
    return matrix
