"""One pass over the selected history: how each tag behaves, and which rows are whole."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lagwatch.shared_format.arrays import Flags, Floats, Integers
from lagwatch.shared_format.model import MAX_MAGNITUDE
from lagwatch.shared_format.provenance import Profile
from lagwatch.trainer.blocks import Progress, blocks, extent, present
from lagwatch.trainer.history import History

_SAMPLE_CELLS = 2**19
_LEAST_SAMPLE_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Survey:
    columns: Integers  # of the history; the arrays by tag follow this order
    profile: Profile
    readings: Integers  # by tag
    changes: Integers  # by tag: readings that differ from the one just before
    holes: NDArray[np.int16]  # by row: missing cells; all of them, in a row that is not selected
    repeated: Flags  # by row: no tag has moved since the row before
    sample: Floats  # evenly spread rows
    digest: str


class _Tally:
    """Sums by tag. Each block is centred before it is squared, so a large mean costs no digits."""

    def __init__(self, tags: int) -> None:
        self.readings, self.steps, self.changes = np.zeros((3, tags), np.int64)
        self.mean, self.scatter, self.step_squares = np.zeros((3, tags))
        self.low, self.high = np.full(tags, np.inf), np.full(tags, -np.inf)

    def add_readings(self, series: Floats, counts: Integers, whole: bool) -> None:
        """`series` has a row for each tag, with NaN for missing unless it is `whole`."""
        low = np.fmin.reduce(series, axis=1)
        self.low, self.high = np.fmin(self.low, low), np.fmax(self.high, np.fmax.reduce(series, axis=1))
        shifted = series - low[:, None]
        if not whole:
            np.nan_to_num(shifted, copy=False)
        sums, total = shifted.sum(axis=1), self.readings + counts
        offset = sums / np.maximum(counts, 1)
        shift = np.nan_to_num(low) + offset - self.mean
        share = counts / np.maximum(total, 1)
        self.scatter += np.vecdot(shifted, shifted) - sums * offset + shift**2 * self.readings * share
        self.mean += shift * share
        self.readings = total

    def add_steps(self, steps: Floats, whole: bool) -> Flags:
        """Returns the samples at which no tag moved."""
        known = np.full(len(steps), steps.shape[1])
        if not whole:
            known -= np.isnan(steps).sum(axis=1)
            np.nan_to_num(steps, copy=False)
        moved = steps != 0
        self.steps += known
        self.changes += np.bitwise_count(np.packbits(moved, axis=1)).sum(axis=1, dtype=np.int64)
        self.step_squares += np.vecdot(steps, steps)
        still: Flags = ~moved.any(axis=0)
        return still

    def profile(self) -> Profile:
        steps = np.maximum(self.steps, 1)
        return Profile(
            mean=self.mean,
            deviation=np.sqrt(np.maximum(self.scatter, 0) / np.maximum(self.readings - 1, 1)),
            low=self.low,
            high=self.high,
            step_deviation=np.sqrt(self.step_squares / steps),
            still_share=(self.steps - self.changes) / steps,
        )


def survey(history: History, columns: Integers, selected: Flags, progress: Progress) -> Survey:
    tags, span = len(columns), extent(selected)
    tally, digest, sample = _Tally(tags), hashlib.sha256(), []
    holes, repeated = np.full(len(history), tags, np.int16), np.zeros(len(history), bool)
    stride = max(np.count_nonzero(selected) // max(_SAMPLE_CELLS // tags, _LEAST_SAMPLE_ROWS), 1)
    before = np.full((tags, 1), np.nan)
    for block in blocks(span, tags):
        progress("surveying the tags", (block.start - span.start) / len(span))
        rows = slice(block.start, block.stop)
        values = history.values[rows]
        values = values if tags == len(history.tags) else values.take(columns, axis=1)
        whole = bool(selected[rows].all() and -MAX_MAGNITUDE <= values.min() <= values.max() <= MAX_MAGNITUDE)
        counts, holes[rows] = np.full(tags, len(block)), 0
        if not whole:
            known = present(values) & selected[rows, None]
            values, counts = np.where(known, values, np.nan), known.sum(axis=0)
            holes[rows] = tags - known.sum(axis=1)
        digest.update(np.ascontiguousarray(values if whole else values[selected[rows]], "<f8").data)
        sample.append(values[(span.start - block.start) % stride :: stride].copy())
        series = np.empty((tags, len(block) + 1))
        series[:, :1], series[:, 1:] = before, values.T
        tally.add_readings(series[:, 1:], counts, whole)
        repeated[rows] = tally.add_steps(np.diff(series), whole and not np.isnan(before).any())
        before = series[:, -1:]
    repeated &= holes < tags
    return Survey(
        columns,
        tally.profile(),
        tally.readings,
        tally.changes,
        holes,
        repeated,
        np.vstack(sample),
        digest.hexdigest(),
    )
