"""What a window's covariance implies: the errors of predicting its newest sample, and each tag's bias."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from lagwatch.shared_format.arrays import Floats


@dataclass(frozen=True, eq=False)
class Predictor:
    """A Cholesky factor with the oldest cell first: its last rows regress the present on the past."""

    factor: Floats
    tags: int

    @classmethod
    def of(cls, covariance: Floats, tags: int) -> Predictor:
        return cls(cholesky(covariance[::-1, ::-1], lower=True, check_finite=False), tags)

    @property
    def log_determinant(self) -> float:
        """Of the covariance of the prediction errors."""
        return 2 * float(np.log(self.factor.diagonal()[-self.tags :]).sum())

    def error_weights(self) -> Floats:
        """window @ these = the prediction errors, made uncorrelated and of unit variance."""
        newest = np.eye(len(self.factor), self.tags)[::-1]
        weights = solve_triangular(self.factor, newest, lower=True, trans="T", check_finite=False)
        return np.ascontiguousarray(weights[::-1])

    def bias_weights(self) -> Floats:
        """window @ these = for each tag, the likeliest offset if that tag alone is off."""
        shifts = level_shifts(self.tags, len(self.factor))
        weights = cho_solve((self.factor, True), shifts[::-1], check_finite=False)[::-1]
        scaled: Floats = weights / np.sum(weights * shifts, axis=0)
        return scaled


def level_shifts(tags: int, width: int) -> Floats:
    """Column j is what a unit offset of tag j does to a window."""
    return np.tile(np.eye(tags), (width // tags, 1))
