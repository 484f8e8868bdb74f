"""The path of a sample: ring, window, projection, statistics, alarm. Live and batch share each stage."""

import math
from collections.abc import Callable
from functools import cache

from numba import types

from lagwatch.runtime.kernel.alarm import update_alarm
from lagwatch.runtime.kernel.blame import write_blame
from lagwatch.runtime.kernel.estimation import estimate_block, estimate_row
from lagwatch.runtime.kernel.frame import Doubles, Frame, frame_at
from lagwatch.runtime.kernel.jit import entry_point, inline, subroutine
from lagwatch.runtime.kernel.lanes import doubles_at, load, offset, prefetch, store
from lagwatch.runtime.kernel.projection import project_block, project_pair, project_row, project_singly
from lagwatch.runtime.kernel.ring import DEGRADED, OK, admit, standardise
from lagwatch.runtime.kernel.statistics import hotelling_t2, residual_spe, smoothed_spe
from lagwatch.shared_format.model import LANES

EXPLAIN_NONE, EXPLAIN_FLAGGED, EXPLAIN_ALL = range(3)


@inline
def _is_scored(code: int) -> bool:
    return (code == OK) | (code == DEGRADED)


@inline
def _prepare(frame: Frame, values: Doubles, row: int) -> None:
    code = admit(frame, values)
    frame.codes[row] = code
    if _is_scored(code):
        standardise(frame, offset(frame.z, row * frame.z_span), 0)


@inline
def _conclude(frame: Frame, row: int) -> None:
    frame.code, frame.latest = frame.codes[row], row
    if not _is_scored(frame.code):
        frame.t2 = frame.spe = math.nan
        frame.exceeds = frame.under_run = 0
        return
    y = offset(frame.y, row * frame.y_span)
    frame.t2 = hotelling_t2(frame, y)
    if frame.error_span > 0:
        frame.spe = smoothed_spe(frame, y)
    else:
        frame.spe = residual_spe(frame, offset(frame.z, row * frame.z_span), y)
    update_alarm(frame, row)


@inline
def score_row(frame: Frame, values: Doubles) -> None:
    _prepare(frame, values, 0)
    code, z, y, strips = frame.codes[0], frame.z, frame.y, frame.y_span // LANES
    had_head_start, frame.has_head_start, unsummed = frame.has_head_start, 0, frame.width
    if code == DEGRADED:
        estimate_row(frame, 1)
    elif code == OK and frame.looks_ahead:
        # Fetching weights costs more than using them. Sums start at the oldest lag, and the next sample's
        # past is known now, so one pass over the weights of the past serves two samples.
        unsummed = frame.tags
        if had_head_start:
            for start in range(0, frame.y_span, LANES):
                store(y, start, load(y, frame.y_span + start))
        else:
            standardise(frame, offset(z, frame.z_span), 1)
            project_pair(z, frame.z_span, 2, frame.weights, frame.width, unsummed, frame.width, strips, y)
            frame.has_head_start = 1
    if _is_scored(code):
        project_singly(z, 0, 1, frame.weights, frame.width, 0, unsummed, strips, y)
    _conclude(frame, 0)


def _run(address: int, rows_address: int, count: int, explain: int) -> None:
    frame, values = frame_at(address), doubles_at(rows_address)
    for first in range(0, count, frame.block_rows):
        rows = min(frame.block_rows, count - first)
        for row in range(rows):
            start = (first + row) * frame.columns
            _prepare(frame, offset(values, start), row)
            for column in range(0, frame.columns, LANES):
                prefetch(values, start + frame.block_rows * frame.columns + column)
        estimate_block(frame, rows)
        project_block(frame.z, frame.z_span, rows, frame.weights, frame.width, frame.y_span // LANES, frame.y)
        for row in range(rows):
            _conclude(frame, row)
            out = first + row
            frame.out_t2[out], frame.out_spe[out], frame.out_codes[out] = frame.t2, frame.spe, frame.code
            frame.out_exceeds[out], frame.out_alarm[out] = frame.exceeds, frame.alarm
            if explain != EXPLAIN_NONE:
                for tag in range(0, frame.tags, LANES):
                    store(frame.blame_drift, row * frame.tag_span + tag, load(frame.drift, tag))
        if explain != EXPLAIN_NONE:
            _explain_block(frame, first, rows, explain)


@subroutine
def _explain_block(frame: Frame, first: int, rows: int, explain: int) -> None:
    span, projected = frame.depth * frame.tag_span, False
    for row in range(rows):
        out = first + row
        flagged = frame.out_exceeds[out] or frame.out_alarm[out]
        if not (_is_scored(frame.codes[row]) and (flagged or explain == EXPLAIN_ALL)):
            for cell in range(out * frame.columns, (out + 1) * frame.columns):
                frame.contributions[cell] = frame.expected[cell] = math.nan
            continue
        if not projected:
            weights, strips = frame.blame_weights, span // LANES
            project_block(frame.z, frame.z_span, rows, weights, frame.width, strips, frame.blame_parts)
            projected = True
        drift = offset(frame.blame_drift, row * frame.tag_span)
        write_blame(frame, row, offset(frame.blame_parts, row * span), drift, out)


def _explain_latest(address: int) -> bool:
    frame = frame_at(address)
    if not _is_scored(frame.code):
        return False
    z, strips = offset(frame.z, frame.latest * frame.z_span), frame.depth * frame.tag_span // LANES
    project_row(z, frame.blame_weights, frame.width, strips, frame.blame_parts)
    write_blame(frame, frame.latest, frame.blame_parts, frame.drift, 0)
    return True


@cache
def compiled_run() -> Callable[[int, int, int, int], None]:
    """Scores rows into the frame's output buffers."""
    return entry_point(_run, types.void(*[types.int64] * 4), nogil=True)


@cache
def compiled_explain() -> Callable[[int], bool]:
    """Diagnoses the latest row. False if it has no statistics."""
    return entry_point(_explain_latest, types.boolean(types.int64))
