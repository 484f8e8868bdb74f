"""The way from history to a model."""

import logging
from typing import Any

from lagwatch.shared_format.model import Model
from lagwatch.shared_format.progress import OnProgress, no_progress
from lagwatch.trainer.cores import sharing_cores
from lagwatch.trainer.data import TrainingData
from lagwatch.trainer.history import History, as_history
from lagwatch.trainer.settings import Settings

log = logging.getLogger(__name__)


def fit(
    X: object, *, period: float | None = None, progress: OnProgress | None = None, **options: Any
) -> Model:
    """Train a monitor on normal operation.

    X is a 2-D array, a data frame or a History: rows in time order, NaN for missing. `period` is the seconds
    between rows, for data without times. The options are the fields of `Settings`, such as `method`, `lags`,
    `components` and `alpha`. Raises InputError, with the cure, if the data cannot give a usable model.
    Dropped tags and warnings are logged, and kept in `model.assessment`.
    """
    settings = Settings.of(**options)
    model = train(as_history(X, period=period), settings, progress or no_progress)
    for tag, reason in model.assessment.dropped.items():
        log.warning("Dropped %s, %s", tag, reason)
    for warning in model.assessment.warnings:
        log.warning("%s", warning)
    return model


def train(history: History, settings: Settings, progress: OnProgress = no_progress) -> Model:
    return train_keeping_data(history, settings, progress)[0]


def train_keeping_data(
    history: History, settings: Settings, progress: OnProgress
) -> tuple[Model, TrainingData]:
    """The model and the screened history, so that a report need not screen it again."""
    # Scoring and replay import this package too, and should not wait for scipy.
    from lagwatch.trainer.assembly import assemble
    from lagwatch.trainer.classic import fit_classic
    from lagwatch.trainer.guards import check_size
    from lagwatch.trainer.predictive import fit_predictive
    from lagwatch.trainer.preparation import prepare

    method = fit_classic if settings.method == "classic" else fit_predictive
    with sharing_cores():
        prepared = prepare(history, settings, progress)
        check_size(prepared.data, settings)
        return assemble(prepared, method(prepared.data, settings), settings), prepared.data
