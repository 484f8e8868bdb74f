"""A model's constants, laid out as the kernel reads them."""

import math
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lagwatch.shared_format import Model, ModelError
from lagwatch.shared_format.arrays import Floats
from lagwatch.shared_format.model import LANES
from lagwatch.shared_format.window import unpack_symmetric

_CACHE_LINE = 64
_NEAREST_CACHE = 40 * 1024  # bytes; first-level caches hold 32 to 48 KiB

Fields = dict[str, int | float | NDArray[Any]]


def padded(length: int) -> int:
    return -(-length // LANES) * LANES


def aligned_zeros(*shape: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """A strip that straddles two cache lines costs two loads."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def _pad(array: NDArray[Any]) -> NDArray[Any]:
    result = aligned_zeros(*array.shape[:-1], padded(array.shape[-1]), dtype=array.dtype)
    result[..., : array.shape[-1]] = array
    return result


def _strips(*matrices: Floats) -> Floats:
    """The matrices side by side, each padded to whole strips."""
    columns = [matrix[:, at : at + LANES] for matrix in matrices for at in range(0, matrix.shape[1], LANES)]
    result = aligned_zeros(len(columns), len(matrices[0]), LANES)
    for strip, part in zip(result, columns, strict=True):
        strip[:, : part.shape[1]] = part
    return result


class PackedModel:
    """The constant fields of a Frame, by name. Any number of workspaces can share them."""

    def __init__(self, model: Model) -> None:
        self.model = model
        by_lag = (model.lags + 1, len(model.used))
        calm = 1.0 - model.alarm.deadband
        weights = _strips(model.loadings, model.error_weights, model.drift_weights)
        self.fields: Fields = {
            "columns": len(model.columns),
            "tags": len(model.used),
            "tag_span": padded(len(model.used)),
            "depth": model.lags + 1,
            "width": model.width,
            "z_span": padded(model.width) + LANES,  # the last lag spills over
            "score_span": padded(model.components),
            "error_span": padded(model.error_weights.shape[1]),
            "y_span": len(weights) * LANES,
            "looks_ahead": model.lags > 0 and weights.nbytes > _NEAREST_CACHE,
            "components": model.components,
            "used": _pad(np.array(model.used, np.int64)),
            "means": _pad(model.means.reshape(by_lag).astype(np.float64)),
            "inverse_scales": _pad(1.0 / model.scales.reshape(by_lag).astype(np.float64)),
            "weights": weights,
            "inverse_eigenvalues": _pad(1.0 / model.eigenvalues.astype(np.float64)),
            "precision": np.require(model.precision, np.float64, ["C", "A"]),
            "t2_limit": model.limits.t2,
            "spe_limit": model.limits.spe,
            "t2_calm": calm * model.limits.t2,
            "spe_calm": calm * model.limits.spe,
            "on_delay": model.alarm.on_delay,
            "off_delay": model.alarm.off_delay,
            "max_missing": model.max_missing,
        }
        if model.smoothing is None:
            self.fields["transposed_loadings"] = _strips(model.loadings.T)
        else:
            for name in ("spe_weight", "spe_clip", "drift_weight", "drift_clip", "drift_gain"):
                self.fields[name] = getattr(model.smoothing, name)

    @cached_property
    def diagnosis_fields(self) -> Fields:
        """Built on first use: most monitors seldom need them, and they are the largest.

        With R'R the inverse of tag j's block of the precision P, the contribution is |R (P z)_j|^2.
        R is upper triangular, so the first of those parts alone gives the correction to the present value.
        """
        model = self.model
        depth, tags = model.lags + 1, len(model.used)
        precision = unpack_symmetric(model.precision).reshape(depth, tags, depth, tags)
        try:
            lower = np.linalg.cholesky(np.linalg.inv(np.einsum("ajbj->jab", precision)))
        except np.linalg.LinAlgError as error:
            raise ModelError("precision is not positive definite") from error
        by_cell = precision.reshape(model.width, depth, tags)
        parts = [np.einsum("iaj,ja->ij", by_cell, lower[:, :, part]) for part in range(depth)]
        scales = model.scales[:tags].astype(np.float64)
        return {
            "blame_weights": _strips(*parts),
            "blame_units": _pad(lower[:, 0, 0] * scales),
            "scales": _pad(scales),
        }


# An entry keeps its model alive, so no other model can have that id meanwhile.
_PACKED: WeakValueDictionary[int, PackedModel] = WeakValueDictionary()


def pack(model: Model) -> PackedModel:
    """Scorers of one model share its weights, and so their place in the CPU's cache."""
    if (packed := _PACKED.get(id(model))) is None:
        packed = _PACKED[id(model)] = PackedModel(model)
    return packed
