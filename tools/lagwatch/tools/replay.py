"""Proves that the runtime agrees with the trainer: each row goes the way of a live sample."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lagwatch.runtime import Scorer
from lagwatch.shared_format import Model, Scores, State, Status
from lagwatch.shared_format.arrays import Flags, Floats
from lagwatch.shared_format.progress import OnProgress
from lagwatch.shared_format.results import STATUS_NAMES
from lagwatch.trainer.history import History
from lagwatch.trainer.reference import Reference
from lagwatch.trainer.selection import describe_row, period_rows

_SUPPRESSED = [np.nan, np.nan, Status.SUPPRESSED, 0, 0]


@dataclass(frozen=True)
class Difference:
    row: int  # from 0, within the rows just checked
    source: str  # who disagrees with the trainer
    found: str
    expected: str

    def __str__(self) -> str:
        return f"the {self.source} gives {self.found}; the trainer gives {self.expected}"


class Replay:
    """Each `check` goes on from the last, so a history of any length can be fed in blocks."""

    def __init__(self, model: Model, state: State | None = None) -> None:
        self.scorer = Scorer(model, state, watch_frozen=True)
        self.reference = Reference(model, state, watch_frozen=True)
        self.statuses = np.zeros(len(Status), np.int64)  # rows checked so far, by status

    def check(
        self, rows: Floats, suppressed: Flags | None = None, recorded: Scores | None = None
    ) -> Difference | None:
        """The first difference. `recorded` is what a gateway gave for these rows at the time."""
        if not len(rows):
            return None
        runtime, expected = self._score(rows, np.zeros(len(rows), bool) if suppressed is None else suppressed)
        self.statuses += np.bincount(expected.codes, minlength=len(Status))
        differences = [
            Difference(row, source, found.describe(row), expected.describe(row))
            for source, found in (("runtime", runtime), ("journal", recorded))
            if found is not None and (row := found.first_difference(expected)) is not None
        ]
        return min(differences, key=lambda difference: difference.row, default=None)

    def _score(self, rows: Floats, suppressed: Flags) -> tuple[Scores, Scores]:
        runtime, expected = np.empty((2, len(rows), len(_SUPPRESSED)))
        for start, stop in pairwise([0, *np.flatnonzero(np.diff(suppressed)) + 1, len(rows)]):
            if suppressed[start]:
                scorer = self.scorer
                scorer.suppress()
                self.reference.suppress()
                runtime[start:stop] = scorer.t2, scorer.spe, scorer.code, scorer.exceeds, scorer.alarm
                expected[start:stop] = _SUPPRESSED
            else:
                runtime[start:stop] = self.scorer.step_through(rows[start:stop]).table()
                expected[start:stop] = self.reference.extend(rows[start:stop]).table()
        return Scores.from_table(runtime), Scores.from_table(expected)


def replay_history(
    model: Model, history: History, period: str, timezone: str | None, progress: OnProgress
) -> tuple[Counter[str], str | None]:
    """The rows checked within the period FROM..TO, by status, and the first difference as a sentence."""
    replay, chosen, sentence = Replay(model), period_rows(history, [period], timezone), None
    for start, rows in history.blocks():
        places = np.flatnonzero(chosen[start : start + len(rows)])
        if difference := replay.check(rows[places]):
            row = start + int(places[difference.row])
            sentence = f"Row {row} ({describe_row(history, row)}) differs: {difference}"
            break
        progress("replaying", (start + len(rows)) / len(history))
    return +Counter(dict(zip(STATUS_NAMES, replay.statuses.tolist(), strict=True))), sentence
