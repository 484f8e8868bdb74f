"""A model's constants, laid out as the kernel reads them."""

from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from lagwatch.runtime.kernel.gradient import BAND
from lagwatch.runtime.kernel.plan import LIVE_BLENDS, plan
from lagwatch.runtime.kernel.shapes import HALF
from lagwatch.runtime.strips import aligned_zeros, as_bands, as_strips, pad, padded
from lagwatch.shared_format import Model, ModelError
from lagwatch.shared_format.arrays import Floats
from lagwatch.shared_format.model import LANES
from lagwatch.shared_format.window import unpack_symmetric

type Fields = dict[str, int | float | NDArray[Any]]

_ROUNDING = 1e-10  # of a correlation


def _plan_fields(model: Model) -> Fields:
    planned, cells = plan(model.parts), model.width // model.parts
    products, blends, turns = planned.products, planned.blends(), range(model.parts)
    return {
        "parts": model.parts,
        "part_cells": cells,
        "part_span": padded(cells),
        "cycle": model.cycle,
        "strands": model.cycle // model.parts,
        "product_count": len(products),
        "first_products": np.searchsorted([product.turn for product in products], range(model.parts + 1)),
        "live_kinds": np.array([LIVE_BLENDS.index(planned.new_blends(turn)) for turn in turns]),
        "uses": np.array(planned.uses),
        "ones": np.ones(np.shape(planned.uses)),
        "blend_places": np.array(
            [blends.index(product.blend) * cells for product in [*products, products[0]]]
        ),
        "sole_parts": np.array([min(signs) if len(signs) == 1 else -1 for *_, signs in products]),
    }


class PackedModel:
    """The constant fields of a Frame, by name. Any number of workspaces can share them."""

    def __init__(self, model: Model) -> None:
        self.model, tags = model, len(model.used)
        calm = 1.0 - model.alarm.deadband
        self._shifts = model.means - np.tile(model.means[:tags], model.lags + 1)
        weights = np.hstack([model.loadings, model.error_weights, model.drift_weights])
        self._weights, bias = self._table(weights)
        self._blends = plan(model.parts).blends()
        in_strips = padded(weights.shape[1] - HALF)
        half_strip = self._weights[in_strips // LANES :, :, :HALF]
        self.fields: Fields = _plan_fields(model) | {
            "columns": len(model.columns),
            "tags": tags,
            "tag_span": padded(tags),
            "depth": model.lags + 1,
            "width": model.width,
            "errors": model.error_weights.shape[1],
            "y_columns": weights.shape[1],
            "y_span": len(bias),
            "gap_span": padded(model.max_missing * (model.lags + 1)),
            "components": model.components,
            "used": pad(np.array(model.used), np.int64),
            "minus_centres": pad(0.0 - model.means[:tags]),
            "shifts": pad(self._shifts),
            "scales": pad(model.scales),
            "inverse_scales": pad(1.0 / model.scales.astype(np.float64)),
            "weights": self._weights,
            "strip_cells": model.width,
            "strip_columns": in_strips,
            "half_strip": pad(np.append(half_strip, np.zeros(HALF))),  # a load reads a whole strip
            "bias": bias,
            "inverse_eigenvalues": pad(1.0 / model.eigenvalues.astype(np.float64)),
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
            self.fields["transposed_loadings"] = as_strips(model.loadings.T)
        else:
            for name in ("spe_weight", "spe_clip", "drift_weight", "drift_clip", "drift_gain"):
                self.fields[name] = getattr(model.smoothing, name)

    def _table(self, matrix: Floats) -> tuple[Floats, Floats]:
        """Weights for centred cells, and the bias that makes up for their shifts."""
        strips = as_strips(matrix)
        strips *= (1.0 / self.model.scales)[:, None]
        bias = aligned_zeros(len(strips), LANES)
        for cell in np.flatnonzero(self._shifts):
            bias -= self._shifts[cell] * strips[:, cell]
        return strips, bias.ravel()

    def _with_blends(self, strips: Floats) -> Floats:
        """A block uses each blend often enough to store it. A live sample would wait for the memory."""
        if self.model.parts == 1:
            return strips
        parts = strips.reshape(len(strips), self.model.parts, -1, LANES)
        result = aligned_zeros(len(strips), len(self._blends), *parts.shape[2:])
        for place, blend in enumerate(self._blends):
            for part in blend:
                result[:, place] += parts[:, part]
        return result

    @cached_property
    def block_fields(self) -> Fields:
        cells = len(self._blends) * self.model.width // self.model.parts
        return {"weights": self._with_blends(self._weights), "strip_cells": cells}

    @cached_property
    def diagnosis_fields(self) -> Fields:
        """With R'R the inverse of tag j's block of the precision P, its contribution is |R (P z)_j|^2.

        R is upper triangular, so the first of those terms alone gives the correction to the present value.
        """
        cells = np.arange(self.model.width).reshape(self.model.lags + 1, -1).T[:, :, None]
        high, low = np.maximum(cells, cells.mT), np.minimum(cells, cells.mT)
        try:
            lower = np.linalg.cholesky(np.linalg.inv(self.model.precision[high * (high + 1) // 2 + low]))
        except np.linalg.LinAlgError as error:
            raise ModelError("precision is not positive definite") from error
        triangles = lower.T[np.triu_indices(self.model.lags + 1)]
        return {"blame_roots": as_strips(triangles[::-1])}

    @cached_property
    def live_diagnosis_fields(self) -> Fields:
        return {"precision_bands": as_bands(self.model.precision, self.model.width, BAND)}

    @cached_property
    def block_diagnosis_fields(self) -> Fields:
        """By far the largest, and a gateway never needs them."""
        precision = unpack_symmetric(self.model.precision)
        implied = _implied_weights(self.model, precision)
        weights, bias = self._table(precision[:, len(implied) :])
        return {
            "implied_cells": len(implied),
            "implied_weights": as_strips(implied),
            "blame_weights": self._with_blends(weights),
            "blame_bias": bias,
            "blame_span": padded(len(precision)),
        }


def _implied_weights(model: Model, precision: Floats) -> Floats:
    """The triangle that turns the error weights into the precision's first columns, in whole strips.

    The trainer's error weights are the first columns of the precision's Cholesky factor. The format does not
    demand that, so the triangle of any other model is empty.
    """
    cells = model.error_weights.shape[1] // LANES * LANES
    factor, sizes = model.error_weights[:, :cells], np.sqrt(np.abs(precision.diagonal()))
    triangle = np.triu(factor[:cells].T)
    misfit = np.abs(factor @ triangle - precision[:, :cells])
    return triangle if (misfit <= _ROUNDING * np.outer(sizes, sizes[:cells])).all() else triangle[:0, :0]


# An entry keeps its model alive, so no other model can have that id meanwhile.
_PACKED: WeakValueDictionary[int, PackedModel] = WeakValueDictionary()


def pack(model: Model) -> PackedModel:
    """Scorers of one model share its weights, and so their place in the CPU's cache."""
    if (packed := _PACKED.get(id(model))) is None:
        packed = _PACKED[id(model)] = PackedModel(model)
    return packed
