"""The runtime's public face: one model, scored sample by sample or a history at a time."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from lagwatch.runtime.batch import Batch, Diagnosis
from lagwatch.runtime.diagnosis import Blame, top_blame
from lagwatch.runtime.inputs import as_row, as_rows
from lagwatch.runtime.kernel.direct_call import bind_step
from lagwatch.runtime.kernel.pipeline import (
    EXPLAIN_ALL,
    EXPLAIN_FLAGGED,
    EXPLAIN_NONE,
    compiled_explain,
)
from lagwatch.runtime.packing import pack
from lagwatch.runtime.workspace import Workspace
from lagwatch.shared_format import Model, ModelError, Scores, State, Status
from lagwatch.shared_format.arrays import Floats
from lagwatch.shared_format.results import STATUS_NAMES
from lagwatch.shared_format.validation import validate


class Scorer:
    """Raises ModelError unless this machine reproduces the model's self-test, bit for bit.

    `step(row)` scores the next sample; the properties then give its result.
    With `watch_frozen`, rows are invalid once every tag has stood still for longer than the model allows.
    `score` may be called from several threads at once; the rest belongs to one.
    """

    def __init__(self, model: Model, state: State | None = None, *, watch_frozen: bool = False) -> None:
        validate(model)
        self.model = model
        self._watch_frozen = watch_frozen
        self._live = Workspace(pack(model), cycles=0, watch_frozen=False)
        self._frame = self._live.frame
        self.step = bind_step(self._frame, partial(as_row, model), self._live)
        self._fresh = State.fresh(model)
        self._no_data = np.full(len(model.columns), np.nan)
        self.reset()
        self._run_self_test(self.step_through)
        self._frame.frozen_after = model.frozen_after if watch_frozen else 0
        self.reset(state)

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy must not share this scorer's raw addresses.
        return _rebuild, (self.model, self.state, self._watch_frozen)

    def _run_self_test(self, score: Callable[[Floats], Scores]) -> None:
        test = self.model.self_test
        rows = np.zeros((len(test.rows), len(self.model.columns)))
        rows[:, self.model.used] = test.rows
        found, expected = score(rows), Scores.from_table(test.expected)
        if (row := found.first_difference(expected)) is not None:
            raise ModelError(
                f"the self-test failed at its row {row}: this runtime gives {found.describe(row)}, "
                f"but the trainer gave {expected.describe(row)}"
            )

    def miss(self) -> None:
        """A tick that brought no data."""
        self.step(self._no_data)

    def suppress(self) -> None:
        """A tick with the unit stopped. It clears the alarm and all that was learnt before the stop."""
        if self._frame.code != Status.SUPPRESSED:
            self._live.restore(self._fresh, Status.SUPPRESSED)

    def reset(self, state: State | None = None) -> None:
        if state is not None:
            state.check_fits(self.model)
        self._live.restore(state or self._fresh)

    @property
    def state(self) -> State:
        return self._live.snapshot()

    @property
    def t2(self) -> float:
        return self._frame.t2

    @property
    def spe(self) -> float:
        return self._frame.spe

    @property
    def code(self) -> int:
        return self._frame.code

    @property
    def status(self) -> str:
        return STATUS_NAMES[self._frame.code]

    @property
    def exceeds(self) -> bool:
        return self._frame.exceeds != 0

    @property
    def alarm(self) -> bool:
        return self._frame.alarm != 0

    @property
    def frozen(self) -> bool:
        return 0 < self._frame.frozen_after < self._frame.still_run

    @cached_property
    def _blame(self) -> tuple[Floats, Floats]:
        tables = np.empty(len(self.model.columns)), np.empty(len(self.model.columns))
        self._live.prepare_diagnosis(*tables)
        return tables

    def _explain(self) -> tuple[Floats, Floats]:
        tables = self._blame
        return tables if compiled_explain()(self._live.address) else (self._no_data, self._no_data)

    def contributions(self) -> Floats:
        """One for each column, at the latest sample: 0 for a dropped or lost tag, NaN without statistics."""
        return self._explain()[0].copy()

    def expected(self) -> Floats:
        """What the other tags imply for each column at the latest sample, in engineering units."""
        return self._explain()[1].copy()

    def top_tags(self, count: int = 3) -> list[Blame]:
        values = self._no_data.copy()
        values[list(self.model.used)] = self._live.newest_row()
        return top_blame(self.model, values, *self._explain(), count)

    @cached_property
    def _batch(self) -> Batch:
        unwatched = Batch(self._live.packed, watch_frozen=False)
        self._run_self_test(lambda rows: unwatched.run(rows, self._fresh).scores)
        return Batch(self._live.packed, watch_frozen=True) if self._watch_frozen else unwatched

    def score(self, data: Any, *, threads: int | None = None) -> Scores:
        """A history from a fresh state, on all cores by default. The live state is left alone."""
        return self._run(data, threads, EXPLAIN_NONE, live=False).scores

    def extend(self, data: Any, *, threads: int | None = None) -> Scores:
        """The same as `step` on each row, and faster for many rows."""
        return self._run(data, threads, EXPLAIN_NONE, live=True).scores

    def diagnose(self, data: Any, *, flagged_only: bool = False, threads: int | None = None) -> Diagnosis:
        """`extend`, with contributions and expected values for all rows or for those that exceed or alarm."""
        return self._run(data, threads, EXPLAIN_FLAGGED if flagged_only else EXPLAIN_ALL, live=True)

    def step_through(self, rows: Floats) -> Scores:
        """`step` on each row, as live samples go."""
        frame, results = self._frame, []
        for row in rows:
            self.step(row)
            results.append((frame.t2, frame.spe, frame.code, frame.exceeds, frame.alarm))
        return Scores.from_table(np.array(results).reshape(-1, 5))

    def _run(self, data: Any, threads: int | None, explain: int, *, live: bool) -> Diagnosis:
        rows, gaps = as_rows(self.model, data)
        if len(gaps):
            rows = np.insert(rows.astype(np.float64), gaps, np.nan, axis=0)
        state, then = (self.state, self._live) if live else (self._fresh, None)
        result = self._batch.run(rows, state, threads=threads, explain=explain, then=then)
        return result.without(gaps + np.arange(len(gaps))) if len(gaps) else result


def _rebuild(model: Model, state: State, watch_frozen: bool) -> Scorer:
    return Scorer(model, state, watch_frozen=watch_frozen)
