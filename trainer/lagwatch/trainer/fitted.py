"""What a method hands back. A method is a function (TrainingData, Settings) -> Fitted."""

from dataclasses import dataclass

import numpy as np

from lagwatch.shared_format.arrays import Floats, Integers
from lagwatch.shared_format.model import Limits, Smoothing


@dataclass(frozen=True, eq=False, kw_only=True)
class Fitted:
    """z = (window - means) / scales, where the window is in the standardised units of TrainingData."""

    lags: int
    means: Floats
    scales: Floats
    loadings: Floats
    eigenvalues: Floats
    spectrum: Floats
    covariance: Floats  # of z; its inverse blames tags and estimates lost ones
    limits: Limits
    held_out_t2: Floats  # out-of-fold statistics in time order, as the runtime would report them
    held_out_spe: Floats
    choices: dict[str, str]
    warnings: tuple[str, ...] = ()
    flaws: tuple[str, ...] = ()  # warnings that make the verdict poor
    precision_floor: float = 0.0  # for a covariance that holds no noise floor of its own
    instability: float = 1.0  # an out-of-fold limit over the in-sample one
    upsets: tuple[Integers, ...] = ()  # the rows of each event that was set aside
    error_weights: Floats | None = None
    drift_weights: Floats | None = None
    smoothing: Smoothing | None = None

    @property
    def held_out_levels(self) -> Floats:
        """Each sample's larger statistic, as a share of its limit."""
        return np.maximum(self.held_out_t2 / self.limits.t2, self.held_out_spe / self.limits.spe)
