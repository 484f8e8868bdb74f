"""How long the tags remember their past, beside the lags that the model keeps."""

import numpy as np

from lagwatch.shared_format import Model
from lagwatch.shared_format.arrays import Floats
from lagwatch.tools.report.axes import count_axis, linear_axis
from lagwatch.tools.report.chart import Chart, Rule
from lagwatch.tools.report.wording import counted, duration
from lagwatch.trainer.blocks import split_at_gaps
from lagwatch.trainer.data import TrainingData, spread_sample

_LEAST_LAGS = 20
_MOST_ROWS = 20_000


def autocorrelation_chart(model: Model, data: TrainingData) -> Chart:
    by_tag = _autocorrelation(data, max(_LEAST_LAGS, model.lags + model.lags // 2))
    lags = np.arange(len(by_tag), dtype=float)
    lowest, lower, median, upper, highest = np.quantile(by_tag, (0, 0.25, 0.5, 0.75, 1), axis=1)
    unit = "samples" if model.period is None else f"samples of {duration(1, model.period)}"
    x = count_axis(0, max(len(lags) - 1, 1), f"Lag, in {unit}", most=10)
    chart = Chart("Autocorrelation", x, linear_axis(min(lowest.min(), 0) - 0.05, 1.05, most=8))
    chart.band("all-tags", lags, lowest, highest)
    chart.band("half-of-tags", lags, lower, upper)
    chart.line("curve", lags, median)
    chart.rules.append(Rule(model.lags, f"{counted(model.lags, 'lag')} kept", upright=True))
    return chart


def _autocorrelation(data: TrainingData, most: int) -> Floats:
    """By lag and tag, over the pairs of rows that were both trained on. It ends where there are none."""
    sample = spread_sample(data.window_ends(0), _MOST_ROWS)
    products, pairs = np.zeros((most + 1, len(data.used))), np.zeros(most + 1)
    for near in split_at_gaps(sample, most):
        rows, usable = data.rows(range(near[0], near[-1] + 1)), data.usable[near[0] : near[-1] + 1]
        for lag in range(min(most + 1, len(rows))):
            products[lag] += np.einsum("ij,ij->j", rows[lag:], rows[: len(rows) - lag])
            pairs[lag] += np.count_nonzero(usable[lag:] & usable[: len(rows) - lag])
    known = np.logical_and.accumulate(pairs > 0)
    covariances = products[known] / pairs[known, None]
    correlations: Floats = np.clip(covariances / np.maximum(covariances[0], 1e-12), -1, 1)
    return correlations
