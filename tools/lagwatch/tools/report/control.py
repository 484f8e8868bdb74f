"""The control charts, and the lanes under them that say what kind of row lies where."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lagwatch.shared_format import Status
from lagwatch.shared_format.arrays import Flags, Floats
from lagwatch.shared_format.clock import SECOND
from lagwatch.tools.backtest.run import Backtest
from lagwatch.tools.report.axes import Axis, log_axis, row_axis
from lagwatch.tools.report.chart import Chart, Rule, slot_edges, slot_shares, stripes
from lagwatch.tools.report.wording import counted, number

SLOTS = 1000
# A statistic further under its limit is drawn on the floor: how much further is of no interest.
_DEPTH = 300
# One wild reading must not flatten all the rest. A higher peak touches the top, where its value is written.
_HEIGHT = 1e4
# With fewer rows a slot, the band is thin enough to read as a line.
_ROWS_FOR_A_MEDIAN = 8


@dataclass(frozen=True)
class Stretch:
    """Rows of a kind, such as known faults."""

    label: str
    style: str
    rows: Flags
    noun: str = "row"


@dataclass(frozen=True)
class Lane:
    label: str
    style: str
    count: str
    some: str  # the path of the slots with any such row
    most: str  # and of those with at least half


@dataclass(frozen=True)
class ControlCharts:
    charts: list[Chart]
    lanes: list[Lane]
    rows_a_slot: int
    has_median: bool


def control_charts(test: Backtest, marked: Stretch) -> ControlCharts:
    scores, limits = test.scores, test.model.limits
    x = row_axis(test.history, range(len(scores)))
    has_median = len(scores) >= _ROWS_FOR_A_MEDIAN * SLOTS
    charts = [_chart("T²", x, scores.t2, limits.t2), _chart("SPE", x, scores.spe, limits.spe)]
    for chart, values in zip(charts, (scores.t2, scores.spe), strict=True):
        if has_median:
            _draw_median(chart, values)
        chart.shade("missing", slot_shares(test.scores.scored, SLOTS) == 0, SLOTS)
        chart.shade(marked.style, slot_shares(marked.rows, SLOTS) >= 0.5, SLOTS)
    stretches = [
        Stretch("No statistics", "missing", ~test.scores.scored),
        Stretch("Time jumps", "missing", _gaps(test), "gap"),
        Stretch("Tags estimated", "estimated", scores.codes == Status.DEGRADED),
        marked,
    ]
    shown = [Stretch("In alarm", "alarm", scores.alarm), *(kind for kind in stretches if kind.rows.any())]
    return ControlCharts(charts, [_lane(kind) for kind in shown], -(-len(scores) // SLOTS), has_median)


def _gaps(test: Backtest) -> Flags:
    """The rows that stand for several absent ticks. A slow logger's long steps follow rows with data."""
    history = test.history
    if history.times is None or history.period is None:
        return np.zeros(len(history), bool)
    long_step = np.append(np.diff(history.times) > 1.5 * history.period * SECOND, False)
    gaps: Flags = long_step & (test.scores.codes == Status.INVALID)
    return gaps


def _chart(title: str, x: Axis, values: Floats, limit: float) -> Chart:
    lowest, highest = np.fmin.reduce(values, initial=limit / 2), np.fmax.reduce(values, initial=limit * 1.5)
    low, high = max(lowest, limit / _DEPTH), min(highest, limit * _HEIGHT)
    margin = (high / low) ** 0.04
    chart = Chart(title, x, log_axis(low / margin, high * margin))
    chart.series("statistic", 0, values, SLOTS)
    chart.rules.append(Rule(limit, f"limit {number(limit, 4)}"))
    if highest > chart.y.high:
        chart.rules.append(Rule(chart.y.high, f"up to {number(highest, 2)}"))
    return chart


def _draw_median(chart: Chart, values: Floats) -> None:
    edges = slot_edges(len(values), SLOTS)
    slots = (values[start:stop] for start, stop in pairwise(edges))
    medians = [np.nan if np.isnan(slot).all() else np.nanmedian(slot) for slot in slots]
    chart.line("median", (edges[:-1] + edges[1:] - 1) / 2, medians)


def _lane(stretch: Stretch) -> Lane:
    shares = slot_shares(stretch.rows, SLOTS)
    count = counted(int(np.count_nonzero(stretch.rows)), stretch.noun)
    return Lane(stretch.label, stretch.style, count, stripes(shares > 0), stripes(shares >= 0.5))
