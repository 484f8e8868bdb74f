"""The plain numpy scorer that the runtime must equal, bit for bit.

It is the one deliberate second copy of the arithmetic: an explicit lag matrix where the runtime has a ring,
and whole-array steps where it has SIMD tiles. Every sum runs in the order that docs/model-format.md gives,
which rules out `@` and `sum`.
"""

import copy

import numpy as np

from lagwatch.shared_format import Model, Scores, State, Status
from lagwatch.shared_format.arrays import Flags, Floats, Integers
from lagwatch.shared_format.model import CANCELLATION_SHARE, LANES, MAX_MAGNITUDE
from lagwatch.shared_format.parts import mixing, pivot_at
from lagwatch.shared_format.window import lag_matrix, unpack_symmetric

_BLOCK_CELLS = 2**16  # keeps the running sums in the CPU's cache


def project(z: Floats, weights: Floats) -> Floats:
    """z @ weights, summed from the first cell to the last."""
    total = np.zeros((*z.shape[:-1], weights.shape[-1]))
    for cell in range(z.shape[-1]):
        total += z[..., cell, None] * weights[..., None, cell, :]
    return total


def mix(amounts: Floats, parts: Floats) -> Floats:
    """amounts @ parts, in the same order."""
    total = np.zeros(parts.shape)
    for result, part in zip(*np.nonzero(amounts), strict=True):
        total[result] += amounts[result, part] * parts[part]
    return total


