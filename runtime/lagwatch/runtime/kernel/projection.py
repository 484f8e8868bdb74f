"""Rows times a weight matrix, summed from the first cell to the last, a panel of strips at a time."""

from lagwatch.runtime.kernel.frame import Doubles
from lagwatch.runtime.kernel.jit import inline, subroutine
from lagwatch.runtime.kernel.memory import doubles_at, is_null, offset
from lagwatch.runtime.kernel.plan import LIVE_BLENDS
from lagwatch.runtime.kernel.shapes import HALF, SHAPES
from lagwatch.runtime.kernel.tiles import Kind, tile_family
from lagwatch.runtime.kernel.views import Matrix, Rows, row_of, strips_of
from lagwatch.shared_format.model import LANES

EXACT, FUSED = range(2)  # the kinds of block tile
_ROWS, _STRIPS = SHAPES.block_rows, SHAPES.block_strips
_LIVE_WIDTHS = tuple(
    max(SHAPES.live_sums // len(blends), SHAPES.fewest_live_strips) for blends in LIVE_BLENDS
)


def _widths(most_strips: int, grain: int = LANES) -> range:
    return range(grain, most_strips * LANES + 1, grain)


_live_tile = tile_family(
    list(map(Kind, LIVE_BLENDS, map(_widths, _LIVE_WIDTHS), strict=True)), for_blocks=False
)
_half_tile = tile_family([Kind(blends, [HALF], cell_lanes=HALF) for blends in LIVE_BLENDS], for_blocks=False)
_block_tile = tile_family(
    [Kind([(0,)] * _ROWS, _widths(_STRIPS, SHAPES.block_grain), fused=fused) for fused in (False, True)],
    for_blocks=True,
)


@inline
def whole_matrix(values: Doubles, cells: int, columns: int) -> Matrix:
    return Matrix(values, columns, cells, cells, 0, doubles_at(0))


@inline
def _panel_width(left: int, most: int) -> int:
    """Narrow tiles wait on their own sums, so the last two panels share what is left evenly."""
    return (left + 1) // 2 if most < left < 2 * most else min(left, most)


@inline
def _panel(matrix: Matrix, first: int, width: int, upcoming: int) -> Matrix:
    """While a tile works on it, the strip `upcoming` is fetched. Past the last, that is the next matrix's."""
    values, columns, cells, strip_cells, following, bias = matrix
    start, strips = first * strip_cells, strips_of(matrix)
    ahead = upcoming * strip_cells if upcoming < strips else (upcoming - strips) * strip_cells + following
    columns = min(columns - first * LANES, width * LANES)
    bias = bias if is_null(bias) else offset(bias, first * LANES)
    return Matrix(offset(values, start * LANES), columns, cells, strip_cells, ahead - start, bias)


@subroutine
def project_blends(kind: int, source: Rows, matrix: Matrix, target: Rows, backwards: int) -> None:
    """Each row times its own blend of the matrix's parts; `kind` is a place in `LIVE_BLENDS`."""
    done, strips = 0, strips_of(matrix)
    while done < strips:
        width = _panel_width(strips - done, _LIVE_WIDTHS[kind])
        first = strips - done - width if backwards else done
        corner = Rows(offset(target.values, first * LANES), target.stride)
        _live_tile(kind, source, _panel(matrix, first, width, 0), corner, source.values)
        done += width


@inline
def project_half(kind: int, source: Rows, weights: Doubles, cells: int, target: Rows) -> None:
    """`project_blends` for half a strip, which is stored without its padding."""
    _half_tile(kind, source, whole_matrix(weights, cells, HALF), target, source.values)


@inline
def project_row(source: Doubles, matrix: Matrix, target: Doubles) -> None:
    project_blends(0, Rows(source, 0), matrix, Rows(target, 0), 0)


@subroutine
def project_block(kind: int, source: Rows, rows: int, matrix: Matrix, target: Rows, wanted: Rows) -> Rows:
    """Source and target must have room for `rows` rounded up to whole tiles.

    Wide tiles leave memory idle, so they fetch a row of `wanted` for each of the source. Returns the rest.
    """
    done, strips, fetched = 0, strips_of(matrix), wanted.values
    panels = max((strips + _STRIPS - 1) // _STRIPS, 1)
    pace = min(wanted.stride * _ROWS // panels, matrix.cells * LANES)  # a tile fetches a strip for each cell
    while done < strips:
        width, row, tiles = _panel_width(strips - done, _STRIPS), 0, 0
        while row < rows:
            panel = _panel(matrix, done, width, done + width + tiles % _STRIPS)
            corner = Rows(offset(target.values, row * target.stride + done * LANES), target.stride)
            _block_tile(kind, Rows(row_of(source, row), source.stride), panel, corner, fetched)
            fetched = offset(fetched, pace)
            row, tiles = row + _ROWS, tiles + 1
        done += width
    return Rows(fetched, wanted.stride)
