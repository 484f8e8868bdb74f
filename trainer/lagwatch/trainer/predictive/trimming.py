"""Finds faults and spikes in the history, which would teach the model that they are normal."""

from dataclasses import dataclass

import numpy as np

from lagwatch.shared_format.arrays import Floats, Integers
from lagwatch.trainer.data import TrainingData
from lagwatch.trainer.folds import Fold, Folds
from lagwatch.trainer.predictive.averages import outlier_bound
from lagwatch.trainer.predictive.structure import Structure, choose_structure

_DEVIATIONS = 6.5
_ROUNDS = 3
# Odd rows this near each other are one event.
_BRIDGE = 10
# An event that is longer than both is a way of running the plant, not an upset.
_LONGEST_ROWS, _LONGEST_SHARE = 60, 0.05
_MOST_TRIMMED = 0.1
# Trimming that shrinks a tag's deviation by more may have hidden smaller faults.
_SHRINKAGE = 0.9


@dataclass(frozen=True, eq=False)
class Trimmed:
    structure: Structure
    folds: Folds  # without the rows
    rows: Integers
    upsets: Integers  # the rows of lasting events. The rest are spikes, which live data will have too


def trim(data: TrainingData, lag_choices: range) -> Trimmed:
    structure, folds = choose_structure(data, lag_choices)
    rows = upsets = np.empty(0, np.int64)
    least = (1 - _MOST_TRIMMED) * np.count_nonzero(data.usable)
    least_windows = len(data.window_ends(lag_choices[-1])) / 2
    for _ in range(_ROUNDS):
        spikes, lasting = _odd_rows(structure, folds)
        odd = np.union1d(rows, np.concatenate([spikes, lasting]))
        rest = data.without(odd)
        enough = (
            np.count_nonzero(rest.usable) >= least and len(rest.window_ends(lag_choices[-1])) >= least_windows
        )
        if len(odd) == len(rows) or not enough:
            break
        rows, upsets, scales = odd, np.union1d(upsets, lasting), structure.tag_scales
        structure, folds = choose_structure(rest, lag_choices)
        if np.all(structure.tag_scales > _SHRINKAGE * scales):
            break
    return Trimmed(structure, folds, rows, upsets)


def events(rows: Integers) -> list[Integers]:
    """Ascending rows, grouped where they lie close together."""
    return np.split(rows, np.flatnonzero(np.diff(rows) > _BRIDGE) + 1) if len(rows) else []


def _odd_rows(structure: Structure, folds: Folds) -> tuple[Integers, Integers]:
    """The rows of spikes, and of lasting events."""
    errors = np.concatenate([_squared_errors(structure, folds, fold) for fold in folds.parts])
    ends = np.concatenate([fold.ends for fold in folds.parts])
    longest = max(_LONGEST_ROWS, _LONGEST_SHARE * len(ends))
    spikes, lasting = [ends[:0]], [ends[:0]]
    for event in events(ends[errors > outlier_bound(errors, _DEVIATIONS)]):
        # One bad row spoils the prediction of the next `lags` rows too.
        if len(event) <= 2 * (structure.lags + 1):
            spikes.append(event)
        elif len(event) <= longest:
            lasting.append(np.arange(event[0], event[-1] + 1))
    rows = np.concatenate(lasting)
    return np.concatenate(spikes), rows[folds.data.usable[rows]]


def _squared_errors(structure: Structure, folds: Folds, fold: Fold) -> Floats:
    """Of every window of the fold, by a model that has not seen it."""
    folds.data.progress("looking for upsets", fold.ends[0] / len(folds.data.usable))
    weights = structure.predictor(fold.training).error_weights() / structure.scales[:, None]
    centre = fold.training.mean @ weights
    errors = (windows @ weights - centre for windows in folds.data.windows(fold.ends, folds.lags))
    return np.concatenate([np.einsum("ij,ij->i", block, block) for block in errors])
