"""Fits classic PCA for a given number of lags."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from lagwatch.shared_format.arrays import Floats
from lagwatch.shared_format.model import Limits
from lagwatch.shared_format.names import listing
from lagwatch.trainer.classic.limits import jackson_mudholkar, kernel_density, t2_chi_square, t2_f
from lagwatch.trainer.classic.subspace import Subspace, fit_others, fit_whole
from lagwatch.trainer.components import choose_components
from lagwatch.trainer.cores import side_by_side
from lagwatch.trainer.data import TrainingData, spread_sample
from lagwatch.trainer.fitted import Fitted
from lagwatch.trainer.folds import Fold, Folds, judged_windows, make_folds
from lagwatch.trainer.limits import held_out_limit
from lagwatch.trainer.pca import PRECISION_FLOOR
from lagwatch.trainer.settings import LimitRule, Settings
from lagwatch.trainer.swings import SLOW, count_swings, slow_movement_warnings

# Where the components explain all, SPE is rounding error. This share of a cell's variance is well above it.
_LEAST_SPE = 1e-6
# Without scaling, the largest component can dwarf a cell. Then its rounding is what counts.
_LEAST_SPE_OF_ALL = 1e-20
_STABILITY_SAMPLE = 4000  # windows
# In-sample limits come from enough windows to put so many past them, and from at least so many.
_PAST_A_LIMIT, _LEAST_SEEN = 1000, 200_000
# Swings in the history: fewer than even a random walk usually makes.
_DRIFTING = 2

_LIMIT_SOURCES: dict[LimitRule, str] = {
    "cv": "each part of the history scored by a model of the other parts",
    "chi2": "the chi-square distribution and the Jackson-Mudholkar formula",
    "f": "the F distribution and the Jackson-Mudholkar formula",
    "percentile": "percentiles of the training data",
    "kde": "kernel densities of the training data",
}


def fit_monitor(data: TrainingData, lags: int, settings: Settings) -> tuple[Fitted, Subspace]:
    folds = make_folds(data, lags)
    whole = fit_whole(folds, settings.scaling)
    components, why = choose_components(
        settings.components,
        whole.pca,
        (fit_others(folds, fold, settings.scaling).judge(fold.held_out) for fold in folds.parts),
        spare=1,
    )
    held_out = _held_out_statistics(folds, components, settings)
    alpha = settings.alpha / 2 if components < whole.pca.rank else settings.alpha
    least = _least_limits(whole)
    validated = np.maximum([held_out_limit(values, alpha) for values in held_out], least)
    seen = whole.statistics(spread_sample(data.window_ends(lags), _STABILITY_SAMPLE), components)
    in_sample = np.maximum([held_out_limit(values, alpha) for values in seen], least)
    if settings.limits == "cv":
        t2, spe = validated.tolist()
    else:
        t2, spe = np.maximum(_textbook_limits(whole, components, settings.limits, alpha), least).tolist()
    swings = _swings(folds)
    drifting = tuple(_drifting_tags(data.tags, swings))
    fitted = Fitted(
        lags=lags,
        means=whole.means,
        scales=whole.scales,
        loadings=whole.pca.loadings(components),
        eigenvalues=whole.pca.eigenvalues(components),
        spectrum=whole.pca.spectrum,
        covariance=whole.covariance,
        precision_floor=PRECISION_FLOOR,
        limits=Limits(t2=t2, spe=spe),
        held_out_t2=held_out[0],
        held_out_spe=held_out[1],
        choices={
            "components": why,
            "limits": f"T2 {t2:.4g}, SPE {spe:.4g}: from {_LIMIT_SOURCES[settings.limits]}",
        },
        flaws=drifting,
        warnings=() if drifting else tuple(slow_movement_warnings(data.tags, swings)),
        instability=float((validated / in_sample).max()),
    )
    return fitted, whole


def _least_limits(whole: Subspace) -> list[float]:
    spe = max(_LEAST_SPE * whole.covariance.diagonal().min(), _LEAST_SPE_OF_ALL * whole.pca.spectrum[0])
    return [float(np.finfo(float).tiny), spe]


def _held_out_statistics(folds: Folds, components: int, settings: Settings) -> Floats:
    def judge(fold: Fold) -> Floats:
        others = fit_others(folds, fold, settings.scaling)
        return others.statistics(judged_windows(fold, settings.alpha), components)

    return np.hstack(side_by_side(judge, folds.parts, folds.data.progress, "setting the limits"))


def _swings(folds: Folds) -> Floats:
    between = np.var([fold.held_out.mean[: len(folds.data.used)] for fold in folds.parts], axis=0)
    return count_swings(folds, between > SLOW)


def _drifting_tags(tags: tuple[str, ...], swings: Floats) -> Iterator[str]:
    """Cross-validation misses a steady drift: all but the outer parts lie between others."""
    if drifting := list(compress(tags, swings < _DRIFTING)):
        yield (
            f"Drifting tags: {listing(drifting)} settle at no one level in this history, and classic PCA "
            "takes levels as fixed. As they move on, the stated false alarms will not hold, and it may "
            "alarm all the time. Use the default method, or a longer history."
        )


def _textbook_limits(whole: Subspace, components: int, rule: LimitRule, alpha: float) -> list[float]:
    ends = whole.data.window_ends(whole.lags)
    if rule in ("chi2", "f"):
        t2 = t2_chi_square(components, alpha) if rule == "chi2" else t2_f(components, len(ends), alpha)
        return [t2, jackson_mudholkar(whole.pca.spectrum[components:], alpha)]
    seen = whole.statistics(spread_sample(ends, int(max(_PAST_A_LIMIT / alpha, _LEAST_SEEN))), components)
    if rule == "kde":
        return [kernel_density(values, alpha) for values in seen]
    return [float(np.quantile(values, 1 - alpha)) for values in seen]
