"""Fits the classic method."""

import numpy as np

from lagwatch.shared_format.model import Limits
from lagwatch.trainer.classic.subspace import fit_subspace
from lagwatch.trainer.data import TrainingData
from lagwatch.trainer.fitted import Fitted
from lagwatch.trainer.folds import judged_windows, make_folds
from lagwatch.trainer.limits import held_out_limit
from lagwatch.trainer.pca import components_for_share
from lagwatch.trainer.settings import Settings


def fit_classic(data: TrainingData, settings: Settings) -> Fitted:
    lags = settings.lags if isinstance(settings.lags, int) else 1
    folds = make_folds(data, lags)
    whole = fit_subspace(data, folds.total, settings.scaling)
    components = settings.components
    if not isinstance(components, int):
        components = max(
            min(components_for_share(whole.pca.spectrum, float(components)), whole.pca.rank - 1), 1
        )
    t2, spe = np.hstack(
        [
            fit_subspace(data, fold.training, settings.scaling).statistics(
                judged_windows(fold, settings.alpha), components
            )
            for fold in folds.parts
        ]
    )
    alpha = settings.alpha / 2
    return Fitted(
        lags=lags,
        means=whole.means,
        scales=whole.scales,
        loadings=whole.pca.loadings(components),
        eigenvalues=whole.pca.eigenvalues(components),
        spectrum=whole.pca.spectrum,
        covariance=whole.covariance,
        limits=Limits(t2=held_out_limit(t2, alpha), spe=max(held_out_limit(spe, alpha), 1e-6)),
        held_out_t2=t2,
        held_out_spe=spe,
        choices={},
    )
