"""Standardised windows."""

from lagwatch.runtime.kernel.frame import Doubles, Frame
from lagwatch.runtime.kernel.jit import inline
from lagwatch.runtime.kernel.lanes import Lanes
from lagwatch.runtime.kernel.memory import load, store
from lagwatch.runtime.kernel.series import window_of
from lagwatch.runtime.kernel.status import DEGRADED
from lagwatch.shared_format.model import LANES


@inline
def standard_strip(frame: Frame, window: Doubles, start: int) -> Lanes:
    return (load(window, start) - load(frame.shifts, start)) * load(frame.inverse_scales, start)


@inline
def standardise(frame: Frame, row: int) -> Doubles:
    """The row's window, with its estimates. The next call overwrites it."""
    window, z = window_of(frame, row), frame.z
    for start in range(0, frame.width, LANES):
        store(z, start, standard_strip(frame, window, start))
    if frame.codes[row] == DEGRADED:
        for gap in range(row * frame.gap_span, frame.row_gap_ends[row]):
            cell = frame.row_gaps[gap]
            z[cell] = (frame.row_estimates[gap] - frame.shifts[cell]) * frame.inverse_scales[cell]
    return z
