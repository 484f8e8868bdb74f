"""Finds faults and spikes in the history, which would teach the model that they are normal."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.ndimage import median_filter

from lagwatch.shared_format.arrays import Floats, Integers
from lagwatch.trainer.blocks import split_at_gaps
from lagwatch.trainer.cores import side_by_side
from lagwatch.trainer.data import TrainingData
from lagwatch.trainer.folds import Fold, Folds
from lagwatch.trainer.predictive.averages import outlier_bound
from lagwatch.trainer.predictive.structure import Structure, choose_structure

# Robust deviations from which an error is odd: far more than chance gives in a history of any length.
_DEVIATIONS = 7.5
# Times the bound. Smaller spikes stay in: live data will have them too, so the limits must allow for them.
_GROSS_SPIKE = 20
_ROUNDS = 3
# Odd rows this near each other are one event.
_BRIDGE = 10
_NEIGHBOURHOOD = 15  # rows of a running median
# An upset lasts up to so many rows, or this share of the history if the plant came back from it.
_LONGEST_ROWS, _LONGEST_SHARE = 60, 0.05
# If less were left, the trimmed rows would be a way of running the plant.
_LEAST_WINDOWS_LEFT = 0.8
# A round that shrinks a tag's deviation below this share may uncover smaller faults.
_SHRINKAGE = 0.9


@dataclass(frozen=True, eq=False)
class Trimmed:
    rows: Integers
    structure: Structure  # of the history without those rows
    folds: Folds


def trim(data: TrainingData, lag_choices: range) -> Trimmed:
    trimmed = Trimmed(np.empty(0, np.int64), *choose_structure(data, lag_choices))
    least = _LEAST_WINDOWS_LEFT * len(data.window_ends(lag_choices[-1]))
    for _ in range(_ROUNDS):
        rows = np.union1d(trimmed.rows, _odd_rows(trimmed.structure, trimmed.folds))
        rest = data.without(rows)
        if len(rows) == len(trimmed.rows) or len(rest.window_ends(lag_choices[-1])) < least:
            break
        scales = trimmed.structure.tag_scales
        trimmed = Trimmed(rows, *choose_structure(rest, lag_choices))
        if np.all(trimmed.structure.tag_scales > _SHRINKAGE * scales):
            break
    return trimmed


def events(rows: Integers) -> list[Integers]:
    """Ascending rows, grouped where they lie close together."""
    return split_at_gaps(rows, _BRIDGE)


def _odd_rows(structure: Structure, folds: Folds) -> Integers:
    def of_fold(fold: Fold) -> Floats:
        return structure.squared_errors(fold.training, folds.data, fold.ends)

    errors = np.concatenate(side_by_side(of_fold, folds.parts, folds.data.progress, "looking for upsets"))
    ends = np.concatenate([fold.ends for fold in folds.parts])
    # Skewed tags are noisier the higher they run. Where most are, bursts of large errors are normal.
    bound_of = partial(outlier_bound, deviations=_DEVIATIONS, long_tail=bool(folds.data.skewed.mean() > 0.5))
    # A fault too mild to show in any one row still lifts most of the rows around.
    middles = median_filter(errors, _NEIGHBOURHOOD)
    bound = bound_of(errors)
    odd = errors > _GROSS_SPIKE * bound
    for event in events(np.flatnonzero((errors > bound) | (middles > bound_of(middles)))):
        # One bad row also spoils the prediction of the next `lags` rows.
        if 2 * (structure.lags + 1) < len(event) <= _longest_upset(event, len(ends)):
            odd[event[0] : event[-1] + 1] = True
        elif len(event) > _LONGEST_ROWS:
            odd[event] = False
    return ends[odd]


def _longest_upset(event: Integers, windows: int) -> float:
    """A longer event is a way of running the plant, above all if the history ends in it."""
    came_back = event[-1] + _BRIDGE < windows
    return max(_LONGEST_ROWS, _LONGEST_SHARE * windows * came_back)
