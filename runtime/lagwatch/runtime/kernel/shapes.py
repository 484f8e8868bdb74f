"""The tiles that suit the CPU that numba compiles for."""

import platform
from typing import NamedTuple

from llvmlite.binding import get_host_cpu_name
from numba import config
from numba.core.codegen import get_host_cpu_features

from lagwatch.shared_format.model import LANES

HALF = LANES // 2


class Shapes(NamedTuple):
    """The most sums that leave registers for the operands: for one sample, and for a block of them."""

    live_sums: int
    block_rows: int
    block_strips: int
    block_grain: int = HALF  # in columns. Half a strip saves nothing where a whole one takes one operation
    fewest_live_strips: int = 1
    fewest_prefetching_strips: int = 2  # a narrower tile has no loads to spare
    absorbing_share: float = 0  # of the rows: their multiplications do their own broadcasts, at a load each
    short_of_adders: bool = False


def _shapes_for_cpu() -> Shapes:
    features = (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
    if "+avx512f" in features:  # 32 registers of 8
        if (config.CPU_NAME or get_host_cpu_name()) == "znver4":
            # It works on half a register at a time. A live sample runs at the speed of its second cache,
            # from which each tile fetches the operands again.
            return Shapes(
                10,
                8,
                3,
                fewest_live_strips=2,
                fewest_prefetching_strips=1,
                absorbing_share=1,
                short_of_adders=True,
            )
        return Shapes(10, 8, 3, block_grain=LANES, absorbing_share=0.5)
    if "+avx" in features:  # 16 registers of 4
        return Shapes(5, 6, 1)
    if platform.machine() in ("aarch64", "arm64"):  # 32 registers of 2
        return Shapes(4, 4, 1)
    return Shapes(3, 2, 1)  # 16 registers of 2


SHAPES = _shapes_for_cpu()
