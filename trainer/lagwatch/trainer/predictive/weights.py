"""The matrices that turn a window into statistics, fitted to the whole history or to a fold's share."""

from dataclasses import dataclass

import numpy as np

from lagwatch.shared_format.arrays import Floats, Integers
from lagwatch.trainer.data import TrainingData
from lagwatch.trainer.moments import Moments
from lagwatch.trainer.pca import Pca
from lagwatch.trainer.predictive.structure import Structure


@dataclass(frozen=True, eq=False)
class Statistics:
    """One row a window, in time order, before any smoothing."""

    t2: Floats
    errors: Floats  # the sum of the squared, whitened prediction errors
    biases: Floats  # (windows, tags)
    levels: Floats  # (windows, tags): the newest sample

    @classmethod
    def join(cls, parts: list[Statistics]) -> Statistics:
        return cls(
            np.concatenate([part.t2 for part in parts]),
            np.concatenate([part.errors for part in parts]),
            np.concatenate([part.biases for part in parts]),
            np.concatenate([part.levels for part in parts]),
        )


@dataclass(frozen=True, eq=False)
class Weights:
    structure: Structure
    means: Floats
    loadings: Floats
    eigenvalues: Floats
    errors: Floats
    biases: Floats

    def statistics(self, data: TrainingData, ends: Integers) -> Statistics:
        parts = []
        for z in data.windows(ends, self.structure.lags):
            z -= self.means
            z *= 1 / self.structure.scales
            t2, errors = (z @ self.loadings) ** 2 @ (1 / self.eigenvalues), z @ self.errors
            parts.append(
                Statistics(t2, np.vecdot(errors, errors), z @ self.biases, z[:, : len(data.used)].copy())
            )
        return Statistics.join(parts)


def fit_weights(structure: Structure, moments: Moments, pca: Pca, components: int) -> Weights:
    predictor = structure.predictor(moments)
    return Weights(
        structure=structure,
        means=moments.mean,
        loadings=pca.loadings(components),
        # Exactly related tags give zero eigenvalues, which would turn rounding into alarms.
        eigenvalues=np.maximum(pca.eigenvalues(components), structure.noise),
        errors=predictor.error_weights(),
        biases=predictor.bias_weights(),
    )
