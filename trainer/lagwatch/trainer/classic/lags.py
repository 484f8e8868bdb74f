"""The ways to choose the lags of a classic model. Each gives the number and the reason."""

from dataclasses import replace

import numpy as np

from lagwatch.shared_format.arrays import Floats, Integers
from lagwatch.shared_format.errors import InputError
from lagwatch.trainer.classic.monitor import fit_monitor
from lagwatch.trainer.data import TrainingData, spread_sample
from lagwatch.trainer.guards import ROWS_PER_COLUMN, most_lags
from lagwatch.trainer.moments import window_moments
from lagwatch.trainer.selection import period_rows
from lagwatch.trainer.settings import Settings
from lagwatch.trainer.survey import Scope, survey

_CEILINGS = {"auto": 5, "autocorrelation": 20, "sweep": 5}
_SAMPLE = 20_000  # windows
# A least variance, so that exactly related tags do not decide.
_FLOOR = 1e-3
# In a long history every lag is significant. One must also cut the prediction variance by this share.
_LEAST_GAIN = 0.01
# Detection rates this close count as equal, and the fewer lags win.
_DETECTION_TIE = 0.01


def choose_lags(data: TrainingData, settings: Settings) -> tuple[int, str]:
    if isinstance(settings.lags, int):
        return settings.lags, "as given"
    most = most_lags(data, ROWS_PER_COLUMN, _CEILINGS[settings.lags])
    if most == 0:
        return 0, f"there is no room for a lag with {len(data.used):,} tags and these rows"
    if settings.lags == "sweep":
        return _by_detection(data, most, settings)
    covariance = window_moments(data, ends := spread_sample(data.window_ends(most), _SAMPLE), most).covariance
    if settings.lags == "auto":
        lags, why = _by_prediction(covariance, len(data.used), len(ends))
    else:
        lags, why = _by_decay(covariance, len(data.used))
    return lags, why if lags < most else "the most that this rule takes with these rows and tags"


def _by_prediction(covariance: Floats, tags: int, rows: int) -> tuple[int, str]:
    """The order of a vector autoregression, by the Hannan-Quinn criterion."""
    # Block d of the Cholesky factor is the error of predicting a sample from its d neighbours.
    factor = np.linalg.cholesky(covariance + _FLOOR * np.eye(len(covariance)))
    errors = 2 * np.log(factor.diagonal()).reshape(-1, tags).mean(axis=1)
    penalty = max(2 * np.log(np.log(rows)) * tags / rows, _LEAST_GAIN)
    lags = int((errors + penalty * np.arange(len(errors))).argmin())
    return lags, f"{'older' if lags else 'past'} samples do not help to predict the next"


def _by_decay(covariance: Floats, tags: int) -> tuple[int, str]:
    by_lag = covariance[:tags].reshape(tags, -1, tags).diagonal(axis1=0, axis2=2)
    decay = np.abs(by_lag / np.maximum(by_lag[0], _FLOOR)).mean(axis=1)
    lags = int(np.cumprod(decay[1:] >= np.exp(-1)).sum())
    return lags, f"at lag {lags + 1} the tags' mean autocorrelation has fallen under 1/e"


def _by_detection(data: TrainingData, most: int, settings: Settings) -> tuple[int, str]:
    """Every candidate is held to the same share of held-out normal samples over its limits."""
    faulty = period_rows(data.history, settings.faults, settings.timezone)
    whole = survey(Scope.of(data.history, faulty, data.used), data.progress).holes == 0
    tested = replace(data, usable=data.usable | whole)
    ends = tested.window_ends(most)
    ends = spread_sample(ends[faulty[ends]], _SAMPLE)
    if not len(ends):
        raise InputError(f"the fault periods hold no {most + 1} complete rows in a row: give longer ones")
    rates = np.array([_detection(data, tested, ends, lags, settings) for lags in range(most + 1)])
    table = ", ".join(f"{lags}: {rate:.0%}" for lags, rate in enumerate(rates))
    best = int((rates >= rates.max() - _DETECTION_TIE).argmax())
    return best, f"best detection of the known faults at equal false alarms ({table})"


def _detection(
    data: TrainingData, tested: TrainingData, ends: Integers, lags: int, settings: Settings
) -> float:
    if isinstance(settings.components, int) and settings.components > len(data.used) * (lags + 1):
        return 0.0
    fitted, subspace = fit_monitor(data, lags, settings)
    t2, spe = replace(subspace, data=tested).statistics(ends, len(fitted.eigenvalues))
    threshold = np.quantile(fitted.held_out_levels, 1 - settings.alpha)
    return float(np.mean(np.maximum(t2 / fitted.limits.t2, spe / fitted.limits.spe) > threshold))
