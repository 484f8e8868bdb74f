"""A PCA of lag windows, and the two statistics that it gives."""

from dataclasses import dataclass

import numpy as np

from lagwatch.shared_format.arrays import Floats, Integers
from lagwatch.trainer.data import TrainingData
from lagwatch.trainer.moments import Moments
from lagwatch.trainer.pca import Pca, decompose
from lagwatch.trainer.settings import Scaling

# A tag may stand still in all but one fold. The model of the other folds then takes its overall deviation.
_STILL = 1e-6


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
            if spe.sum() < 1e-6 * length.sum():  # the short form has cancelled
                z -= scores @ loadings.T
                spe = np.vecdot(z, z)
            parts.append(np.array([np.square(scores, out=scores) @ weights, np.maximum(spe, 0)]))
        return np.hstack(parts)


def fit_subspace(data: TrainingData, moments: Moments, scaling: Scaling) -> Subspace:
    covariance = moments.covariance
    if scaling == "center":
        scales = np.resize(1 / data.profile.deviation, len(covariance))
    else:
        scales = np.sqrt(np.where(covariance.diagonal() > _STILL**2, covariance.diagonal(), 1))
    covariance /= np.outer(scales, scales)
    return Subspace(data, moments.mean, scales, covariance, decompose(covariance))
