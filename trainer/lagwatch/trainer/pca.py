"""Principal components of a covariance matrix, and the ways to choose how many to keep."""

from dataclasses import dataclass

import numpy as np

from lagwatch.shared_format.arrays import Floats

# An eigenvalue under this share of the largest is rounding error.
_NEGLIGIBLE = 1e-14


@dataclass(frozen=True, eq=False)
class Pca:
    spectrum: Floats  # largest first
    vectors: Floats  # one a column

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.spectrum > _NEGLIGIBLE * self.spectrum[0]))

    def eigenvalues(self, components: int) -> Floats:
        """Safe to divide by."""
        kept: Floats = np.maximum(self.spectrum[:components], _NEGLIGIBLE * self.spectrum[0])
        return kept

    def loadings(self, components: int) -> Floats:
        return np.ascontiguousarray(self.vectors[:, :components])


def decompose(covariance: Floats) -> Pca:
    """Each vector's largest element is positive, so that versions of a model compare."""
    values, vectors = np.linalg.eigh(covariance)
    values, vectors = values[::-1], vectors[:, ::-1]
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(len(values))]
    return Pca(np.maximum(values, 0), vectors * np.sign(largest))


def components_for_share(spectrum: Floats, share: float) -> int:
    """The fewest that explain this share of the variance."""
    return min(int(np.searchsorted(spectrum.cumsum(), share * spectrum.sum())) + 1, len(spectrum))
