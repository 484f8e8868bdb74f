"""Puts a fitted method together with all else that a gateway needs."""

from importlib.metadata import version

import msgspec
import numpy as np

from lagwatch.shared_format.arrays import Floats
from lagwatch.shared_format.model import AlarmSettings, Model
from lagwatch.shared_format.provenance import Assessment, Provenance
from lagwatch.shared_format.window import pack_symmetric
from lagwatch.trainer.blocks import extent, runs
from lagwatch.trainer.data import TrainingData
from lagwatch.trainer.false_alarms import episode_rate
from lagwatch.trainer.fitted import Fitted
from lagwatch.trainer.history.instants import format_instant
from lagwatch.trainer.preparation import Prepared
from lagwatch.trainer.self_test import NO_SELF_TEST, with_self_test
from lagwatch.trainer.settings import Settings

# Share of each cell's variance. It keeps a near-exact relation between tags from magnifying rounding.
_PRECISION_FLOOR = 1e-3
_LEAST_FROZEN = 60
_STANDSTILL_FACTOR = 5
_SELF_TEST_ROWS = 16


def assemble(prepared: Prepared, fitted: Fitted, settings: Settings) -> Model:
    data, cells = prepared.data, fitted.lags + 1
    mean, deviation = np.tile(data.profile.mean, cells), np.tile(data.profile.deviation, cells)
    no_weights = np.empty((len(mean), 0))
    model = Model(
        method=settings.method,
        columns=data.history.tags,
        units=data.history.units,
        used=tuple(data.used.tolist()),
        period=data.history.period,
        lags=fitted.lags,
        means=mean + deviation * fitted.means,
        scales=np.ones(len(mean)) if settings.scaling == "center" else deviation * fitted.scales,
        loadings=fitted.loadings,
        eigenvalues=fitted.eigenvalues,
        spectrum=fitted.spectrum,
        error_weights=no_weights if fitted.error_weights is None else fitted.error_weights,
        drift_weights=no_weights if fitted.drift_weights is None else fitted.drift_weights,
        precision=pack_symmetric(_precision(fitted.covariance)),
        smoothing=fitted.smoothing,
        limits=fitted.limits,
        alarm=AlarmSettings(
            on_delay=settings.on_delay, off_delay=settings.off_delay, deadband=float(settings.deadband)
        ),
        max_missing=_max_missing(len(data.used), settings.max_missing),
        frozen_after=_frozen_after(prepared),
        profile=data.profile,
        assessment=_assessment(prepared, fitted, settings),
        provenance=_provenance(prepared, settings),
        self_test=NO_SELF_TEST,
    )
    return with_self_test(model, _self_test_rows(data, fitted.lags))


def _precision(covariance: Floats) -> Floats:
    deviations = np.sqrt(covariance.diagonal())
    units = np.outer(deviations, deviations)
    precision: Floats = np.linalg.inv(covariance / units + _PRECISION_FLOOR * np.eye(len(units))) / units
    return precision


def _max_missing(tags: int, share: float) -> int:
    return min(max(int(share * tags + 1e-9), int(share > 0)), tags - 1)


def _frozen_after(prepared: Prepared) -> int:
    starts, stops = runs(prepared.survey.repeated)
    return max(_STANDSTILL_FACTOR * int((stops - starts).max(initial=0)), _LEAST_FROZEN)


def _assessment(prepared: Prepared, fitted: Fitted, settings: Settings) -> Assessment:
    exceeds = (fitted.held_out_t2 > fitted.limits.t2) | (fitted.held_out_spe > fitted.limits.spe)
    return Assessment(
        choices=prepared.choices | fitted.choices,
        dropped=prepared.dropped,
        warnings=prepared.warnings + fitted.warnings,
        exceed_rate=max(float(exceeds.mean()), settings.alpha),
        false_alarm_rate=episode_rate(exceeds, settings.on_delay),
    )


def _provenance(prepared: Prepared, settings: Settings) -> Provenance:
    times, span = prepared.data.history.times, extent(prepared.data.usable)
    return Provenance(
        model_version=settings.model_version,
        software_version=version("lagwatch"),
        trained_from=None if times is None else format_instant(times[span[0]]),
        trained_to=None if times is None else format_instant(times[span[-1]]),
        rows=int(np.count_nonzero(prepared.data.usable)),
        data_digest=prepared.survey.digest,
        settings={
            name: "\n".join(value) if isinstance(value, tuple) else value
            for name, value in msgspec.structs.asdict(settings).items()
        },
    )


def _self_test_rows(data: TrainingData, lags: int) -> Floats:
    first = int(data.window_ends(lags)[0]) - lags
    return data.readings(range(first, min(first + lags + _SELF_TEST_ROWS, len(data.history))))
