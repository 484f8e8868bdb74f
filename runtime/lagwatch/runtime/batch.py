"""Scores many rows at once, on all cores, with the bits that one core gives."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from lagwatch.runtime.kernel.pipeline import EXPLAIN_NONE, compiled_run
from lagwatch.runtime.packing import PackedModel
from lagwatch.runtime.workspace import Workspace
from lagwatch.shared_format import Scores, State
from lagwatch.shared_format.arrays import Floats, Integers

# Cycles to a block: a multiple of every tile height, and enough to pay for fetching the weights.
_CUT_CYCLES, _UNCUT_CYCLES = 24, 96
_CACHED_WEIGHTS = 2**15  # more, with their blends, outgrow a second-level cache
_CONVERTED_CELLS = 2**16
_PRODUCTS_WORTH_A_THREAD = 2**24


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """Both tables have a row for each sample and the model's columns. NaN where there is no diagnosis."""

    scores: Scores
    contributions: Floats
    expected: Floats

    def without(self, rows: Integers) -> Diagnosis:
        scores = Scores.from_table(np.delete(self.scores.table(), rows, axis=0))
        tables = (self.contributions, self.expected)
        return Diagnosis(
            scores, *(np.delete(table, rows, axis=0) if len(table) else table for table in tables)
        )


class Batch:
    def __init__(self, packed: PackedModel, *, watch_frozen: bool) -> None:
        self._packed, self._watch_frozen = packed, watch_frozen
        self._idle: list[Workspace] = []
        model = packed.model
        products = model.width * (model.components + model.error_weights.shape[1])
        cut_cycles = 2 * _CUT_CYCLES if products > _CACHED_WEIGHTS else _CUT_CYCLES
        self._cycles = cut_cycles if model.parts > 1 else _UNCUT_CYCLES
        # A moving average forgets its start, to the last bit, within about 40 time constants.
        weight = min(model.smoothing.spe_weight, model.smoothing.drift_weight) if model.smoothing else 1.0
        self._lead_in = model.lags + model.alarm.on_delay + model.alarm.off_delay + int(64 / weight)
        self._fewest_rows = max(4 * self._lead_in, _PRODUCTS_WORTH_A_THREAD // products)

    def run(
        self,
        rows: NDArray[Any],
        state: State,
        *,
        threads: int | None = None,
        explain: int = EXPLAIN_NONE,
        then: Workspace | None = None,
    ) -> Diagnosis:
        """Score from `state`. `then` is left where the last row ends."""
        tables = (len(rows) if explain else 0, rows.shape[1])
        out = Diagnosis(Scores.empty(len(rows)), np.empty(tables), np.empty(tables))
        threads = min(threads or numba.config.NUMBA_NUM_THREADS, len(rows) // self._fewest_rows)
        if threads > 1:
            workspace = self._run_in_threads(rows, state, threads, explain, out)
        else:
            workspace = self._workspace(state)
            _score(workspace, rows, range(len(rows)), explain, out)
        if then is not None and len(rows):
            then.take_over(workspace)
        self._idle.append(workspace)
        return out

    def _workspace(self, state: State) -> Workspace:
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = Workspace(self._packed, cycles=self._cycles, watch_frozen=self._watch_frozen)
        workspace.restore(state)
        return workspace

    def _run_in_threads(
        self, rows: NDArray[Any], state: State, threads: int, explain: int, out: Diagnosis
    ) -> Workspace:
        """Each guesses its starting state from the rows before its span. A wrong guess is scored again."""

        def guess_and_score(span: range) -> tuple[bytes, Workspace]:
            workspace = self._workspace(state)
            if span.start:
                # Whole cycles are left out, which keeps the phase.
                lead_in = self._lead_in + (span.start - self._lead_in) % self._packed.model.cycle
                self.run(rows[span.start - lead_in : span.start], state, threads=1, then=workspace)
            guess = workspace.snapshot().to_bytes()
            _score(workspace, rows, span, explain, out)
            return guess, workspace

        compiled_run()
        seams = [len(rows) * thread // threads for thread in range(threads + 1)]
        spans = [range(*ends) for ends in pairwise(seams)]
        with ThreadPoolExecutor(threads - 1) as pool:
            guessed = pool.map(guess_and_score, spans[1:])
            _, exact = guess_and_score(spans[0])
        for span, (guess, workspace) in zip(spans[1:], guessed, strict=True):
            if guess == exact.snapshot().to_bytes():
                exact, workspace = workspace, exact
            else:
                _score(exact, rows, span, explain, out)
            self._idle.append(workspace)
        return exact


def _score(workspace: Workspace, rows: NDArray[Any], span: range, explain: int, out: Diagnosis) -> None:
    frame, scores = workspace.frame, out.scores
    ready = rows.dtype == np.float64 and rows.flags.c_contiguous
    # Other layouts are converted a piece at a time, while the piece is still in the cache.
    blocks = _CONVERTED_CELLS // (rows.shape[1] * frame.block_rows) + 1
    piece = max(len(span), 1) if ready else blocks * frame.block_rows
    for start in span[::piece]:
        values = np.ascontiguousarray(rows[start : min(start + piece, span.stop)], np.float64)
        frame.row_t2, frame.row_spe, frame.codes, frame.row_exceeds, frame.row_alarm = (
            column[start:].ctypes.data
            for column in (scores.t2, scores.spe, scores.codes, scores.exceeds, scores.alarm)
        )
        if explain:
            workspace.prepare_diagnosis(out.contributions[start:], out.expected[start:])
        compiled_run()(workspace.address, values.ctypes.data, len(values), explain)
