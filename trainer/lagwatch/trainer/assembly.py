"""Puts a fitted method together with all else that a gateway needs."""

from collections.abc import Sequence
from importlib.metadata import version

import msgspec
import numpy as np

from lagwatch.shared_format.arrays import Floats, Integers
from lagwatch.shared_format.clock import format_instant
from lagwatch.shared_format.model import Limits, Model
from lagwatch.shared_format.parts import choose_parts
from lagwatch.shared_format.provenance import Assessment, Provenance
from lagwatch.shared_format.window import pack_symmetric
from lagwatch.trainer.blocks import extent, split_at_gaps
from lagwatch.trainer.data import TrainingData
from lagwatch.trainer.false_alarms import (
    alarm_settings,
    episode_rate,
    exceed_rate,
    rate_warnings,
    recurring_upsets,
)
from lagwatch.trainer.fitted import Fitted
from lagwatch.trainer.guards import data_warnings
from lagwatch.trainer.pca import floored_inverse
from lagwatch.trainer.preparation import Prepared
from lagwatch.trainer.self_test import NO_SELF_TEST, with_self_test
from lagwatch.trainer.settings import Settings
from lagwatch.trainer.standstills import frozen_after
from lagwatch.trainer.verdict import detectable_offsets, model_warnings, refuse_unusable

_SOFTWARE_VERSION = version("lagwatch")
_SELF_TEST_ROWS = 16
_MOST_SPANS = 1000  # of trimmed rows, to bound the model's size
_NOT_ASSESSED = Assessment(
    choices={}, dropped={}, warnings=(), exceed_rate=1, false_alarm_rate=1, grade="poor", trimmed=()
)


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
        parts=choose_parts(settings.method, len(data.used), fitted.lags),
        means=mean + deviation * fitted.means,
        scales=np.ones(len(mean)) if settings.scaling == "center" else deviation * fitted.scales,
        loadings=fitted.loadings,
        eigenvalues=fitted.eigenvalues,
        spectrum=fitted.spectrum,
        error_weights=no_weights if fitted.error_weights is None else fitted.error_weights,
        drift_weights=no_weights if fitted.drift_weights is None else fitted.drift_weights,
        precision=pack_symmetric(floored_inverse(fitted.covariance, fitted.precision_floor)),
        smoothing=fitted.smoothing,
        limits=Limits(t2=float(fitted.limits.t2), spe=float(fitted.limits.spe)),
        alarm=alarm_settings(fitted.held_out_levels, settings),
        max_missing=_max_missing(len(data.used), settings.max_missing),
        frozen_after=frozen_after(prepared.survey),
        profile=data.profile,
        assessment=_NOT_ASSESSED,
        provenance=_provenance(prepared, settings),
        self_test=NO_SELF_TEST,
    )
    model = msgspec.structs.replace(model, assessment=_assess(model, prepared, fitted, settings))
    return with_self_test(model, _self_test_rows(data, fitted.lags))


def _max_missing(tags: int, share: float) -> int:
    return min(max(int(share * tags + 1e-9), int(share > 0)), tags - 1)


def _assess(model: Model, prepared: Prepared, fitted: Fitted, settings: Settings) -> Assessment:
    levels, offset = fitted.held_out_levels, float(np.median(detectable_offsets(model)))
    exceeding = exceed_rate(levels, settings.alpha)
    refuse_unusable(offset, exceeding, settings)
    upset_rows, upsets = recurring_upsets(fitted.upsets, prepared.data.usable, model.alarm)
    exceeding += upset_rows * (1 - exceeding)
    sensitivity = f"an offset of about {offset:,.1f} deviations in a typical tag reaches a limit by itself"
    flaws = (*fitted.flaws, *model_warnings(offset, exceeding, fitted.instability, settings))
    doubts = (
        *fitted.warnings,
        *prepared.warnings,
        *rate_warnings(levels, settings.alpha, model.alarm, model.period),
        *data_warnings(prepared.data, prepared.survey, fitted.lags, settings),
    )
    choices = prepared.choices | fitted.choices | {"sensitivity": sensitivity}
    if trimmed := sum(map(len, fitted.upsets)):
        choices["rows"] += f"; {trimmed:,} of those used were then trimmed"
    return Assessment(
        choices=choices,
        dropped=prepared.dropped,
        warnings=flaws + doubts,
        exceed_rate=exceeding,
        false_alarm_rate=episode_rate(levels, settings.alpha, model.alarm) + upsets,
        grade="poor" if flaws else "caution" if doubts else "good",
        trimmed=_longest_spans(fitted.upsets),
    )


def _longest_spans(upsets: Sequence[Integers]) -> tuple[tuple[int, int], ...]:
    spans = [(int(run[0]), int(run[-1]) + 1) for rows in upsets for run in split_at_gaps(rows, 1)]
    return tuple(sorted(sorted(spans, key=lambda span: span[0] - span[1])[:_MOST_SPANS]))


def _provenance(prepared: Prepared, settings: Settings) -> Provenance:
    times, span = prepared.data.history.times, extent(prepared.data.usable)
    return Provenance(
        model_version=settings.model_version,
        software_version=_SOFTWARE_VERSION,
        trained_from=None if times is None else format_instant(times[span[0]]),
        trained_to=None if times is None else format_instant(times[span[-1]]),
        rows=int(np.count_nonzero(prepared.data.usable)),
        data_digest=prepared.survey.digest,
        settings=settings.stored(),
    )


def _self_test_rows(data: TrainingData, lags: int) -> Floats:
    first = int(data.window_ends(lags)[0]) - lags
    return data.readings(range(first, min(first + lags + _SELF_TEST_ROWS, len(data.history))))
