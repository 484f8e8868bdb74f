"""How large a tile can be on the CPU that numba compiles for."""

import platform
from typing import NamedTuple

from llvmlite.binding import get_host_cpu_name
from numba import config
from numba.core.codegen import get_host_cpu_features

_FEATURES = (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
ZEN_4 = "+avx512f" in _FEATURES and (config.CPU_NAME or get_host_cpu_name()) == "znver4"


class Shape(NamedTuple):
    rows: int
    strips: int


def _shapes_for_cpu() -> tuple[int, Shape]:
    """The most sums that leave registers for the operands: for one sample, and for a block of them."""
    if "+avx512f" in _FEATURES:  # 32 registers of 8
        return 10, Shape(8, 3)
    if "+avx" in _FEATURES:  # 16 registers of 4
        return 5, Shape(6, 1)
    if platform.machine() in ("aarch64", "arm64"):  # 32 registers of 2
        return 4, Shape(4, 1)
    return 3, Shape(2, 1)  # 16 registers of 2


LIVE_SUMS, BLOCK = _shapes_for_cpu()
