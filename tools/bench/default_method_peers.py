"""numpy doing the default method's work: smoothing, drift, lost tags and contributions, written for speed."""

import numpy as np
from scipy.signal import lfilter

from bench.scoring_peers import Statistics, oldest_first
from lagwatch.shared_format import Model
from lagwatch.shared_format.arrays import Floats
from lagwatch.shared_format.window import unpack_symmetric


class NumpyPredictive:
    """`row` and `block` go on from the last call. The estimator is kept while the same cells are lost."""

    def __init__(self, model: Model) -> None:
        assert model.smoothing is not None
        self.smoothing, self.tags, depth = model.smoothing, len(model.used), model.lags + 1
        self.means, self.inverse_scales = (
            oldest_first(model, model.means),
            oldest_first(model, 1 / model.scales),
        )
        whitened = model.loadings / np.sqrt(model.eigenvalues)
        self.weights = oldest_first(model, np.hstack([whitened, model.error_weights, model.drift_weights]))
        self.project = np.ascontiguousarray(self.weights.T).dot
        self.scores, self.errors = slice(model.components), slice(model.components, -self.tags)
        self.precision = oldest_first(model, oldest_first(model, unpack_symmetric(model.precision)).T)
        by_tag = self.precision.reshape(depth, self.tags, depth, self.tags)
        roots = np.linalg.cholesky(np.linalg.inv(np.einsum("ajbj->jab", by_tag)))
        self.blame = np.einsum("iaj,jab->ibj", by_tag.reshape(-1, depth, self.tags), roots).reshape(
            model.width, -1
        )
        self.pattern = b""
        self.restart()

    def restart(self) -> None:
        self.level, self.drift = self.smoothing.spe_start, np.zeros(self.tags)

    def _estimate(self, z: Floats) -> None:
        """The rows of a block all lack the same cells: the peer's best case."""
        lost = np.isnan(z if z.ndim == 1 else z[0])
        if (pattern := lost.tobytes()) != self.pattern:
            self.pattern, self.lost = pattern, np.flatnonzero(lost)
            self.estimator = -np.linalg.solve(self.precision[lost][:, lost], self.precision[lost]).T
        z.T[self.lost] = 0
        z.T[self.lost] = z.dot(self.estimator).T

    def row(self, window: Floats) -> tuple[float, float]:
        smoothing = self.smoothing
        self.z = z = (window - self.means) * self.inverse_scales
        if (length := z.dot(z)) != length:
            self._estimate(z)
        y = self.project(z)
        scores, errors = y[self.scores], y[self.errors]
        self.level += smoothing.spe_weight * (min(errors.dot(errors), smoothing.spe_clip) - self.level)
        bias = np.maximum(np.minimum(y[-self.tags :], smoothing.drift_clip), -smoothing.drift_clip)
        self.drift += smoothing.drift_weight * (bias - self.drift)
        squares = self.drift * self.drift
        return scores.dot(scores), max(self.level, smoothing.drift_gain * squares[squares.argmax()])

    def contributions(self) -> Floats:
        parts = self.z.dot(self.blame).reshape(-1, self.tags)
        result: Floats = (parts * parts).sum(axis=0) + self.drift * self.drift
        return result

    def block(self, *, explain: bool) -> Statistics:
        def statistics(windows: Floats) -> tuple[Floats, Floats]:
            smoothing, z = self.smoothing, windows - self.means
            z *= self.inverse_scales
            if np.isnan(z[0]).any():
                self._estimate(z)
            y = z @ self.weights
            plain = np.minimum(_row_squares(y[:, self.errors]), smoothing.spe_clip)
            levels = _average(plain, smoothing.spe_weight, np.array(self.level))
            biases = y[:, -self.tags :].clip(-smoothing.drift_clip, smoothing.drift_clip)
            drifts = _average(biases, smoothing.drift_weight, self.drift)
            self.level, self.drift, squares = levels[-1], drifts[-1], drifts * drifts
            if explain:
                parts = (z @ self.blame).reshape(len(z), -1, self.tags)
                self.explained = np.einsum("ilj,ilj->ij", parts, parts) + squares
            return _row_squares(y[:, self.scores]), np.maximum(
                levels, smoothing.drift_gain * squares.max(axis=1)
            )

        return statistics


def _row_squares(table: Floats) -> Floats:
    squares: Floats = np.einsum("ij,ij->i", table, table)
    return squares


def _average(series: Floats, weight: float, before: Floats) -> Floats:
    averaged: Floats = lfilter([weight], [1, weight - 1], series, axis=0, zi=(1 - weight) * before[None])[0]
    return averaged
