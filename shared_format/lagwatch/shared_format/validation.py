"""The rules that a model must keep. The kernel checks no bounds, so it relies on these."""

import math

import msgspec
import numpy as np

from lagwatch.shared_format.arrays import Floats
from lagwatch.shared_format.errors import ModelError
from lagwatch.shared_format.model import MAX_COLUMNS, MAX_WINDOW, Model
from lagwatch.shared_format.parts import possible_parts
from lagwatch.shared_format.results import Status

_MAX_COUNT = 2**31
_SMALLEST_DIVISOR = 1e-100


def validate(model: Model) -> None:
    """Raise ModelError for the first rule that the model breaks."""
    _check_layout(model)
    _check_arrays(model)
    _check_settings(model)
    _check_self_test(model)


def _require(holds: object, problem: str) -> None:
    if not holds:
        raise ModelError(problem)


def _check_layout(model: Model) -> None:
    count = len(model.columns)
    _require(0 < count <= MAX_COLUMNS, f"{count} columns; a model has 1 to {MAX_COLUMNS}")
    _require(len(set(model.columns)) == count, "a column name is repeated")
    _require(len(model.units) == count, "units do not match the columns")
    in_order = list(model.used) == sorted(set(model.used) & set(range(count)))
    _require(model.used and in_order, "used must list column numbers in ascending order")
    _require(0 < model.width <= MAX_WINDOW, f"a window of {model.width} cells; the limit is {MAX_WINDOW}")
    _require(
        model.parts in possible_parts(model.lags), f"{model.lags} lags do not go with {model.parts} parts"
    )


def _check_array(name: str, array: Floats, *shape: int | range) -> None:
    fits = array.ndim == len(shape) and all(
        size in wanted if isinstance(wanted, range) else size == wanted
        for size, wanted in zip(array.shape, shape, strict=True)
    )
    _require(fits, f"{name} has the wrong shape {array.shape}")
    _require(np.isfinite(array).all(), f"{name} holds a non-finite number")


def _check_arrays(model: Model) -> None:
    width, tags, classic = model.width, len(model.used), model.method == "classic"
    up_to_width = range(1, width + 1)
    _check_array("means", model.means, width)
    _check_array("scales", model.scales, width)
    _check_array("eigenvalues", model.eigenvalues, up_to_width)
    _check_array("loadings", model.loadings, width, model.components)
    _check_array("spectrum", model.spectrum, up_to_width)
    _check_array("error_weights", model.error_weights, width, 0 if classic else up_to_width)
    _check_array("drift_weights", model.drift_weights, width, 0 if classic else tags)
    _check_array("precision", model.precision, width * (width + 1) // 2)
    for name, array in msgspec.structs.asdict(model.profile).items():
        _check_array(f"profile.{name}", array, tags)
    cells = np.arange(width)
    for name, array in (
        ("scales", model.scales),
        ("eigenvalues", model.eigenvalues),
        ("the diagonal of precision", model.precision[cells * (cells + 3) // 2]),
    ):
        _require((array >= _SMALLEST_DIVISOR).all(), f"{name} must be at least {_SMALLEST_DIVISOR}")


def _check_settings(model: Model) -> None:
    _require((model.smoothing is None) == (model.method == "classic"), "smoothing does not fit the method")
    positive = {"limits.t2": model.limits.t2, "limits.spe": model.limits.spe}
    if model.period is not None:
        positive["period"] = model.period
    if smoothing := model.smoothing:
        positive |= msgspec.structs.asdict(smoothing)
        _require(max(smoothing.spe_weight, smoothing.drift_weight) <= 1, "a smoothing weight is over 1")
    for name, value in positive.items():
        _require(0 < value < math.inf, f"{name} must be positive and finite, not {value}")
    for name, value, low, high in (
        ("on_delay", model.alarm.on_delay, 1, _MAX_COUNT),
        ("off_delay", model.alarm.off_delay, 1, _MAX_COUNT),
        ("deadband", model.alarm.deadband, 0, 0.99),
        ("max_missing", model.max_missing, 0, len(model.used) - 1),
        ("frozen_after", model.frozen_after, 1, _MAX_COUNT),
        ("exceed_rate", model.assessment.exceed_rate, 0, 1),
        ("false_alarm_rate", model.assessment.false_alarm_rate, 0, 1),
    ):
        _require(low <= value <= high, f"{name} must be from {low} to {high}, not {value}")


def _check_self_test(model: Model) -> None:
    rows, expected = model.self_test.rows, model.self_test.expected
    _require(rows.shape[1:] == (len(model.used),), f"self_test.rows has the wrong shape {rows.shape}")
    _require(expected.shape == (len(rows), 5), f"self_test.expected has the wrong shape {expected.shape}")
    _require(np.isin(expected[:, 2:], list(Status)).all(), "self_test.expected holds an unknown status")
    _require((expected[:, 2] == Status.OK).any(), "the self-test scores no row")
