"""Arrays padded and aligned to whole strips of eight values."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lagwatch.shared_format.arrays import Floats
from lagwatch.shared_format.model import LANES

_CACHE_LINE = 64


def padded(length: int) -> int:
    return -(-length // LANES) * LANES


def aligned_zeros(*shape: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """A strip that straddles two cache lines costs two loads."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def pad(array: NDArray[Any], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    result = aligned_zeros(*array.shape[:-1], padded(array.shape[-1]), dtype=dtype)
    result[..., : array.shape[-1]] = array
    return result


def as_strips(matrix: Floats) -> Floats:
    columns = [matrix[:, at : at + LANES] for at in range(0, matrix.shape[1], LANES)]
    result = aligned_zeros(len(columns), len(matrix), LANES)
    for strip, part in zip(result, columns, strict=True):
        strip[:, : part.shape[1]] = part
    return result


def as_bands(triangle: Floats, size: int, lines: int) -> Floats:
    """A packed lower triangle with half its diagonal, as one stream: by band, by strip, by line."""
    firsts = range(0, size, lines)
    result, done = aligned_zeros(sum(first // LANES + 1 for first in firsts), lines, LANES), 0
    for first in firsts:
        band = np.zeros((lines, padded(first + 1)))
        for line in range(first, min(first + lines, size)):
            band[line - first, : line + 1] = triangle[line * (line + 1) // 2 :][: line + 1]
            band[line - first, line] /= 2
        strips = band.reshape(lines, -1, LANES).swapaxes(0, 1)
        result[done : done + len(strips)] = strips
        done += len(strips)
    return result
