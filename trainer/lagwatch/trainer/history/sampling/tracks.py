"""Joins logs into tracks: each tag in exactly one, with its times in order and none twice."""

from collections import defaultdict
from dataclasses import replace
from typing import NoReturn

import numpy as np

from lagwatch.shared_format.arrays import Floats, Integers
from lagwatch.shared_format.clock import DAY, format_instant
from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.period import steady_step
from lagwatch.shared_format.readings import only_readings
from lagwatch.trainer.history.cells.zones import may_come_twice
from lagwatch.trainer.history.limits import MAX_RECORDS, check_size
from lagwatch.trainer.history.logs import BAD, BLANKS, NO_TIME, Log, LogWriter, single_log
from lagwatch.trainer.history.table import spans
from lagwatch.trainer.history.units import unit_key
from lagwatch.trainer.history.words import listing

_MOST_STRAYS = 5
_NAME_THE_TAGS = "head each one's column with its name, or give the rows a column Tag beside a column Value"


def times_of(log: Log) -> Integers:
    assert log.times is not None
    return log.times


def join_logs(logs: list[Log], notes: list[str]) -> list[Log]:
    holders: defaultdict[str, list[int]] = defaultdict(list)
    for number, log in enumerate(logs):
        for tag in log.tags:
            holders[tag].append(number)
    groups: defaultdict[tuple[int, ...], list[str]] = defaultdict(list)
    for tag, numbers in holders.items():
        groups[tuple(numbers)].append(tag)
    logs = _without_strays(logs, notes)
    tracks = []
    merged = 0
    for group, tags in groups.items():
        parts = [_in_order(logs[number], tags) for number in group]
        tracks.append(_join(parts))
        merged += sum(int((times_of(part) != NO_TIME).sum()) for part in parts) - len(tracks[-1])
    if merged:
        notes.append(f"merged {merged:,} rows with others of the same time")
    return [track for track in tracks if len(track)]


def _in_order(log: Log, tags: list[str]) -> Log:
    places = {tag: place for place, tag in enumerate(log.tags)}
    return log.select([places[tag] for tag in tags])


def _without_strays(logs: list[Log], notes: list[str]) -> list[Log]:
    """A few times that lie years from all the others come from a clock that had not been set."""
    first = min(int(times_of(log).min()) for log in logs)
    if max(int(times_of(log).max()) for log in logs) - first < 366 * DAY:
        return logs
    times = union([times_of(log) for log in logs])
    times = times[times != NO_TIME]
    edge = min(_MOST_STRAYS, len(times) // 10)
    if not edge:
        return logs
    low, high = times[edge], times[-1 - edge]
    reach = max(366 * DAY, high - low)
    strays = times[(times < low - reach) | (times > high + reach)]
    if not len(strays):
        return logs
    notes.append(f"left out rows timed far from all others: {listing(list(map(format_instant, strays)))}")
    return [
        replace(log, times=np.where(np.isin(times_of(log), strays), NO_TIME, times_of(log))) for log in logs
    ]


def union(series: list[Integers]) -> Integers:
    """The distinct times, in order."""
    others = [times for times in series[1:] if not np.array_equal(times, series[0])]
    if not others and (series[0][1:] > series[0][:-1]).all():
        return series[0]
    times = np.sort(np.concatenate([series[0], *others]))
    return times[np.r_[True, times[1:] != times[:-1]]]


def _join(parts: list[Log]) -> Log:
    times = np.concatenate([times_of(part) for part in parts]) if len(parts) > 1 else times_of(parts[0])
    if len(parts) == 1 and times[0] != NO_TIME and (times[1:] > times[:-1]).all():
        return parts[0]
    steps = np.diff(times)
    is_filed_in_stretches = min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)) < len(times) / 10
    order = np.argsort(times, kind="stable")[np.count_nonzero(times == NO_TIME) :]
    times = times[order]
    starts = (
        np.flatnonzero(np.r_[True, times[1:] != times[:-1], True]) if len(times) else np.zeros(1, np.int64)
    )
    writer = LogWriter(len(parts[0].tags))
    for span in spans(len(starts) - 1, max(part.width for part in parts)):
        rows = slice(starts[span.start], starts[span.stop])
        block = _read_across(parts, order[rows])
        if len(block) > span.stop - span.start:
            low, block = (pick.reduceat(block, starts[span] - rows.start) for pick in (np.fmin, np.fmax))
            for row, column in np.argwhere((low < block) & (block != BAD))[:1]:
                at = span.start + row
                _refuse_clash(parts, column, times[starts[at]], low[row, column], block[row, column])
        if is_filed_in_stretches:
            _refuse_mixture(parts, block, order[starts[span]])
        writer.append(block)
    return writer.finish(parts[0].source, parts[0].tags, _units(parts), times[starts[:-1]])


