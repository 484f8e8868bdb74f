"""T2: how far the steady tags are from their usual levels, along their principal components."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lagwatch.shared_format.arrays import Flags, Floats
from lagwatch.trainer.components import choose_components
from lagwatch.trainer.folds import Folds
from lagwatch.trainer.moments import Moments
from lagwatch.trainer.pca import Pca, decompose
from lagwatch.trainer.predictive.averages import robust_limit
from lagwatch.trainer.predictive.structure import Structure
from lagwatch.trainer.settings import Settings

# Tags that look steady share some of the movement of those that wander. The limit grows by this many
# times the wandering share of the variance.
_WIDENING = 2.0


@dataclass(frozen=True, eq=False)
class Levels:
    structure: Structure
    watched: Flags  # one a tag

    @classmethod
    def of(cls, structure: Structure, settings: Settings) -> Levels:
        """Wandering tags are watched too if they all come back, or if the steady ones are too few."""
        wandering = structure.wandering
        steady = wandering.steady if wandering.reach else ~wandering.strays
        needed = settings.components if isinstance(settings.components, int) else 1
        enough = np.count_nonzero(steady) * (structure.lags + 1) >= needed
        return cls(structure, steady if enough else np.ones_like(steady))

    def pca(self, moments: Moments) -> Pca:
        """Of the watched tags' cells, with a zero loading on all others."""
        pca = decompose(self._narrowed(self.structure.covariance(moments)))
        vectors = np.zeros((self.structure.width, len(pca.spectrum)))
        vectors[self._cells] = pca.vectors
        return Pca(pca.spectrum, vectors)

    def components(self, pca: Pca, folds: Folds, settings: Settings) -> tuple[int, str]:
        return choose_components(settings.components, pca, self._held_out_scatters(folds))

    def limit(self, held_out: Floats, components: int, alpha: float) -> float:
        wandering = self.structure.wandering
        limit = robust_limit(held_out, alpha) * (
            1 + _WIDENING * float(np.mean(wandering.slow * wandering.wanders))
        )
        adrift = np.any(self.watched & wandering.wanders)
        return max(limit, wandering.reach**2 * components) if adrift else limit

    @property
    def _cells(self) -> Flags:
        return np.tile(self.watched, self.structure.lags + 1)

    def _narrowed(self, matrix: Floats) -> Floats:
        return matrix[np.ix_(self._cells, self._cells)]

    def _held_out_scatters(self, folds: Folds) -> Iterator[tuple[Pca, Floats]]:
        units = np.outer(self.structure.scales, self.structure.scales)
        for fold in folds.parts:
            scatter = fold.held_out.scatter_about(fold.training.mean) / units
            yield decompose(self._narrowed(self.structure.covariance(fold.training))), self._narrowed(scatter)
