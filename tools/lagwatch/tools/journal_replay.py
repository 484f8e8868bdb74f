"""Proves a gateway's journal: what it recorded is what the runtime and the trainer give for its samples."""

import os
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from lagwatch.runtime.journal.reader import Journal
from lagwatch.runtime.journal.stretch import Stretch
from lagwatch.shared_format import InputError, Model, State, Status
from lagwatch.shared_format.arrays import Flags
from lagwatch.shared_format.clock import format_instant
from lagwatch.shared_format.model_file import checksum
from lagwatch.shared_format.progress import OnProgress, no_progress
from lagwatch.shared_format.results import STATUS_NAMES
from lagwatch.tools.replay import Replay


@dataclass
class JournalReplay:
    rows: Counter[str] = field(default_factory=Counter)  # that agree, by monitor
    statuses: Counter[str] = field(default_factory=Counter)  # the same rows, by status
    models: dict[str, None] = field(default_factory=dict)  # checksums, in the order that they came into force
    difference: str | None = None  # the first, as a sentence


def replay_journal(
    path: str | os.PathLike[str],
    model: Model,
    *,
    monitor: str | None = None,
    start: int | None = None,
    end: int | None = None,
    progress: OnProgress = no_progress,
) -> JournalReplay:
    """Every monitor that ever ran `model`, from `start` up to `end` (microseconds UTC).

    Their rows under other models are proved too, with the journal's copies of those.
    """
    outcome, given = JournalReplay(), checksum(model)
    with Journal(path) as journal:
        uses = journal.models_in_force(monitor)
        names = {name for name, _, used in uses if used == given}
        if not names:
            held = ", ".join(dict.fromkeys(f"{used[:12]} ({name})" for name, _, used in uses[::-1][:10]))
            outcome.difference = f"Model {given[:12]} was never in force in this journal, which has {held}"
            return outcome
        for stretch in journal.stretches(lambda checkpoint: checkpoint.monitor in names, progress):
            times, used = stretch.times, stretch.checkpoint.model
            chosen = (times >= (-np.inf if start is None else start)) & (
                times < (np.inf if end is None else end)
            )
            if chosen.any():
                _prove(outcome, stretch, model if used == given else journal.model(used), chosen)
            if outcome.difference:
                return outcome
    if not outcome.rows:
        raise InputError(f"{path}: the journal has no rows in that period")
    if given not in outcome.models:
        outcome.difference = f"Model {given[:12]} was not in force during that period"
    return outcome


def _prove(outcome: JournalReplay, stretch: Stretch, model: Model, chosen: Flags) -> None:
    # Rows before the chosen ones lead up to them from the checkpoint, so they must hold too.
    name, count = stretch.checkpoint.monitor, int(np.flatnonzero(chosen)[-1]) + 1
    if found := _first_fault(stretch, model, count):
        row, problem = found
        number = outcome.rows[name] + int(chosen[:row].sum())
        outcome.difference = f"Row {number} of {name} ({_describe(int(stretch.times[row]))}) {problem}"
        return
    outcome.rows[name] += int(chosen.sum())
    outcome.models[stretch.checkpoint.model] = None
    for status, rows in zip(STATUS_NAMES, np.bincount(stretch.scores.codes[chosen]).tolist(), strict=False):
        if rows:
            outcome.statuses[status] += rows


def _first_fault(stretch: Stretch, model: Model, count: int) -> tuple[int, str] | None:
    altered = np.flatnonzero(stretch.altered[:count])
    fault = "starts a block that was changed after it was written: its CRC does not match"
    try:
        rows = np.full((len(stretch.times), len(model.columns)), np.nan)
        rows[:, model.used] = stretch.samples.values
        rows[stretch.withheld] = np.nan
        replay = Replay(model, State.from_bytes(stretch.checkpoint.state))
        difference = replay.check(rows, stretch.scores.codes == Status.SUPPRESSED, stretch.scores)
    except ValueError, TypeError, IndexError:
        if not stretch.altered.any():
            raise
        return int(stretch.altered.argmax()), fault
    if difference and difference.row < count:
        return difference.row, f"differs: {difference}"
    return (int(altered[0]), fault) if len(altered) else None


def _describe(time: int) -> str:
    try:
        return format_instant(time)
    except OverflowError:
        return "its time is damaged"