def _read_across(parts: list[Log], rows: Integers) -> Floats:
    """`rows` count on from one part to the next."""
    if len(parts) == 1:
        return parts[0].read(rows)
    offsets = np.cumsum([0, *map(len, parts)])
    owners = np.searchsorted(offsets, rows, side="right") - 1
    block = np.empty((len(rows), len(parts[0].tags)))
    for owner in np.unique(owners):
        block[owners == owner] = parts[owner].read(rows[owners == owner] - offsets[owner])
    return block


def _units(parts: list[Log]) -> tuple[str, ...]:
    units = []
    for at, tag in enumerate(parts[0].tags):
        stated = {unit_key(part.units[at]): part for part in parts if part.units[at]}
        if len(stated) > 1:
            places = " but ".join(f"{part.units[at]} in {part.source}" for part in stated.values())
            raise InputError(f"{tag} is in {places}; export it in one unit")
        units.append(next((part.units[at] for part in stated.values()), ""))
    return tuple(units)


def _refuse_clash(parts: list[Log], column: int, time: int, low: float, high: float) -> NoReturn:
    sources = dict.fromkeys(part.source for part in parts if time in times_of(part))
    cures = ["delete one, or export the times with finer resolution"]
    if may_come_twice(time):
        cures.append("If the hour comes twice as summer time ends, give --timezone")
    if len(parts[0].tags) <= 3:
        cures.append(f"If the rows are of different tags, {_NAME_THE_TAGS}")
    raise InputError(
        f"{' and '.join(sources)}: {parts[0].tags[column]} has two values at {format_instant(time)}, "
        f"{low} and {high}; {'. '.join(cures)}"
    )


def _refuse_mixture(parts: list[Log], block: Floats, rows: Integers) -> None:
    """Putting one tag's rows in time order never makes it much rougher. Shuffling two tags together does."""
    if np.count_nonzero(np.abs(np.diff(rows)) > 1) < max(len(rows) / 50, 10):
        return
    readings = only_readings(block)
    by_time, as_filed = (
        np.nansum(np.abs(np.diff(values, axis=0)), axis=0)
        for values in (readings, readings[np.argsort(rows)])
    )
    for column in np.flatnonzero((by_time > 5 * as_filed) & (as_filed > 0)):
        sources = listing(list(dict.fromkeys(part.source for part in parts)))
        raise InputError(
            f"{sources}: {parts[0].tags[column]} has several runs of rows over the same time, and their "
            f"values do not fit together. If they are of different tags, {_NAME_THE_TAGS}"
        )


def split_on_change(track: Log, *, always: bool) -> list[Log]:
    """A wide table that has a cell only where a tag was logged becomes one track for each tag."""
    blank = track.count(BLANKS) / len(track)
    blank = blank[blank < 1]
    if not blank.any():
        return [track]
    times = times_of(track)
    if not (always or np.median(blank) > 0.5 or (blank.max() > 0.2 and steady_step(times) is None)):
        return [track]
    filled = len(track) * len(track.tags) - int(track.count(BLANKS).sum())
    check_size(filled, MAX_RECORDS, "values logged on change", "export a shorter time")
    pieces: list[list[tuple[Integers, Floats]]] = [[] for _ in track.tags]
    for span, block in track.blocks():
        for own, column in zip(pieces, block.T, strict=True):
            logged = ~np.isnan(column)
            own.append((times[span][logged], column[logged]))
    singles = (
        single_log(track.source, tag, unit, *map(np.concatenate, zip(*own, strict=True)))
        for tag, unit, own in zip(track.tags, track.units, pieces, strict=True)
    )
    return [single for single in singles if len(single)]
