"""A PCA of lag windows, and the two statistics that it gives."""

from dataclasses import dataclass

import numpy as np

from lagwatch.shared_format.arrays import Floats, Integers
from lagwatch.trainer.data import TrainingData
from lagwatch.trainer.folds import Fold, Folds
from lagwatch.trainer.moments import Moments
from lagwatch.trainer.pca import Pca, decompose
from lagwatch.trainer.settings import Scaling

# Shares of a tag's overall deviation. A tag may move in one fold only; scaled by its deviation in the
# others, it would set limits far wider than the finished model needs.
_LEAST_FOLD_SCALE = 0.5
_LEAST_SCALE = 1e-6
# Under this share of the squared length, the short form of SPE has lost too many digits.
_CANCELLED = 1e-6


@dataclass(frozen=True, eq=False)
class Subspace:
    data: TrainingData
    means: Floats
    scales: Floats
    covariance: Floats  # of the scaled windows
    pca: Pca

    @property
    def lags(self) -> int:
        return len(self.means) // len(self.data.used) - 1

    def judge(self, held_out: Moments) -> tuple[Pca, Floats]:
        """The PCA, and the scatter of other windows as it sees them."""
        return self.pca, held_out.scatter_about(self.means) / np.outer(self.scales, self.scales)

    def statistics(self, ends: Integers, components: int) -> Floats:
        """Two rows, T2 and SPE, with a column for each window."""
        loadings, weights = self.pca.loadings(components), 1 / self.pca.eigenvalues(components)
        parts = [np.empty((2, 0))]
        for z in self.data.windows(ends, self.lags):
            z -= self.means
            z *= 1 / self.scales
            scores = z @ loadings
            length = np.vecdot(z, z)
            spe = length - np.vecdot(scores, scores)
            if spe.sum() < _CANCELLED * length.sum():
                z -= scores @ loadings.T
                spe = np.vecdot(z, z)
            parts.append(np.array([np.square(scores, out=scores) @ weights, np.maximum(spe, 0)]))
        return np.hstack(parts)


def fit_whole(folds: Folds, scaling: Scaling) -> Subspace:
    return _fit(folds.data, folds.total, scaling, _LEAST_SCALE)


def fit_others(folds: Folds, fold: Fold, scaling: Scaling) -> Subspace:
    return _fit(folds.data, fold.training, scaling, _LEAST_FOLD_SCALE)


def _fit(data: TrainingData, moments: Moments, scaling: Scaling, least_scale: float) -> Subspace:
    covariance = moments.covariance
    if scaling == "center":
        scales = np.resize(1 / data.profile.deviation, len(covariance))
    else:
        scales = np.sqrt(np.maximum(covariance.diagonal(), least_scale**2))
    covariance /= np.outer(scales, scales)
    return Subspace(data, moments.mean, scales, covariance, decompose(covariance))