def lane_sum(terms: Floats) -> Floats:
    """Each row's sum: term i goes to lane i mod 8, then the lanes are folded in halves."""
    lanes = np.zeros((len(terms), LANES))
    for start in range(0, terms.shape[1], LANES):
        group = terms[:, start : start + LANES]
        lanes[:, : group.shape[1]] += group
    while (half := lanes.shape[1] // 2) > 0:
        lanes = lanes[:, :half] + lanes[:, half:]
    return lanes[:, 0]


def invert(matrix: Floats) -> Floats:
    """Gauss-Jordan elimination. A positive definite matrix needs no pivoting."""
    work = matrix.copy()
    for pivot in range(len(work)):
        factors = work[:, pivot].copy()
        work[:, pivot] = 0.0
        work[pivot, pivot] = 1.0
        pivot_row = work[pivot] * (1.0 / factors[pivot])
        work -= np.outer(factors, pivot_row)
        work[pivot] = pivot_row
    return work


class Reference:
    def __init__(self, model: Model, state: State | None = None, *, watch_frozen: bool = False) -> None:
        self.model = model
        self.state = State.fresh(model) if state is None else copy.deepcopy(state)
        self.state.check_fits(model)
        self._watch_frozen = watch_frozen
        self._precision = unpack_symmetric(model.precision)
        self._centres = np.tile(model.means[: len(model.used)], model.lags + 1)
        self._shifts, self._inverse_scales = model.means - self._centres, 1.0 / model.scales
        weights = np.hstack([model.loadings, model.error_weights, model.drift_weights])
        self._weights = weights * self._inverse_scales[:, None]
        self._bias = project(-self._shifts[None], self._weights)

    def suppress(self) -> None:
        """One sample with the unit stopped."""
        self.state = State.fresh(self.model)

    def extend(self, rows: Floats) -> Scores:
        """Score rows that follow those given so far."""
        rows = np.asarray(rows, dtype=np.float64)[:, self.model.used]
        rows = np.where(np.abs(rows) <= MAX_MAGNITUDE, rows, np.nan)
        block = max(_BLOCK_CELLS // self._weights.shape[1], 1)
        table = np.empty((len(rows), 5))
        with np.errstate(all="ignore"):
            for start in range(0, len(rows), block):
                table[start : start + block] = self._score(rows[start : start + block])
        return Scores.from_table(table)

    def _score(self, rows: Floats) -> Floats:
        status, windows = self._windows(rows)
        scored = (status == Status.OK) | (status == Status.DEGRADED)
        t2, spe = np.full((2, len(rows)), np.nan)
        phases = (self.state.phase + np.arange(len(rows))) % self.model.cycle
        self.state.phase = (self.state.phase + len(rows)) % self.model.cycle
        t2[scored], spe[scored] = self._statistics(windows[scored], phases[scored])
        exceeds = scored & ~((t2 <= self.model.limits.t2) & (spe <= self.model.limits.spe))
        alarm = self._alarm(t2, spe, scored, exceeds, np.isnan(rows))
        return np.column_stack([t2, spe, status, exceeds, alarm])

    def _windows(self, rows: Floats) -> tuple[Floats, Floats]:
        """Each row's status and lag window."""
        lags, recent = self.model.lags, self.state.recent
        usable = np.isnan(rows).sum(axis=1) <= self.model.max_missing
        if self._watch_frozen:
            usable[usable] = ~self._frozen(rows[usable])
        past = np.vstack([np.full((lags + 1 - len(recent), rows.shape[1]), np.nan), recent, rows])
        windows = lag_matrix(past[1:], lags)
        place = np.arange(len(rows))
        unbroken = place - np.maximum.accumulate(np.where(usable, -1 - len(recent), place))
        self.state.recent = past[len(past) - min(unbroken[-1], lags + 1) :].copy()
        status = np.select(
            [~usable, unbroken <= lags, np.isnan(windows).any(axis=1)],
            [Status.INVALID, Status.WARMING, Status.DEGRADED],
            Status.OK,
        )
        return status, windows

    def _frozen(self, rows: Floats) -> Flags:
        state, limit = self.state, self.model.frozen_after
        series = np.vstack([state.last_row, rows])
        moved = np.count_nonzero(np.abs(np.diff(series, axis=0)) > 0, axis=1)
        frozen = np.empty(len(rows), bool)
        for place, has_moved in enumerate(moved):
            state.still_run = 1 if has_moved else min(state.still_run, limit) + 1
            frozen[place] = state.still_run > limit
        state.last_row = series[-1].copy()
        return frozen

    def _statistics(self, windows: Floats, phases: Integers) -> tuple[Floats, Floats]:
        model, missing = self.model, np.isnan(windows)
        centred = np.where(missing, 0.0, windows - self._centres)
        y = self._multiply(centred, phases)
        self._estimate_missing(missing, centred, y)
        z = (centred - self._shifts) * self._inverse_scales
        splits = np.cumsum([model.components, model.error_weights.shape[1]])
        scores, errors, biases = np.hsplit(y, splits)
        t2 = lane_sum(scores * scores * (1.0 / model.eigenvalues))
        if model.method == "classic":
            return t2, self._residual_spe(z, scores)
        return t2, self._smoothed_spe(lane_sum(errors * errors), biases)

    def _multiply(self, centred: Floats, phases: Integers) -> Floats:
        """Every product is made afresh here, where the runtime shares them between windows."""
        parts, cycle, y = self.model.parts, self.model.cycle, np.repeat(self._bias, len(centred), axis=0)
        pivots = np.array([pivot_at(phase, cycle, parts) for phase in range(cycle)])[phases]
        weights = np.array(np.vsplit(self._weights, parts))
        for pivot in np.unique(pivots).tolist():
            rows, (of_window, of_weights) = pivots == pivot, mixing(parts, pivot)
            operands = mix(of_window, np.array(np.hsplit(centred[rows], parts)))
            for product in project(operands, mix(of_weights, weights)):
                y[rows] += product
        return y

    def _estimate_missing(self, missing: Flags, centred: Floats, y: Floats) -> None:
        """Each missing cell gets its mean given the cells that are there, and `y` takes that in."""
        degraded, needed = np.flatnonzero(missing.any(axis=1)), np.flatnonzero(missing.any(axis=0))
        if not len(degraded):
            return
        coupling = self._precision[:, needed] * self._inverse_scales[:, None]
        pulls = np.zeros(centred.shape)
        products = project(np.vstack([-self._shifts, centred[degraded]]), coupling)
        pulls[np.ix_(degraded, needed)] = products[1:] + products[0]
        rows_by_pattern: dict[bytes, list[int]] = {}
        for row in degraded.tolist():
            rows_by_pattern.setdefault(missing[row].tobytes(), []).append(row)
        for rows in rows_by_pattern.values():
            cells = np.flatnonzero(missing[rows[0]])
            inverse = invert(self._precision[np.ix_(cells, cells)])
            estimates = -project(pulls[rows][:, cells], inverse) * self.model.scales[cells]
            for cell, estimate in zip(cells, estimates.T, strict=True):
                centred[rows, cell] = estimate
                y[rows] += np.outer(estimate, self._weights[cell])

    def _residual_spe(self, z: Floats, scores: Floats) -> Floats:
        length = lane_sum(z * z)
        spe = length - lane_sum(scores * scores)
        cancelled = ~(spe >= CANCELLATION_SHARE * length)
        if cancelled.any():
            residual = z[cancelled] - project(scores[cancelled], self.model.loadings.T)
            spe[cancelled] = lane_sum(residual * residual)
        return spe

    def _smoothed_spe(self, plain: Floats, biases: Floats) -> Floats:
        smoothing, state = self.model.smoothing, self.state
        assert smoothing is not None
        plain = np.fmin(plain, smoothing.spe_clip)
        biases = np.fmax(np.fmin(biases, smoothing.drift_clip), -smoothing.drift_clip)
        smoothed, drifts = np.empty_like(plain), np.empty_like(biases)
        for place, value in enumerate(plain.tolist()):
            state.smoothed_spe += smoothing.spe_weight * (value - state.smoothed_spe)
            state.drift += smoothing.drift_weight * (biases[place] - state.drift)
            smoothed[place], drifts[place] = state.smoothed_spe, state.drift
        spe: Floats = np.maximum(smoothed, smoothing.drift_gain * (drifts * drifts).max(axis=1))
        return spe

    def _alarm(self, t2: Floats, spe: Floats, scored: Flags, exceeds: Flags, lost: Flags) -> list[bool]:
        state, settings, limits = self.state, self.model.alarm, self.model.limits
        share = 1.0 - settings.deadband
        calm = (t2 <= share * limits.t2) & (spe <= share * limits.spe)
        alarm = []
        for place in range(len(t2)):
            if scored[place]:
                state.over_run = min(state.over_run + 1, settings.on_delay) if exceeds[place] else 0
                if state.over_run == settings.on_delay and not state.alarm:
                    state.alarm, state.excused = True, tuple(np.flatnonzero(lost[place]).tolist())
            if not (state.alarm and calm[place]):
                state.under_run = 0
            elif set(np.flatnonzero(lost[place]).tolist()) <= set(state.excused):
                state.under_run += 1
                if state.under_run >= settings.off_delay:
                    state.alarm, state.under_run, state.excused = False, 0, ()
            alarm.append(state.alarm)
        return alarm
