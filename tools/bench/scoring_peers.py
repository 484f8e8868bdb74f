"""The peers in the scoring race, each written for speed.

They all take SPE as |z|^2 - |t|^2, which halves the textbook's work, and they skip lagwatch's guard against
its cancellation. Batch peers work in cache-sized blocks and leave out missing values and the alarm.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view
from onnx import TensorProto, helper, numpy_helper
from sklearn import config_context
from sklearn.decomposition import PCA

from lagwatch.shared_format import Model
from lagwatch.shared_format.arrays import Floats

type Statistics = Callable[[Floats], tuple[Any, Any]]


def oldest_first(model: Model, array: Floats) -> Floats:
    """Reorders window cells so that a window is a plain slice of the history."""
    return np.ascontiguousarray(array.reshape(model.lags + 1, len(model.used), -1)[::-1]).reshape(array.shape)


def windows_of(rows: Floats, lags: int) -> Floats:
    """A view: no copy."""
    return sliding_window_view(rows.ravel(), rows.shape[1] * (lags + 1))[:: rows.shape[1]]


class Stepper:
    """The ring and the alarm around any function from a window to T2 and SPE."""

    def __init__(self, model: Model, statistics: Statistics, dtype: type = np.float64) -> None:
        self.depth, self.limits, self.on_delay = model.lags + 1, model.limits, model.alarm.on_delay
        ring: Floats = np.zeros((2 * self.depth, len(model.used)), dtype)
        self.slots = [ring[head :: self.depth] for head in range(self.depth)]
        self.windows = [ring[head + 1 : head + 1 + self.depth].ravel() for head in range(self.depth)]
        self.statistics, self.head, self.run = statistics, 0, 0

    def step(self, row: Floats) -> None:
        head = self.head = (self.head + 1) % self.depth
        self.slots[head][...] = row
        self.t2, self.spe = t2, spe = self.statistics(self.windows[head])
        self.valid = math.isfinite(spe)
        self.run = self.run + 1 if t2 > self.limits.t2 or spe > self.limits.spe else 0
        self.alarm = self.run >= self.on_delay


def in_blocks(model: Model, statistics: Statistics, block: int) -> Statistics:
    def score(rows: Floats) -> tuple[Floats, Floats]:
        windows = windows_of(rows, model.lags)
        t2, spe = np.empty((2, len(windows)))
        for start in range(0, len(windows), block):
            t2[start : start + block], spe[start : start + block] = statistics(windows[start : start + block])
        return t2, spe

    return score


def _constants(model: Model) -> tuple[Floats, Floats, Floats, Floats]:
    by_cell = (model.means, 1 / model.scales, model.loadings)
    means, inverse_scales, loadings = (oldest_first(model, array) for array in by_cell)
    return means, inverse_scales, loadings, 1 / model.eigenvalues


def numpy_row(model: Model) -> Statistics:
    means, inverse_scales, loadings, inverse_eigenvalues = _constants(model)
    project = np.ascontiguousarray(loadings.T).dot

    def statistics(window: Floats) -> tuple[float, float]:
        z = (window - means) * inverse_scales
        scores = project(z)
        return (scores * inverse_eigenvalues).dot(scores), z.dot(z) - scores.dot(scores)

    return statistics


def numpy_block(model: Model, *, textbook: bool = False) -> Statistics:
    means, inverse_scales, loadings, inverse_eigenvalues = _constants(model)
    sums = np.column_stack([inverse_eigenvalues, np.ones(model.components)])

    def statistics(windows: Floats) -> tuple[Floats, Floats]:
        z = windows - means
        z *= inverse_scales
        scores = z @ loadings
        if textbook:
            z -= scores @ loadings.T
        t2, explained = (np.square(scores, out=scores) @ sums).T
        length = np.einsum("ij,ij->i", z, z)
        return t2, length if textbook else length - explained

    return statistics


def sklearn_block(model: Model) -> Statistics:
    means, inverse_scales, loadings, inverse_eigenvalues = _constants(model)
    pca = PCA(model.components)
    pca.components_, pca.explained_variance_ = np.ascontiguousarray(loadings.T), model.eigenvalues
    pca.mean_, pca.n_features_in_ = np.zeros(model.width), model.width

    def statistics(windows: Floats) -> tuple[Floats, Floats]:
        z = (np.atleast_2d(windows) - means) * inverse_scales
        with config_context(assume_finite=True, skip_parameter_validation=True):
            squares = pca.transform(z) ** 2
        spe = np.einsum("ij,ij->i", z, z) - squares.sum(axis=1)
        return (squares @ inverse_eigenvalues).squeeze(), spe.squeeze()

    return statistics


def onnx_graph(model: Model, dtype: type, *, single: bool) -> Statistics:
    names = ("means", "inverse_scales", "loadings", "inverse_eigenvalues")
    constants = [
        numpy_helper.from_array(array.astype(dtype), name)
        for name, array in zip(names, _constants(model), strict=True)
    ]
    constants.append(numpy_helper.from_array(np.array([-1]), "last"))
    nodes = [
        helper.make_node("Sub", ["window", "means"], ["centred"]),
        helper.make_node("Mul", ["centred", "inverse_scales"], ["z"]),
        helper.make_node("MatMul", ["z", "loadings"], ["scores"]),
        helper.make_node("Mul", ["scores", "scores"], ["squares"]),
        helper.make_node("MatMul", ["squares", "inverse_eigenvalues"], ["t2"]),
        helper.make_node("ReduceSumSquare", ["z", "last"], ["length"], keepdims=0),
        helper.make_node("ReduceSum", ["squares", "last"], ["explained"], keepdims=0),
        helper.make_node("Sub", ["length", "explained"], ["spe"]),
    ]
    kind = TensorProto.DOUBLE if dtype is np.float64 else TensorProto.FLOAT
    window = helper.make_tensor_value_info("window", kind, [model.width] if single else [None, model.width])
    outputs = [helper.make_tensor_value_info(name, kind, None) for name in ("t2", "spe")]
    graph = helper.make_graph(nodes, "monitor", [window], outputs, constants)
    definition = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(definition.SerializeToString(), options, ["CPUExecutionProvider"])
    return lambda windows: session.run(["t2", "spe"], {"window": windows})
