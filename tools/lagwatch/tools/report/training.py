"""The report on a newly trained model."""

from collections.abc import Sequence

import numpy as np

from lagwatch.shared_format import Model
from lagwatch.shared_format.progress import OnProgress, no_progress
from lagwatch.tools.backtest.run import backtest
from lagwatch.tools.backtest.summary import summarise
from lagwatch.tools.report.components import describe_components
from lagwatch.tools.report.control import Stretch
from lagwatch.tools.report.correlation import describe_correlation
from lagwatch.tools.report.memory import autocorrelation_chart
from lagwatch.tools.report.page import FilePath, write_page
from lagwatch.tools.training_summary import HEADLINES, expectation
from lagwatch.trainer.data import TrainingData
from lagwatch.trainer.history import History
from lagwatch.trainer.preparation import training_data


def write_training_report(
    path: FilePath,
    model: Model,
    history: History,
    *,
    sources: Sequence[FilePath] = (),
    screened: TrainingData | None = None,
    progress: OnProgress = no_progress,
) -> None:
    """`history` is what the model was trained on. Of the `sources`, only the file names are shown."""
    data = training_data(model, history, screened)
    test = backtest(model, history, progress=progress)
    write_page(
        path,
        "training.html",
        test,
        summarise(test),
        Stretch("Not trained on", "left-out", ~data.usable),
        sources,
        headline=HEADLINES[model.assessment.grade],
        expectation=expectation(model),
        trained_rows=int(np.count_nonzero(data.usable)),
        correlation=describe_correlation(data),
        autocorrelation=autocorrelation_chart(model, data),
        components=describe_components(model, data),
    )
