"""Rows times a weight matrix, summed from the last cell to the first.

Weights lie in strips of eight columns, each strip contiguous from its first row to its last.
"""

from collections.abc import Callable

from lagwatch.runtime.kernel.frame import Doubles
from lagwatch.runtime.kernel.jit import inline, subroutine
from lagwatch.runtime.kernel.lanes import offset
from lagwatch.runtime.kernel.tiles import BLOCK, PAIR, SINGLE, Shape, tile_family
from lagwatch.shared_format.model import LANES

Projector = Callable[[Doubles, int, int, Doubles, int, int, int, int, Doubles], None]


def _projector(shape: Shape) -> Projector:
    tile, (height, most) = tile_family(shape), shape

    def project(
        source: Doubles,
        stride: int,
        rows: int,
        weights: Doubles,
        cells: int,
        low: int,
        high: int,
        strips: int,
        target: Doubles,
    ) -> None:
        """Source and target must have room for `rows` rounded up to whole tiles."""
        done, span = 0, strips * LANES
        while done < strips:
            # Narrow tiles wait on their own sums, so the last two panels share what is left evenly.
            left = strips - done
            width = (left + 1) // 2 if most < left < 2 * most else min(left, most)
            panel = offset(weights, done * cells * LANES)
            for row in range(0, rows, height):
                corner = offset(target, row * span + done * LANES)
                tile(width, offset(source, row * stride), stride, panel, cells, low, high, corner, span)
            done += width

    # numba names compiled code after the function.
    project.__qualname__ = f"project_{height}_by_{most}"
    return subroutine(project)


project_singly, project_pair, project_tiled = map(_projector, (SINGLE, PAIR, BLOCK))


@inline
def project_row(source: Doubles, weights: Doubles, cells: int, strips: int, target: Doubles) -> None:
    project_singly(source, 0, 1, weights, cells, 0, cells, strips, target)


@inline
def project_block(
    source: Doubles, stride: int, rows: int, weights: Doubles, cells: int, strips: int, target: Doubles
) -> None:
    project_tiled(source, stride, rows, weights, cells, 0, cells, strips, target)
