"""Principal components of a covariance matrix, and its inverse."""

from dataclasses import dataclass

import numpy as np

from lagwatch.shared_format.arrays import Floats

# Share of each cell's variance. It keeps a near-exact relation between tags from magnifying rounding.
PRECISION_FLOOR = 1e-3
# An eigenvalue under this share of the largest is rounding error.
_NEGLIGIBLE = 1e-14
_LEAST_VARIANCE = 1e-250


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
        """Each one's largest element is positive, so that versions of a model compare."""
        kept = self.vectors[:, :components]
        signed: Floats = kept * np.sign(kept[np.abs(kept).argmax(axis=0), np.arange(kept.shape[1])])
        return np.ascontiguousarray(signed)


def decompose(covariance: Floats) -> Pca:
    values, vectors = np.linalg.eigh(covariance)
    return Pca(np.maximum(values[::-1], 0), vectors[:, ::-1])


def components_for_share(spectrum: Floats, share: float) -> int:
    """The fewest that explain this share of the variance."""
    return min(int(np.searchsorted(spectrum.cumsum(), share * spectrum.sum())) + 1, len(spectrum))


def floored_inverse(covariance: Floats, floor: float) -> Floats:
    """The inverse, after each variance has been raised by the share `floor`."""
    deviations = np.sqrt(np.maximum(covariance.diagonal(), _LEAST_VARIANCE))
    units = np.outer(deviations, deviations)
    inverse: Floats = np.linalg.inv(covariance / units + floor * np.eye(len(units))) / units
    return inverse
