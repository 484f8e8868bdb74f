"""From history and settings to the data that a method trains on."""

from dataclasses import dataclass

import numpy as np

from lagwatch.shared_format.errors import InputError
from lagwatch.trainer.blocks import Progress
from lagwatch.trainer.data import TrainingData
from lagwatch.trainer.history import History
from lagwatch.trainer.screening import screen
from lagwatch.trainer.selection import select
from lagwatch.trainer.settings import Settings
from lagwatch.trainer.survey import Survey, survey


@dataclass(frozen=True, eq=False)
class Prepared:
    data: TrainingData
    survey: Survey  # of the used tags
    dropped: dict[str, str]
    choices: dict[str, str]
    warnings: tuple[str, ...]


def prepare(history: History, settings: Settings, progress: Progress) -> Prepared:
    selection = select(history, settings)
    columns = np.setdiff1d(np.arange(len(history.tags)), list(selection.excluded))
    found = survey(history, columns, selection.rows, progress)
    if reasons := screen(found, selection.insisted):
        columns = np.setdiff1d(columns, list(reasons))
        if not len(columns):
            raise InputError("no tag is left to monitor")
        found = survey(history, columns, selection.rows, progress)
    reasons |= dict.fromkeys(selection.excluded, "excluded")
    data = TrainingData(history, columns, found.profile, found.holes == 0, progress)
    dropped = {history.tags[column]: reasons[column] for column in sorted(reasons)}
    return Prepared(data, found, dropped, {}, ())
