"""Scores a history block by block, as the gateway would have, and collects its alarm episodes."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from lagwatch.runtime import Scorer
from lagwatch.runtime.batch import Diagnosis
from lagwatch.runtime.diagnosis import Blame, top_blame
from lagwatch.shared_format import Model, Scores
from lagwatch.shared_format.arrays import Floats
from lagwatch.shared_format.progress import OnProgress, no_progress
from lagwatch.trainer.blocks import runs
from lagwatch.trainer.history import History

type BlockSink = Callable[[int, Floats, Diagnosis], None]


@dataclass(frozen=True)
class Episode:
    start: int  # the row that raised the alarm
    stop: int  # the row after its last
    blamed: list[Blame]  # when it was raised


@dataclass(frozen=True, eq=False)
class Backtest:
    model: Model
    history: History
    scores: Scores
    episodes: list[Episode]


def backtest(
    model: Model,
    history: History,
    sink: BlockSink | None = None,
    progress: OnProgress = no_progress,
) -> Backtest:
    """The history has the model's columns. `sink` gets each block's first row number, values and results."""
    scorer, scores, blamed = Scorer(model, watch_frozen=True), Scores.empty(len(history)), []
    for start, values in history.blocks():
        was_in_alarm = scorer.alarm
        block = scorer.diagnose(values, flagged_only=True)
        for field in fields(Scores):
            getattr(scores, field.name)[start : start + len(values)] = getattr(block.scores, field.name)
        for row in np.flatnonzero(np.diff(block.scores.alarm, prepend=was_in_alarm) & block.scores.alarm):
            blamed.append(top_blame(model, values[row], block.contributions[row], block.expected[row]))
        if sink:
            sink(start, values, block)
        progress("scoring", (start + len(values)) / len(history))
    starts, stops = runs(scores.alarm)
    episodes = list(map(Episode, starts.tolist(), stops.tolist(), blamed, strict=True))
    return Backtest(model, history, scores, episodes)
