"""Stretches in which no tag moves: some belong to the plant, and some mean that the source had frozen."""

import numpy as np

from lagwatch.shared_format.arrays import Flags, Integers
from lagwatch.trainer.blocks import runs
from lagwatch.trainer.survey import Survey

# A source is frozen after this many times an ordinary standstill, and at least so many samples.
_FROZEN_FACTOR, _LEAST_FROZEN = 5, 60
# Of the waits from one move to the next. Coarse tags on a quiet plant also give a few long ones.
_ORDINARY_QUANTILE, _LONGEST_ORDINARY = 0.99, 4


def frozen_after(found: Survey) -> int:
    """The samples without a move that the runtime accepts."""
    starts, stops = runs(found.repeated)
    return _frozen_length(float((stops - starts).max(initial=0)))


def frozen_rows(found: Survey) -> Flags:
    """Standstills far longer than the history's others, with the row that each repeats.

    Historians hold the last values while their link is down. Learnt as normal, those rows would distort the
    limits, and the runtime would take days to notice a frozen source.
    """
    frozen, (starts, stops) = np.zeros_like(found.repeated), runs(found.repeated)
    # One tag alone may simply rest, as a shut valve does.
    if (stops - starts > _LEAST_FROZEN).any() and len(found.scope.columns) > 1:
        waits = _waits(stops - starts, int(np.count_nonzero(found.live & ~found.repeated)))
        ordinary = _LONGEST_ORDINARY * float(np.quantile(waits, _ORDINARY_QUANTILE, method="higher"))
        long = stops - starts > _frozen_length(ordinary)
        for start, stop in zip(starts[long], stops[long], strict=True):
            frozen[max(start - 1, 0) : stop] = True
    return frozen & found.scope.rows


def _waits(standstills: Integers, moves: int) -> Integers:
    return np.pad(standstills, (0, max(moves - len(standstills), 0)))


def _frozen_length(standstill: float) -> int:
    return max(int(_FROZEN_FACTOR * standstill), _LEAST_FROZEN)
