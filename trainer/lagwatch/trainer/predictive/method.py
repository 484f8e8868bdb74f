"""Fits the predictive method."""

from dataclasses import replace

import numpy as np

from lagwatch.shared_format.arrays import Flags, Integers
from lagwatch.shared_format.model import Limits, Smoothing
from lagwatch.trainer.data import TrainingData
from lagwatch.trainer.fitted import Fitted
from lagwatch.trainer.folds import Folds, judged_windows
from lagwatch.trainer.pca import components_for_share
from lagwatch.trainer.predictive import drift, spe
from lagwatch.trainer.predictive.predictor import with_allowances
from lagwatch.trainer.predictive.structure import Structure
from lagwatch.trainer.predictive.trimming import trim
from lagwatch.trainer.predictive.weights import Statistics, fit_weights, level_pca
from lagwatch.trainer.settings import Settings

_MOST_LAGS = 4
_T2_SHARE, _SPE_SHARE, _DRIFT_SHARE = 0.1, 0.7, 0.2


def fit_predictive(data: TrainingData, settings: Settings) -> Fitted:
    most = max(0, min(_MOST_LAGS, int(data.usable.sum()) // 2 // len(data.used) - 1))
    choices = range(settings.lags, settings.lags + 1) if isinstance(settings.lags, int) else range(most + 1)
    trimmed = trim(data, choices)
    structure, folds = trimmed.structure, trimmed.folds
    watched = _watched_tags(structure, settings)
    pca = level_pca(structure, folds.total, watched)
    components = (
        settings.components
        if isinstance(settings.components, int)
        else components_for_share(pca.spectrum, float(settings.components))
    )
    final = fit_weights(structure, folds.total, pca, components)

    judged = data.without(trimmed.upsets)
    shares = _judged_shares(judged, folds, settings.alpha)
    held_out = Statistics.join(
        [
            fit_weights(
                structure, fold.training, level_pca(structure, fold.training, watched), components
            ).statistics(judged, ends)
            for fold, ends in zip(folds.parts, shares, strict=True)
        ]
    )
    in_sample = final.statistics(judged, np.concatenate(shares)).errors
    chart, instability = spe.chart_spe(held_out.errors, in_sample, final.errors, _SPE_SHARE * settings.alpha)
    drifts = drift.chart_drift(held_out.biases, structure.wandering, _DRIFT_SHARE * settings.alpha)
    t2_limit = spe.robust_limit(held_out.t2, _T2_SHARE * settings.alpha)
    if np.any(watched & structure.wandering.wanders):
        t2_limit = max(t2_limit, drift.GROSS_SHIFT**2 * components)
    return Fitted(
        lags=structure.lags,
        means=final.means,
        scales=structure.scales,
        loadings=final.loadings,
        eigenvalues=final.eigenvalues,
        spectrum=pca.spectrum,
        covariance=with_allowances(
            structure.covariance(folds.total), structure.wandering.offsets, structure.noise / 2
        ),
        error_weights=final.errors,
        drift_weights=drifts.combine(final.biases, np.eye(*final.biases.shape)),
        smoothing=Smoothing(
            spe_weight=spe.WEIGHT,
            spe_clip=chart.clip,
            spe_start=chart.usual,
            drift_weight=drifts.weight,
            drift_clip=drift.CLIP,
            drift_gain=chart.limit / drift.LIMIT**2,
        ),
        limits=Limits(t2=t2_limit, spe=chart.limit),
        held_out_t2=held_out.t2,
        held_out_spe=np.maximum(
            chart.smooth(held_out.errors), chart.limit * drifts.peak(held_out.biases, held_out.levels)
        ),
        choices={
            "dbg": f"d{structure.lags} n{structure.noise} w{structure.wandering.wanders.sum()}/{structure.wandering.free.sum()} t{len(trimmed.rows)}/{len(trimmed.upsets)} i{instability:.1f}"
        },
    )


def _watched_tags(structure: Structure, settings: Settings) -> Flags:
    """T2 is for the steady tags, unless they are too few for it."""
    steady = ~structure.wandering.wanders
    needed = settings.components if isinstance(settings.components, int) else 1
    return steady if np.count_nonzero(steady) * (structure.lags + 1) >= needed else np.ones_like(steady)


def _judged_shares(data: TrainingData, folds: Folds, alpha: float) -> list[Integers]:
    """Each fold's windows, with the spikes put back that were trimmed from it."""
    ends = data.window_ends(folds.lags)
    shares = np.split(ends, ends.searchsorted([fold.ends[0] for fold in folds.parts[1:]]))
    return [
        judged_windows(replace(fold, ends=share), alpha)
        for fold, share in zip(folds.parts, shares, strict=True)
    ]
