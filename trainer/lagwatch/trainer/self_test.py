"""The rows, and the bits expected of them, that a runtime must reproduce before it goes live."""

import numpy as np
from msgspec.structs import replace

from lagwatch.shared_format import Model
from lagwatch.shared_format.arrays import Floats
from lagwatch.shared_format.model import SelfTest
from lagwatch.shared_format.readings import is_reading
from lagwatch.shared_format.validation import validate
from lagwatch.trainer.reference import Reference

NO_SELF_TEST = SelfTest(rows=np.empty((0, 0)), expected=np.empty((0, 5)))

_LONGEST_FAULT = 8
_FAULT_DEVIATIONS = 10.0


def with_self_test(model: Model, rows: Floats) -> Model:
    """The finished model. `rows` are some consecutive training rows of the used tags."""
    depth, tags = model.lags + 1, len(model.used)
    fault = min(model.alarm.on_delay + 1, _LONGEST_FAULT)
    trial = np.resize(np.asarray(rows, dtype=np.float64), (3 * depth + fault + 6, tags))
    trial = np.where(is_reading(trial), trial, model.profile.mean)
    # In turn: normal rows, a lost cell, a fault, a lost row, and normal rows again.
    trial[depth + 2, -1] = np.nan
    onset = 2 * depth + 3
    trial[onset : onset + fault, ::2] += _FAULT_DEVIATIONS * model.profile.deviation[::2]
    trial[onset + fault] = np.nan
    whole_rows = np.zeros((len(trial), len(model.columns)))
    whole_rows[:, model.used] = trial
    expected = Reference(model).extend(whole_rows).table()
    finished = replace(model, self_test=SelfTest(rows=trial, expected=expected))
    validate(finished)
    return finished
