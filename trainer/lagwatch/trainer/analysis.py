"""A model's principal components, for plots and reports."""

import numpy as np

from lagwatch.shared_format.arrays import Floats
from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.model import Model, unnamed_columns
from lagwatch.shared_format.names import match_names
from lagwatch.shared_format.readings import only_readings
from lagwatch.shared_format.window import lag_matrix, unpack_symmetric
from lagwatch.trainer.blocks import blocks
from lagwatch.trainer.history import History, as_history
from lagwatch.trainer.pca import PRECISION_FLOOR


def cell_names(model: Model) -> list[str]:
    """A name for each row of the loadings."""
    return [f"{tag}[t-{lag}]" if lag else tag for lag in range(model.lags + 1) for tag in model.tags]


def explained_variance(model: Model) -> Floats:
    """The share of each component, kept or not, largest first."""
    shares: Floats = model.spectrum / model.spectrum.sum()
    return shares


def loading_correlations(model: Model) -> Floats:
    """The correlation in training of each cell of the window (rows) with each component (columns).

    It is given as 0 for a wandering tag that the predictive method leaves out of T2.
    """
    variances = np.linalg.inv(unpack_symmetric(model.precision)).diagonal()
    # A predictive precision also allows for noise and wandering, but its scales keep each variance within 1.
    variances = variances / (1 + PRECISION_FLOOR) if model.method == "classic" else variances.clip(max=1)
    correlations: Floats = model.loadings * np.sqrt(model.eigenvalues / variances[:, None])
    return correlations


def component_scores(model: Model, X: object) -> Floats:
    """A row of scores for each row of X; NaN where its window is not complete."""
    history = as_history(X, period=model.period)
    columns = _model_columns(model, history)
    scores = np.full((len(history), model.components), np.nan)
    for block in blocks(range(model.lags, len(history)), model.width):
        rows = history.values[block.start - model.lags : block.stop][:, columns]
        windows = lag_matrix(only_readings(rows), model.lags)
        scores[block.start : block.stop] = (windows - model.means) / model.scales @ model.loadings
    return scores


def _model_columns(model: Model, history: History) -> list[int]:
    """By name, if both sides have names."""
    if unnamed_columns(len(history.tags)) not in (history.tags, model.columns):
        return match_names(model.tags, history.tags)
    if len(history.tags) != len(model.columns):
        raise InputError(f"the data has {len(history.tags)} columns, and the model {len(model.columns)}")
    return list(model.used)
