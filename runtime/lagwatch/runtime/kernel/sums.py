"""Sums of squares for a group of rows, one row to a lane.

The rows share the fetching of constants and the folding of their lanes, and never wait on a sum.
A group may reach past the block's last row. Those lanes mean nothing.
"""

from collections.abc import Callable

from lagwatch.runtime.kernel.frame import Doubles, Frame
from lagwatch.runtime.kernel.jit import inline
from lagwatch.runtime.kernel.lanes import Lanes, first_lane, splat, total, totals
from lagwatch.runtime.kernel.memory import load, load_within, store_within
from lagwatch.runtime.kernel.products import Table, result_of
from lagwatch.runtime.kernel.series import window_of
from lagwatch.runtime.kernel.window import standard_strip
from lagwatch.shared_format.model import LANES

GROUP = 4


def _summer(term: Callable[[Frame, Table, int, int, int], Lanes]) -> Callable[..., Lanes]:
    def sums(frame: Frame, table: Table, row: int, alone: bool, cell: int, end: int) -> Lanes:
        a = b = c = d = splat(0.0)
        while cell < end:
            a = a + term(frame, table, row, cell, end)
            if not alone:
                b = b + term(frame, table, row + 1, cell, end)
                c = c + term(frame, table, row + 2, cell, end)
                d = d + term(frame, table, row + 3, cell, end)
            cell += LANES
        return totals(a, b, c, d)

    sums.__qualname__ = f"sums_of_{term.__name__}"  # numba names compiled code after the function
    return inline(sums)


@inline
def _window_squares(frame: Frame, _table: Table, row: int, cell: int, _end: int) -> Lanes:
    values = standard_strip(frame, window_of(frame, row), cell)
    return values * values


@inline
def _result_squares(frame: Frame, table: Table, row: int, cell: int, end: int) -> Lanes:
    values = load_within(result_of(frame, table, row), cell, end)
    return values * values


@inline
def _weighted_squares(frame: Frame, table: Table, row: int, cell: int, end: int) -> Lanes:
    return _result_squares(frame, table, row, cell, end) * load(frame.inverse_eigenvalues, cell)


window_lengths, result_lengths, t2_sums = map(_summer, (_window_squares, _result_squares, _weighted_squares))


@inline
def store_group(column: Doubles, row: int, alone: bool, stop: int, sums: Lanes) -> None:
    if alone:  # it is read again at once, which would wait for a masked store
        column[row] = first_lane(sums)
    else:
        store_within(column, row, stop, sums)


@inline
def squared_length(vector: Doubles, length: int) -> float:
    sums, start = splat(0.0), 0
    while start < length:
        values = load_within(vector, start, length)
        sums = sums + values * values
        start += LANES
    result: float = total(sums)
    return result
