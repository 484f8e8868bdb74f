"""Writes the final table, with the tags in their final order and NaN for all that is missing."""

from collections.abc import Iterable, Iterator

import numpy as np

from lagwatch.shared_format.arrays import Floats, Integers
from lagwatch.trainer.history.limits import MAX_CELLS, check_size
from lagwatch.trainer.history.logs import BAD, NO_TIME, Log, LogWriter
from lagwatch.trainer.history.sampling.grid import Grid
from lagwatch.trainer.history.table import spans


def fill_grid(tracks: list[Log], tags: tuple[str, ...], grid: Grid) -> Log:
    if len(tracks) == 1 and np.array_equal(grid.keys[0], grid.ticks):
        tracks = [tracks[0].with_words_blanked()]
        if _is_final(tracks, tags):
            return tracks[0]
    check_size(len(grid.ticks) * len(tags), MAX_CELLS, "values", "give a longer --period")
    return _written(_grid_blocks(tracks, tags, grid), tags)


def stack_logs(logs: list[Log], tags: tuple[str, ...]) -> Log:
    """Files without times, one after the other, with a gap between them."""
    return logs[0] if _is_final(logs, tags) else _written(_stacked_blocks(logs, tags), tags)


def _is_final(logs: list[Log], tags: tuple[str, ...]) -> bool:
    return len(logs) == 1 and logs[0].tags == tags and logs[0].is_plain


def _written(blocks: Iterable[Floats], tags: tuple[str, ...]) -> Log:
    writer = LogWriter(len(tags))
    for block in blocks:
        block[block == BAD] = np.nan
        writer.append(block)
    return writer.finish("", tags, (), None)


def _places(logs: list[Log], tags: tuple[str, ...]) -> list[list[int]]:
    place = {tag: at for at, tag in enumerate(tags)}
    return [[place[tag] for tag in log.tags] for log in logs]


def _grid_blocks(tracks: list[Log], tags: tuple[str, ...], grid: Grid) -> Iterator[Floats]:
    places = _places(tracks, tags)
    gaps: Integers = np.r_[NO_TIME, grid.gaps]
    for span in spans(len(grid.ticks), max(len(tags), *(track.width for track in tracks))):
        ticks = grid.ticks[span]
        last_gap = gaps[np.searchsorted(gaps, ticks, side="right") - 1]
        # Tracks fill columns, and that is several times faster if each column's cells lie together.
        block = np.full((len(ticks), len(tags)), np.nan, order="C" if len(tracks) == 1 else "F")
        for at, (track, keys, hold) in enumerate(zip(tracks, grid.keys, grid.holds, strict=True)):
            if not at or keys is not grid.keys[at - 1] or hold != grid.holds[at - 1]:
                picks = np.searchsorted(keys, ticks, side="right") - 1
                stale = np.flatnonzero((picks < 0) | (ticks - keys[picks] > hold) | (keys[picks] <= last_gap))
                picks = picks.clip(0)
            values = track.read(picks)
            values[stale] = np.nan
            block[:, slice(None) if track.tags == tags else places[at]] = values
        yield np.ascontiguousarray(block)


def _stacked_blocks(logs: list[Log], tags: tuple[str, ...]) -> Iterator[Floats]:
    for log, columns in zip(logs, _places(logs, tags), strict=True):
        if log is not logs[0]:
            yield np.full((1, len(tags)), np.nan)
        for span in spans(len(log), max(len(tags), log.width)):
            block = np.full((span.stop - span.start, len(tags)), np.nan)
            block[:, columns] = log.read(np.arange(span.start, span.stop))
            yield block
