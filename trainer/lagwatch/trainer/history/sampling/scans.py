"""Finds the scans in which several series were sampled together, and gives each record its tick."""

from dataclasses import dataclass

import numpy as np

from lagwatch.shared_format.arrays import Integers
from lagwatch.shared_format.period import quantile
from lagwatch.shared_format.ticks import Ticks, find_ticks
from lagwatch.trainer.history.sampling.tracks import union


@dataclass(frozen=True)
class Scans:
    ticks: Ticks
    keys: list[Integers]  # for each series, those of its records

    @property
    def is_complete(self) -> bool:
        """Every series is in every scan, but for a few outages. A log of changes has holes all through."""
        times = self.ticks.times
        for keys in self.keys:
            if len(keys) < len(times):
                places = np.r_[-1, np.searchsorted(times, keys), len(times)]
                if np.count_nonzero(np.diff(places) > 1) > len(keys) / 10:
                    return False
        return True


def find_scans(series: list[Integers], spread: int, wanted: int | None) -> Scans | None:
    """Tags that are read one after the other in a scan have times up to `spread` apart."""
    stamps = union(series)
    if all(len(times) == len(stamps) for times in series):
        ticks = find_ticks(stamps, wanted)
        return Scans(ticks, [ticks.keys] * len(series)) if ticks else None
    starts = np.flatnonzero(np.r_[True, np.diff(stamps) > spread])
    first, last = stamps[starts], np.maximum.reduceat(stamps, starts)
    members = [np.searchsorted(first, times, side="right") - 1 for times in series]
    if (last - first).max() > spread or not all(np.diff(own).all() for own in members):
        return None
    if (ticks := find_ticks(first, wanted, last)) is None:
        return None
    keys = [ticks.keys[own] for own in members]
    # A tag that is always late is not jitter: moving it back to the tick would look ahead.
    delays = [quantile(times - own, 0.5) for times, own in zip(series, keys, strict=True)]
    return Scans(ticks, keys) if max(delays) - min(delays) <= ticks.period / 10 else None
