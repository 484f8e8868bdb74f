"""Fits the predictive method."""

import numpy as np

from lagwatch.shared_format.arrays import Integers
from lagwatch.shared_format.model import Limits, Smoothing
from lagwatch.trainer.cores import side_by_side
from lagwatch.trainer.data import TrainingData
from lagwatch.trainer.fitted import Fitted
from lagwatch.trainer.folds import Folds, judged_windows
from lagwatch.trainer.guards import ROWS_PER_COLUMN, most_lags
from lagwatch.trainer.predictive import drift, spe
from lagwatch.trainer.predictive.summary import describe, ending_warnings
from lagwatch.trainer.predictive.t2 import Levels
from lagwatch.trainer.predictive.trimming import events, trim
from lagwatch.trainer.predictive.weights import Statistics, fit_weights
from lagwatch.trainer.settings import Settings
from lagwatch.trainer.swings import slow_movement_warnings

_MOST_LAGS = 4
# On a short history, lags beyond the second mostly learn to follow a shifted level.
_SHORT_LAGS, _ROWS_PER_LAG = 2, 150
# Cells. Beyond it, further lags cost more time and memory than they are likely to repay.
_WIDEST = 1500
# Fewer than classic PCA needs, since the noise floor damps the regression.
_DAMPED_ROWS_PER_COLUMN = 2
_LEAST_ALPHA_A_TAG = 1e-4
# Of alpha. The prediction error finds most faults, so it gets most.
_T2_SHARE, _SPE_SHARE, _DRIFT_SHARE = 0.1, 0.7, 0.2


def fit_predictive(data: TrainingData, settings: Settings) -> Fitted:
    lag_choices = _lag_choices(data, settings)
    trimmed = trim(data, lag_choices)
    structure, folds, alpha = trimmed.structure, trimmed.folds, settings.alpha
    levels = Levels.of(structure, settings)
    pca = levels.pca(folds.total)
    components, why_components = levels.components(pca, folds, settings)
    final = fit_weights(structure, folds.total, pca, components)

    judged = _judged(folds, alpha)
    held_out = _held_out(levels, folds, judged, components)
    in_sample = structure.squared_errors(folds.total, folds.data, np.concatenate(judged))
    errors, instability = spe.chart_spe(held_out.errors, in_sample, _SPE_SHARE * alpha)
    errors = spe.with_margins(
        errors, final.errors, structure.wandering.unrest, folds.total.count, _SPE_SHARE * alpha
    )
    drifts = drift.chart_drift(held_out.biases, structure.wandering, _DRIFT_SHARE * alpha)
    peak_drift = errors.limit * drifts.peak(held_out.biases, held_out.levels)
    slow = tuple(slow_movement_warnings(data.tags, structure.wandering.swings))
    short = folds.total.count < ROWS_PER_COLUMN * len(data.used)
    return Fitted(
        lags=structure.lags,
        means=final.means,
        scales=structure.scales,
        loadings=final.loadings,
        eigenvalues=final.eigenvalues,
        spectrum=pca.spectrum,
        covariance=structure.allowed_covariance(folds.total),
        error_weights=final.errors,
        drift_weights=drifts.combine(final.biases, np.eye(*final.biases.shape)),
        smoothing=_smoothing(errors, drifts),
        limits=Limits(t2=levels.limit(held_out.t2, components, _T2_SHARE * alpha), spe=errors.limit),
        held_out_t2=held_out.t2,
        held_out_spe=np.maximum(errors.smooth(held_out.errors), peak_drift),
        upsets=tuple(events(trimmed.rows)),
        instability=instability,
        warnings=(*ending_warnings(data, trimmed.rows), *(() if short else slow)),
        flaws=slow if short else (),
        choices=describe(data, trimmed, drifts, lag_choices, why_components, settings),
    )


def _lag_choices(data: TrainingData, settings: Settings) -> range:
    if isinstance(settings.lags, int):
        return range(settings.lags, settings.lags + 1)
    widest = max(_WIDEST // len(data.used) - 1, 1)
    longest = max(int(data.usable.sum()) // _ROWS_PER_LAG, _SHORT_LAGS)
    return range(most_lags(data, _DAMPED_ROWS_PER_COLUMN, min(widest, longest, _MOST_LAGS)) + 1)


def _judged(folds: Folds, alpha: float) -> list[Integers]:
    """A tiny alpha asks for all the windows, and each holds a bias for every tag: bound the memory."""
    return [
        judged_windows(fold, max(alpha, _LEAST_ALPHA_A_TAG * len(folds.data.used))) for fold in folds.parts
    ]


def _held_out(levels: Levels, folds: Folds, judged: list[Integers], components: int) -> Statistics:
    def judge(number: int) -> Statistics:
        training = folds.parts[number].training
        weights = fit_weights(levels.structure, training, levels.pca(training), components)
        return weights.statistics(folds.data, judged[number])

    return Statistics.join(side_by_side(judge, range(len(judged)), folds.data.progress, "setting the limits"))


def _smoothing(errors: spe.SpeChart, drifts: drift.DriftChart) -> Smoothing:
    return Smoothing(
        spe_weight=spe.WEIGHT,
        spe_clip=errors.clip,
        spe_start=errors.usual,
        drift_weight=drifts.weight,
        drift_clip=drift.CLIP,
        drift_gain=errors.limit / drift.LIMIT**2,
    )
