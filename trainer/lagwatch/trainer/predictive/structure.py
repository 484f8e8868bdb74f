"""Chooses the lags and the noise floor by how well they predict held-out history."""

from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np

from lagwatch.shared_format.arrays import Floats, Integers
from lagwatch.trainer.cores import side_by_side
from lagwatch.trainer.data import TrainingData, spread_sample
from lagwatch.trainer.folds import Fold, Folds, make_folds
from lagwatch.trainer.moments import Moments
from lagwatch.trainer.predictive.predictor import Predictor
from lagwatch.trainer.predictive.wandering import Wandering, find_wandering

# Shares of a tag's variance. The least covers live values that a deadband has made coarser than history.
_NOISE_FLOORS = (0.002, 0.02, 0.2)
# What a further lag must gain for each tag, in log variance of the errors.
_LAG_PRICE = 0.02
_WINDOWS_A_FOLD = 500
_MANY_MORE_WINDOWS = 1.02
# A variance under this share of the squared mean is rounding error.
_ROUNDING = 1e-13


@dataclass(frozen=True, eq=False)
class Structure:
    """What the final model and the models of all folds have in common."""

    lags: int
    noise: float
    tag_scales: Floats
    wandering: Wandering

    @property
    def width(self) -> int:
        return len(self.tag_scales) * (self.lags + 1)

    @cached_property
    def scales(self) -> Floats:
        return np.tile(self.tag_scales, self.lags + 1)

    def covariance(self, moments: Moments) -> Floats:
        covariance = moments.head(self.width).covariance
        covariance /= self.scales
        covariance /= self.scales[:, None]
        return covariance

    def allowed_covariance(self, moments: Moments) -> Floats:
        """As if each tag also had an unknown offset, the same at all its lags, and each cell more noise."""
        covariance, cells, tags = self.covariance(moments), self.lags + 1, len(self.tag_scales)
        # These views are the pairs of cells of one tag, and the diagonal.
        np.einsum("aibi->abi", covariance.reshape(cells, tags, cells, tags))[:] += self.wandering.offsets
        np.einsum("ii->i", covariance)[:] += np.tile(self.noise + self.wandering.noise, cells)
        return covariance

    def predictor(self, moments: Moments) -> Predictor:
        return Predictor.of(self.allowed_covariance(moments), len(self.tag_scales))

    def squared_errors(self, moments: Moments, data: TrainingData, ends: Integers) -> Floats:
        """Of predicting the given windows from these moments."""
        weights = self.predictor(moments).error_weights() / self.scales[:, None]
        centre = moments.mean @ weights
        errors = (windows @ weights - centre for windows in data.windows(ends, self.lags))
        return np.concatenate([np.vecdot(block, block) for block in errors])


def choose_structure(data: TrainingData, lag_choices: range) -> tuple[Structure, Folds]:
    """The folds come back with the chosen lags."""
    folds = make_folds(data, lag_choices[-1])
    scales = _tag_scales(folds.total, len(data.used))
    wandering = find_wandering(folds, scales)
    samples = [_sample(folds, fold) for fold in folds.parts]

    @cache
    def loss(lags: int, noise: float) -> float:
        structure = Structure(lags, noise, scales, wandering)
        pairs = zip(folds.parts, samples, strict=True)
        losses = side_by_side(
            lambda pair: _losses(structure, *pair), pairs, data.progress, f"trying {lags} lags"
        )
        return float(np.median(np.concatenate(losses))) / len(scales) + _LAG_PRICE * lags

    # One at a time: wide windows are dear, and the best floor changes little with the lags.
    noise = min(_NOISE_FLOORS, key=partial(loss, lag_choices[:2][-1]))
    lags = min(lag_choices, key=lambda lags: loss(lags, noise))
    best = Structure(lags, min(_NOISE_FLOORS, key=partial(loss, lags)), scales, wandering)
    if len(data.window_ends(best.lags)) > _MANY_MORE_WINDOWS * folds.total.count:
        # The history is so broken up that the shorter windows are many more.
        return choose_structure(data, range(best.lags, best.lags + 1))
    return best, _shortened(folds, best)


def _tag_scales(moments: Moments, tags: int) -> Floats:
    """Taken anew, as trimmed rows may have swollen the history's. A tag left constant keeps its old one."""
    variances = moments.covariance.diagonal()
    real = np.where(variances > _ROUNDING * moments.mean**2, variances, 1)
    scales: Floats = np.sqrt(real.reshape(-1, tags).max(axis=0))
    return scales


def _sample(folds: Folds, fold: Fold) -> Floats:
    """Held-out windows, centred as the fold's model would centre them."""
    windows = folds.data.windows(spread_sample(fold.ends, _WINDOWS_A_FOLD), folds.lags)
    return np.vstack(list(windows)) - fold.training.mean


def _losses(structure: Structure, fold: Fold, windows: Floats) -> Floats:
    """Twice the negative Gaussian log-likelihood of each window's newest sample, but for a constant."""
    predictor = structure.predictor(fold.training)
    errors = windows[:, : structure.width] @ (predictor.error_weights() / structure.scales[:, None])
    losses: Floats = np.vecdot(errors, errors) + predictor.log_determinant
    return losses


def _shortened(folds: Folds, structure: Structure) -> Folds:
    width = structure.width
    parts = (Fold(fold.ends, fold.held_out.head(width), fold.training.head(width)) for fold in folds.parts)
    return Folds(folds.data, structure.lags, folds.total.head(width), tuple(parts))
