"""T2 and SPE of a block's rows, from their windows and the products `y` of those with the weights."""

import math

from lagwatch.runtime.kernel.frame import Doubles, Frame
from lagwatch.runtime.kernel.jit import inline, spliced, subroutine
from lagwatch.runtime.kernel.lanes import ALL_LANES, at_least, at_most, largest, not_over, splat
from lagwatch.runtime.kernel.memory import load, load_within, offset, store
from lagwatch.runtime.kernel.products import Table, result_of
from lagwatch.runtime.kernel.projection import project_row, whole_matrix
from lagwatch.runtime.kernel.status import DEGRADED, is_scored
from lagwatch.runtime.kernel.sums import (
    GROUP,
    result_lengths,
    squared_length,
    store_group,
    t2_sums,
    window_lengths,
)
from lagwatch.runtime.kernel.window import standardise
from lagwatch.shared_format.model import CANCELLATION_SHARE, LANES


@inline
def write_lengths(frame: Frame, table: Table, first: int, stop: int, alone: bool) -> None:
    """They need no products, so they are taken while the windows are still in the nearest cache."""
    while frame.errors == 0 and first < stop:
        store(frame.lengths, first, window_lengths(frame, table, first, alone, 0, frame.width))
        first += GROUP


@spliced
def write_statistics(frame: Frame, table: Table, first: int, stop: int, all_ok: bool, alone: bool) -> None:
    if frame.errors > 0:
        _write_predictive(frame, table, first, stop, alone)
    elif not (_write_classic(frame, table, first, stop, alone) and all_ok):
        _mend_classic(frame, table, first, stop)


@inline
def _write_predictive(frame: Frame, table: Table, first: int, stop: int, alone: bool) -> None:
    row, scores, errors = first, frame.components, frame.errors
    while row < stop:
        store_group(frame.row_t2, row, alone, stop, t2_sums(frame, table, row, alone, 0, scores))
        store_group(
            frame.row_spe, row, alone, stop, result_lengths(frame, table, row, alone, scores, scores + errors)
        )
        row += GROUP
    for row in range(first, stop):
        if is_scored(frame.codes[row]):
            frame.row_spe[row] = _smoothed_spe(frame, row, result_of(frame, table, row), frame.row_spe[row])
        else:
            frame.row_t2[row] = frame.row_spe[row] = math.nan


@inline
def _write_classic(frame: Frame, table: Table, first: int, stop: int, alone: bool) -> bool:
    """SPE is by Pythagoras, which halves the work. Whether that left enough digits in every row."""
    row, precise = first, ALL_LANES
    while row < stop:
        lengths = load(frame.lengths, row)
        spe = lengths - result_lengths(frame, table, row, alone, 0, table.span)
        store_group(frame.row_t2, row, alone, stop, t2_sums(frame, table, row, alone, 0, table.span))
        store_group(frame.row_spe, row, alone, stop, spe)
        precise &= not_over(splat(CANCELLATION_SHARE) * lengths, spe)
        row += GROUP
    return bool(precise == ALL_LANES)


@subroutine
def _mend_classic(frame: Frame, table: Table, first: int, stop: int) -> None:
    for row in range(first, stop):
        y, length = result_of(frame, table, row), frame.lengths[row]
        if frame.codes[row] == DEGRADED:
            length = squared_length(standardise(frame, row), frame.width)
            frame.row_spe[row] = length - squared_length(y, table.span)
        if not is_scored(frame.codes[row]):
            frame.row_t2[row] = frame.row_spe[row] = math.nan
        elif not frame.row_spe[row] >= CANCELLATION_SHARE * length:  # the difference lost too many digits
            frame.row_spe[row] = _explicit_spe(frame, row, y)


@inline
def _explicit_spe(frame: Frame, row: int, y: Doubles) -> float:
    z, residual = standardise(frame, row), frame.staging
    project_row(y, whole_matrix(frame.transposed_loadings, frame.components, frame.width), residual)
    for start in range(0, frame.width, LANES):
        store(residual, start, load(z, start) - load(residual, start))
    return squared_length(residual, frame.width)


@inline
def _smoothed_spe(frame: Frame, row: int, y: Doubles, plain: float) -> float:
    """The moving average of the prediction error, or the largest drift of one tag if that is more."""
    clipped = plain if plain < frame.spe_clip else frame.spe_clip
    frame.smoothed_spe += frame.spe_weight * (clipped - frame.smoothed_spe)
    biases, drifts = offset(y, frame.components + frame.errors), frame.drift
    high, low, weight = splat(frame.drift_clip), splat(-frame.drift_clip), splat(frame.drift_weight)
    peaks, tag, tags = splat(0.0), 0, frame.tags
    while tag < tags:
        drift, bias = load(drifts, tag), load_within(biases, tag, tags)
        drift = drift + weight * (at_least(at_most(bias, high), low) - drift)
        store(drifts, tag, drift)
        store(frame.row_drifts, row * frame.tag_span + tag, drift)
        peaks = at_least(peaks, drift * drift)
        tag += LANES
    peak: float = frame.drift_gain * largest(peaks)
    return max(frame.smoothed_spe, peak)
