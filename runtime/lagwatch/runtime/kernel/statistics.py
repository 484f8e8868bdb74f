"""T2 and SPE of a block's rows, from their windows and the products `y` of those with the weights."""

import math

from lagwatch.runtime.kernel.frame import Doubles, Frame
from lagwatch.runtime.kernel.jit import inline, spliced, subroutine
from lagwatch.runtime.kernel.lanes import (
    Lanes,
    at_least,
    at_most,
    largest,
    load,
    load_within,
    offset,
    splat,
    store,
    total,
)
from lagwatch.runtime.kernel.products import Table, result_of
from lagwatch.runtime.kernel.projection import project_row, whole_matrix
from lagwatch.runtime.kernel.series import window_of
from lagwatch.runtime.kernel.status import DEGRADED, OK, is_scored
from lagwatch.runtime.kernel.window import standard_strip, standardise
from lagwatch.shared_format.model import CANCELLATION_SHARE, LANES


@spliced
def write_statistics(frame: Frame, table: Table, first: int, stop: int) -> None:
    if frame.errors > 0:
        _write_predictive(frame, table, first, stop)
    else:
        _write_classic(frame, table, first, stop)


@inline
def _write_predictive(frame: Frame, table: Table, first: int, stop: int) -> None:
    for row in range(first, stop):
        t2 = spe = math.nan
        if is_scored(frame.codes[row]):
            y = result_of(frame, table, row)
            t2, spe = _measure_scores(frame, y, frame.components)[0], _smoothed_spe(frame, row, y)
        frame.row_t2[row], frame.row_spe[row] = t2, spe


@spliced
def _write_classic(frame: Frame, table: Table, first: int, stop: int) -> None:
    """SPE is by Pythagoras, which halves the work. The few rows that need more come after the rest."""
    _measure_windows(frame, first, stop)
    all_plain = True
    for row in range(first, stop):
        frame.row_t2[row], explained = _measure_scores(frame, result_of(frame, table, row), table.span)
        length = frame.lengths[row]
        frame.row_spe[row] = spe = length - explained
        all_plain &= (frame.codes[row] == OK) & (spe >= CANCELLATION_SHARE * length)
    if not all_plain:
        _mend_classic(frame, table, first, stop)


@subroutine
def _mend_classic(frame: Frame, table: Table, first: int, stop: int) -> None:
    for row in range(first, stop):
        y, length = result_of(frame, table, row), frame.lengths[row]
        if frame.codes[row] == DEGRADED:
            length = _squared_length(standardise(frame, row), frame.width)
            frame.row_spe[row] = length - _squared_length(y, table.span)
        if not is_scored(frame.codes[row]):
            frame.row_t2[row] = frame.row_spe[row] = math.nan
        elif not frame.row_spe[row] >= CANCELLATION_SHARE * length:  # the difference lost too many digits
            frame.row_spe[row] = _explicit_spe(frame, row, y)


@inline
def _squared_length(vector: Doubles, length: int) -> float:
    sums, start = splat(0.0), 0
    while start < length:
        values = load_within(vector, start, length)
        sums = sums + values * values
        start += LANES
    result: float = total(sums)
    return result


@inline
def _measure_scores(frame: Frame, y: Doubles, length: int) -> tuple[float, float]:
    """T2, and the squared length of the scores."""
    weighted, plain, start = splat(0.0), splat(0.0), 0
    while start < length:
        scores = load_within(y, start, length)
        squares = scores * scores
        weighted, plain = weighted + squares * load(frame.inverse_eigenvalues, start), plain + squares
        start += LANES
    return total(weighted), total(plain)


@inline
def _measure_windows(frame: Frame, first: int, stop: int) -> None:
    """Their squared lengths. Four at a time share the fetching of the constants, and never wait on a sum."""
    for row in range(first, stop, 4):
        a, b, c, d, start = splat(0.0), splat(0.0), splat(0.0), splat(0.0), 0
        while start < frame.width:
            a = _add_square(frame, a, row, start)
            if stop - first > 1:
                b = _add_square(frame, b, row + 1, start)
                c = _add_square(frame, c, row + 2, start)
                d = _add_square(frame, d, row + 3, start)
            start += LANES
        lengths = offset(frame.lengths, row)
        lengths[0], lengths[1], lengths[2], lengths[3] = total(a), total(b), total(c), total(d)


@inline
def _add_square(frame: Frame, sums: Lanes, row: int, start: int) -> Lanes:
    values = standard_strip(frame, window_of(frame, row), start)
    return sums + values * values


@inline
def _explicit_spe(frame: Frame, row: int, y: Doubles) -> float:
    z, residual = standardise(frame, row), frame.staging
    project_row(y, whole_matrix(frame.transposed_loadings, frame.components, frame.width), residual)
    for start in range(0, frame.width, LANES):
        store(residual, start, load(z, start) - load(residual, start))
    return _squared_length(residual, frame.width)


@inline
def _smoothed_spe(frame: Frame, row: int, y: Doubles) -> float:
    """The moving average of the prediction error, or the largest drift of one tag if that is more."""
    plain = _squared_length(offset(y, frame.components), frame.errors)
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
