"""Walking through a history that may be larger than memory."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from lagwatch.shared_format.arrays import Flags, Integers

# A block and its few temporaries stay in the CPU's cache.
_BLOCK_CELLS = 2**16
# Matrix products need this many rows to run at full speed.
_LEAST_ROWS = 512


def blocks(span: range, columns: int, cells: int = _BLOCK_CELLS) -> Iterator[range]:
    rows = max(cells // columns, _LEAST_ROWS)
    for start in range(0, len(span), rows):
        yield span[start : start + rows]


def extent(flags: Flags) -> range:
    """From the first set flag to the last."""
    return range(int(flags.argmax()), len(flags) - int(flags[::-1].argmax())) if flags.any() else range(0)


def runs(flags: Flags) -> tuple[Integers, Integers]:
    """The start and the stop of each run of set flags."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[::2], edges[1::2]


def whole_windows(rows: Flags, lags: int) -> Flags:
    """The rows that are set, and whose `lags` predecessors are too."""
    whole = rows.copy()
    whole[:lags] = False
    for lag in range(1, min(lags, len(rows)) + 1):
        whole[lag:] &= rows[:-lag]
    return whole


def split_at_gaps(rows: Integers, step: int) -> list[Integers]:
    """Ascending row numbers, in groups whose neighbours lie at most `step` apart."""
    edges = [0, *(np.flatnonzero(rows[1:] - rows[:-1] > step) + 1).tolist(), len(rows)]
    return [rows[start:stop] for start, stop in pairwise(edges) if stop]
