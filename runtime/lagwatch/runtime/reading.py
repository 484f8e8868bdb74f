"""The values of many nodes at one instant, with their OPC UA status codes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lagwatch.shared_format.arrays import Floats

type Statuses = NDArray[np.uint32]

# Codes from here up are Uncertain or Bad.
FIRST_NOT_GOOD = 0x4000_0000


class Reading(NamedTuple):
    raw: Floats  # as sent, whatever the status; NaN where no number came
    statuses: Statuses | None  # None when all are plain Good, which is nearly always

    @property
    def values(self) -> Floats:
        """NaN unless Good. Infinite values stay: the scorer counts them as missing."""
        return (
            self.raw if self.statuses is None else np.where(self.statuses < FIRST_NOT_GOOD, self.raw, np.nan)
        )

    @property
    def all_statuses(self) -> Statuses:
        return np.zeros(self.raw.shape, np.uint32) if self.statuses is None else self.statuses
