"""A gateway's journal as history, to train on or to back-test."""

import os

import numpy as np

from lagwatch.runtime.journal.reader import Journal
from lagwatch.runtime.journal.stretch import Stretch
from lagwatch.shared_format import InputError, Model, Status
from lagwatch.shared_format.arrays import Flags, Floats, Integers
from lagwatch.shared_format.clock import to_microseconds
from lagwatch.shared_format.readings import only_readings
from lagwatch.trainer.history.store import RowWriter
from lagwatch.trainer.history.table import History


def journal_history(path: str | os.PathLike[str], monitor: str | None = None) -> History:
    """One monitor's tags; `monitor` may be NAME@MODE. Rows of a stopped unit or frozen inputs are gaps."""
    with Journal(path) as journal:
        uses = _choose(journal, monitor)
        models = {checksum: journal.model(checksum) for _, _, checksum in reversed(uses)}
        units = {
            model.columns[column]: model.units[column] for model in models.values() for column in model.used
        }
        stretches = journal.stretches(lambda checkpoint: checkpoint[:3] in uses)
        table = _Table(tuple(units))
        for stretch in stretches:
            if stretch.altered.any():
                raise InputError(
                    f"{path}: the journal is damaged or was edited; `lagwatch replay` shows where"
                )
            table.add(stretch, models[stretch.checkpoint.model])
    if not table.times:
        raise InputError(f"{path}: the journal has no usable sample of {uses[0][0]}")
    missing = {tag: count for tag, count in zip(units, table.missing.tolist(), strict=True) if count}
    return History(
        table.tags,
        tuple(units.values()),
        table.rows.finish(),
        np.concatenate(table.times),
        table.period,
        table.notes(),
        missing,
    )


def _choose(journal: Journal, monitor: str | None) -> list[tuple[str, int | None, str]]:
    uses = journal.models_in_force()
    choices = {name if mode is None else f"{name}@{mode}": (name, mode) for name, mode, _ in uses}
    if monitor in choices:
        return [use for use in uses if use[:2] == choices[monitor]]
    uses = journal.models_in_force(monitor)
    offered = [choice for choice, key in choices.items() if monitor in (None, key[0])]
    if len(offered) > 1:
        raise InputError(f"{journal.path}: choose what to read with --monitor: {', '.join(sorted(offered))}")
    return uses


class _Table:
    """The rows so far, at the period of the latest stretch."""

    def __init__(self, tags: tuple[str, ...]) -> None:
        self.tags = tags
        self._column_of = {tag: column for column, tag in enumerate(tags)}
        self.period = 0.0
        self._restart()
        self._cut_short = False  # the last stretch's last row was left out
        self._other_period = self._out_of_order = self._unusable = 0

    def _restart(self) -> None:
        self.rows = RowWriter(len(self.tags))
        self.times: list[Integers] = []
        self.missing = np.zeros(len(self.tags), np.int64)

    def add(self, stretch: Stretch, model: Model) -> None:
        if stretch.period != self.period and self.times:
            self._other_period += sum(map(len, self.times))
            self._restart()
        self.period = stretch.period
        values = only_readings(stretch.samples.values)
        columns = [self._column_of[tag] for tag in model.tags]
        runs = self._runs(stretch, np.isnan(values).sum(axis=1), model)
        for run in runs:
            times = stretch.times[run]
            rows = np.full((len(times), len(self.tags)), np.nan)
            rows[:, columns] = values[run]
            self.missing += np.isnan(rows).sum(axis=0)
            if self.times and (run[0] or self._cut_short or not self._follows(times[0] - self.times[-1][-1])):
                gap = min(self.times[-1][-1] + to_microseconds(self.period), times[0] - 1)
                self._append(np.array([gap]), np.full((1, len(self.tags)), np.nan))
            self._append(times, rows)
        self._cut_short = not runs or runs[-1][-1] < len(values) - 1

    def _runs(self, stretch: Stretch, lost: Integers, model: Model) -> list[Integers]:
        """The numbers of usable rows that follow each other by one period."""
        codes, times = stretch.scores.codes, stretch.times
        # A row that was invalid for want of tags still serves a model that does without them.
        frozen = (codes == Status.INVALID) & (lost <= model.max_missing)
        usable = ~(frozen | stretch.withheld | (codes == Status.SUPPRESSED) | (lost == len(model.used)))
        before = self.times[-1][-1] if self.times else times[0] - 2
        in_order = times > np.maximum.accumulate(np.append(before, times[:-1])) + 1
        self._unusable += int((~usable).sum())
        self._out_of_order += int((usable & ~in_order).sum())
        kept = np.flatnonzero(usable & in_order)
        breaks = (np.diff(kept) > 1) | ~self._follows(np.diff(times[kept]))
        return np.split(kept, np.flatnonzero(breaks) + 1) if len(kept) else []

    def _follows(self, step: Integers) -> Flags:
        follows: Flags = np.abs(step - self.period * 1e6) <= 1
        return follows

    def _append(self, times: Integers, rows: Floats) -> None:
        self.times.append(times)
        self.rows.append(rows)

    def notes(self) -> tuple[str, ...]:
        causes = {
            "an outage, a stopped unit, an unknown mode or frozen inputs": self._unusable,
            "the clock was set back over them": self._out_of_order,
            "they were sampled at another period than the latest": self._other_period,
        }
        return tuple(
            f"{count:,} of the journal's rows are left out: {cause}"
            for cause, count in causes.items()
            if count
        )
