"""Cutting a large window into parts, so that neighbouring samples share their multiplications.

With the window in parts x, the weights in parts W, and any part s as the pivot,

    sum of x[i] @ W[i]  =  (x[s] - the other x[i]) @ W[s]  +  the other x[i] @ (W[i] + W[s]).

As the samples age, the pivot moves the other way. So each product of the last kind comes up in two windows.
"""

import numpy as np

from lagwatch.shared_format.arrays import Floats
from lagwatch.shared_format.model import Method

# By the multiplications that they leave: 50%, 55%, 56%, 57%, 60%, 67%, 75% and all.
PART_COUNTS = (6, 11, 4, 7, 5, 3, 2, 1)

# A batch keeps the products of many cycles in memory.
_LONGEST_CYCLE = 30
# Below this, the additions cost most of what the cut saves.
_FEWEST_CELLS_OF_A_PART = 24
# Uncut, even the last bits of a classic result depend on its window alone. That is worth a small loss.
_FEWEST_CLASSIC_CELLS = 192


def possible_parts(lags: int) -> list[int]:
    """The best first."""
    return [parts for parts in PART_COUNTS if (lags + 1) % parts == 0] if lags < _LONGEST_CYCLE else [1]


def choose_parts(method: Method, tags: int, lags: int) -> int:
    cells = tags * (lags + 1)
    if method == "classic" and cells < _FEWEST_CLASSIC_CELLS:
        return 1
    return next((parts for parts in possible_parts(lags) if cells // parts >= _FEWEST_CELLS_OF_A_PART), 1)


def pivot_at(phase: int, cycle: int, parts: int) -> int:
    return (cycle - 1 - phase) * parts // cycle


def mixing(parts: int, pivot: int) -> tuple[Floats, Floats]:
    """A row for each product: how much it takes of each part of the window, and of the weights."""
    if parts in (4, 6):  # the identity within pairs, and again among them
        among, within = mixing(parts // 2, pivot // 2), mixing(2, pivot % 2)
        return np.kron(among[0], within[0]).astype(float), np.kron(among[1], within[1]).astype(float)
    of_window, of_weights = np.eye(parts), np.eye(parts)
    of_window[pivot] = -1
    of_window[pivot, pivot] = of_weights[:, pivot] = 1
    return of_window, of_weights
