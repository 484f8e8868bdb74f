"""Decides, over all files, which columns are tags and what they are called."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise

import numpy as np

from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.model import unnamed_columns
from lagwatch.shared_format.names import fold_name, match_names
from lagwatch.shared_format.readings import is_reading
from lagwatch.trainer.history.logs import OFFS, ONS, WORDS, Log
from lagwatch.trainer.history.options import Wanted
from lagwatch.trainer.history.words import listing, split_unit


def choose_tags(logs: list[Log], wanted: Wanted, notes: list[str]) -> tuple[list[Log], tuple[str, ...]]:
    """The logs with only the tags to read, and those tags in their final order."""
    _refuse_lone_headless(logs)
    logs = _with_one_spelling(logs)
    if wanted.tags is not None:
        asked = set(map(fold_name, wanted.tags))
        logs = [_without_repeats(log, {tag for tag in log.tags if fold_name(tag) in asked}) for log in logs]
        logs = _renamed(logs, _match(wanted, _all_tags(logs), notes))
    switches = _switches(logs, wanted.switches)
    logs = [replace(log, switches=switches) for log in logs]
    if switches:
        notes.append(f"read as 0 and 1: {listing([tag for tag in _all_tags(logs) if tag in switches])}")
    if wanted.tags is None:
        logs = _without_text(logs, notes)
    if not logs:
        raise InputError("no column holds numbers; take units and other text out of the value cells")
    logs = [_without_repeats(log, set(log.tags)) for log in logs]
    return logs, tuple(wanted.tags or _all_tags(logs))


def _refuse_lone_headless(logs: list[Log]) -> None:
    """The later parts of a file that was cut up would become tags of their own."""
    headless = [log for log in logs if len(log.tags) > 1 and log.tags == unnamed_columns(len(log.tags))]
    if 0 < len(headless) < len(logs):
        raise InputError(f"{headless[0].source} has no header, but other files have; copy theirs to its top")


def _all_tags(logs: list[Log]) -> list[str]:
    return list(dict.fromkeys(tag for log in logs for tag in log.tags))


def _renamed(logs: list[Log], names: dict[str, str]) -> list[Log]:
    """Tags that have no new name are dropped."""
    return [replace(log, tags=tuple(names[tag] for tag in log.tags)) for log in _only(logs, names)]


def _only(logs: list[Log], tags: Collection[str]) -> list[Log]:
    kept = [log.select([at for at, tag in enumerate(log.tags) if tag in tags]) for log in logs]
    return [log for log in kept if log.tags]


def _with_one_spelling(logs: list[Log]) -> list[Log]:
    """FI101 in one file is fi101 in the next, or later in a long table, unless a file has both at once."""
    alike: defaultdict[tuple[str, str], dict[str, Log]] = defaultdict(dict)
    for log in logs:
        for tag in log.tags:
            alike[log.source, fold_name(tag)][tag] = log
    distinct = {name for (_, name), own in alike.items() if len(own) > 1 and _overlap(list(own.values()))}
    first: dict[str, str] = {}
    tags = _all_tags(logs)
    return _renamed(
        logs,
        {tag: tag if fold_name(tag) in distinct else first.setdefault(fold_name(tag), tag) for tag in tags},
    )


def _overlap(logs: list[Log]) -> bool:
    ranges = sorted((0, 0) if log.times is None else (log.times.min(), log.times.max()) for log in logs)
    return any(start <= end for (_, end), (start, _) in pairwise(ranges))


def _match(wanted: Wanted, offered: list[str], notes: list[str]) -> dict[str, str]:
    """The model's name for each tag of the data that it uses."""
    tags = list(wanted.tags or ())
    if tuple(tags) == unnamed_columns(len(offered)) and not set(tags) & set(offered):
        notes.append("the model's columns have no names, so they are matched by position")
        return dict(zip(offered, tags, strict=True))
    known, present = set(map(fold_name, tags)), set(map(fold_name, offered))
    # "FI101 [kg/h]" stands for FI101 where nothing else does.
    names = [
        bare
        if fold_name(name) not in known and fold_name(bare := split_unit(name)[0]) in known - present
        else name
        for name in offered
    ]
    present = set(map(fold_name, names))
    tags = [tag for tag in tags if tag not in wanted.optional or fold_name(tag) in present]
    if not known & present and tuple(offered) == unnamed_columns(len(offered)):
        raise InputError(f"the data has no header; add a first row that names {listing(tags)}")
    try:
        places = match_names(tags, names)
    except InputError as error:
        others = [name for name in names if fold_name(name) not in known]
        raise InputError(
            f"{error}. Its other tags are {listing(others, 6)}" if others else str(error)
        ) from None
    return {offered[place]: tag for tag, place in zip(tags, places, strict=True)}


def _total(logs: list[Log], kind: int) -> Counter[str]:
    total: Counter[str] = Counter()
    for log in logs:
        for tag, count in zip(log.tags, log.count(kind).tolist(), strict=True):
            total[tag] += count
    return total


def _switches(logs: list[Log], known: Collection[str]) -> frozenset[str]:
    """Tags of On and Off with no number but 0 and 1. In any other tag, Off is a state word."""
    ons, offs, others = (_total(logs, kind) for kind in (ONS, OFFS, WORDS))
    found = {
        tag
        for tag in ons
        if (ons[tag] and (offs[tag] or ons[tag] > others[tag])) or (offs[tag] and tag in known)
    }
    for log in _only(logs, found):
        for _, block in log.blocks():
            is_analog = (is_reading(block) & (block != 0) & (block != 1)).any(axis=0)
            found -= {log.tags[at] for at in np.flatnonzero(is_analog)}
    return frozenset(found)


def _without_text(logs: list[Log], notes: list[str]) -> list[Log]:
    numeric = set(logs[0].switches)
    wordy: set[str] = set()
    for log in logs:
        counts = log.counts[:, list(log.columns)]
        numeric.update(log.tags[at] for at in np.flatnonzero(counts.sum(axis=0) < len(log)))
        wordy.update(log.tags[at] for at in np.flatnonzero(counts[WORDS:].sum(axis=0)))
    tags = _all_tags(logs)
    if text := [tag for tag in tags if tag in wordy - numeric]:
        notes.append(f"set aside, as they hold no numbers: {listing(text, 50)}")
    return _only(logs, set(tags) - set(text)) if numeric else []


def _without_repeats(log: Log, tags: set[str]) -> Log:
    """A column that was exported twice is read once. Two different ones under one name are refused."""
    first: dict[str, int] = {}
    kept = []
    for at, tag in enumerate(log.tags):
        if first.setdefault(tag, at) == at or tag not in tags:
            kept.append(at)
            continue
        for _, pair in log.select([first[tag], at]).blocks():
            if not np.array_equal(pair[:, 0], pair[:, 1], equal_nan=True):
                raise InputError(
                    f"{log.source}: two columns with different values are named {tag}; rename one"
                )
    return log.select(kept)
