"""The path of a block of rows: series, status, products, statistics, alarm. A live sample is a block of one.

A row's place in its block gives its phase, so a block may start part of the way in.
"""

import math
from collections.abc import Callable
from functools import cache

from numba import types

from lagwatch.runtime.kernel.alarm import write_alarms
from lagwatch.runtime.kernel.blame import write_blame
from lagwatch.runtime.kernel.estimation import estimate_block, estimate_live
from lagwatch.runtime.kernel.frame import Doubles, Frame, frame_at
from lagwatch.runtime.kernel.gradient import gradient_of, times_precision, write_gradients
from lagwatch.runtime.kernel.jit import entry_point, inline, spliced, subroutine
from lagwatch.runtime.kernel.memory import doubles_at, offset, offset_bytes
from lagwatch.runtime.kernel.operands import mix_block
from lagwatch.runtime.kernel.products import (
    Table,
    add_estimates,
    multiply_block,
    multiply_live,
)
from lagwatch.runtime.kernel.projection import EXACT
from lagwatch.runtime.kernel.ring import remember
from lagwatch.runtime.kernel.series import centre_rows, recall
from lagwatch.runtime.kernel.statistics import write_lengths, write_statistics
from lagwatch.runtime.kernel.status import is_scored, write_codes
from lagwatch.runtime.kernel.views import Rows
from lagwatch.runtime.kernel.window import standardise

EXPLAIN_NONE, EXPLAIN_FLAGGED, EXPLAIN_ALL = range(3)
_NEAR_CELLS = 2048  # a third to a half of a first-level cache


@inline
def _weights(frame: Frame) -> Table:
    return Table(frame.weights, frame.bias, frame.y_columns, frame.y_span, EXACT, frame.products)


@spliced
def _conclude(frame: Frame, first: int, stop: int, all_ok: bool, alone: bool) -> None:
    write_statistics(frame, _weights(frame), first, stop, all_ok, alone)
    write_alarms(frame, first, stop)
    frame.t2, frame.spe = frame.row_t2[stop - 1], frame.row_spe[stop - 1]
    frame.code, frame.exceeds, frame.latest = frame.codes[stop - 1], frame.row_exceeds[stop - 1], stop - 1


@spliced
def score_row(frame: Frame, values: Doubles) -> None:
    row = frame.phase
    remember(frame, values, 1)
    complete = recall(frame, row, frame.depth if row == 0 or frame.phases_multiplied < row else 1)
    ok = write_codes(frame, values, row, row + 1, complete)
    if is_scored(frame.codes[row]):
        write_lengths(frame, _weights(frame), row, row + 1, alone=True)
        multiply_live(frame, _weights(frame), row)
    if not ok:
        estimate_live(frame, row, row + 1)
        add_estimates(frame, _weights(frame), row, row + 1)
    _conclude(frame, row, row + 1, ok, alone=True)
    frame.phase = row + 1
    if frame.phase == frame.cycle:
        frame.phase = frame.phases_multiplied = 0


def _run(address: int, rows_address: int, count: int, explain: int) -> None:
    frame, done = frame_at(address), 0
    _move_results(frame, -frame.phase)
    while done < count:
        first, values = frame.phase, offset(doubles_at(rows_address), done * frame.columns)
        stop = min(frame.block_rows, first + count - done)
        all_ok = _take_in(frame, values, first, stop)
        next_block = Rows(offset(values, (stop - first) * frame.columns), frame.columns)
        multiply_block(frame, _weights(frame), stop, next_block)
        if not all_ok:
            estimate_block(frame, first, stop)
            add_estimates(frame, _weights(frame), first, stop)
        _conclude(frame, first, stop, all_ok, alone=False)
        if explain != EXPLAIN_NONE:
            _explain_block(frame, done - first, first, stop, explain)
        _move_results(frame, stop)
        frame.phase, done = stop % frame.cycle, done + stop - first


@inline
def _take_in(frame: Frame, values: Doubles, first: int, stop: int) -> bool:
    """A few cycles at a time, while they are in the nearest cache. Whether all rows are OK."""
    cycles, first_cycle, start, all_ok = _NEAR_CELLS // (frame.cycle * frame.tags) + 1, 0, first, True
    recall(frame, first - 1, frame.depth - 1)
    while start < stop:
        cycles = min(cycles, frame.cycles - first_cycle)
        end = min((first_cycle + cycles) * frame.cycle, stop)
        all_ok &= _admit(frame, offset(values, (start - first) * frame.columns), start, end, stop)
        write_lengths(frame, _weights(frame), start, end, alone=False)
        if frame.parts > 1:
            mix_block(frame, first_cycle, cycles)
        first_cycle, start = first_cycle + cycles, end
    return all_ok


@inline
def _admit(frame: Frame, values: Doubles, start: int, end: int, block_stop: int) -> bool:
    """A block's last window reaches the series through the ring, so the two agree even if cells change."""
    kept = min(max(block_stop - frame.depth, start), end)
    complete = centre_rows(frame, values, start, kept)
    remember(frame, offset(values, (kept - start) * frame.columns), end - kept)
    complete &= recall(frame, end - 1, end - kept)
    return write_codes(frame, values, start, end, complete)


@inline
def _move_results(frame: Frame, rows: int) -> None:
    frame.row_t2, frame.row_spe = offset(frame.row_t2, rows), offset(frame.row_spe, rows)
    frame.codes = offset_bytes(frame.codes, rows)
    frame.row_exceeds = offset_bytes(frame.row_exceeds, rows)
    frame.row_alarm = offset_bytes(frame.row_alarm, rows)


@subroutine
def _explain_block(frame: Frame, base: int, first: int, stop: int, explain: int) -> None:
    multiplied = False
    for row in range(first, stop):
        out, flagged = base + row, frame.row_exceeds[row] or frame.row_alarm[row]
        if not (is_scored(frame.codes[row]) and (flagged or explain == EXPLAIN_ALL)):
            for cell in range(out * frame.columns, (out + 1) * frame.columns):
                frame.contributions[cell] = frame.expected[cell] = math.nan
            continue
        if not multiplied:
            write_gradients(frame, _weights(frame), row, stop)
            multiplied = True
        write_blame(
            frame,
            row,
            gradient_of(frame, row),
            offset(frame.row_drifts, row * frame.tag_span),
            out,
            base + stop,
        )


def _explain_latest(address: int) -> bool:
    frame = frame_at(address)
    if not is_scored(frame.code):
        return False
    # The row may have come in a batch, which leaves only the ring here.
    row = frame.latest
    frame.codes[row] = frame.code
    recall(frame, row, frame.depth)
    estimate_live(frame, row, row + 1)
    times_precision(frame, standardise(frame, row), frame.gradient)
    write_blame(frame, row, frame.gradient, frame.drift, 0, 1)
    return True


@cache
def compiled_run() -> Callable[[int, int, int, int], None]:
    """Scores rows into the frame's output buffers."""
    return entry_point(_run, types.void(*[types.int64] * 4), nogil=True)


@cache
def compiled_explain() -> Callable[[int], bool]:
    """Diagnoses the latest live sample. False if it has no statistics."""
    return entry_point(_explain_latest, types.boolean(types.int64))
