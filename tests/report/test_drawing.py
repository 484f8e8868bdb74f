import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lagwatch.tools.report.axes import count_axis, linear_axis, log_axis, row_axis
from lagwatch.tools.report.chart import CANVAS, Chart
from lagwatch.trainer.history import History, parse_instant


def pieces(path):
    """Each unbroken piece as rows of x, y."""
    return [np.array(re.findall(r"(\d+) (\d+)", piece), int) for piece in path.split("M")[1:]]


def series(values, slots):
    chart = Chart("", count_axis(-0.5, len(values) - 0.5, ""), linear_axis(0, 1))
    chart.series("", 0, values, slots)
    return pieces(chart.marks[0].path)


@given(rows=st.integers(2, 50_000), where=st.floats(0, 1), peak=st.sampled_from([0.0, 1.0]))
def test_thinning_keeps_a_lone_peak_in_its_place(rows, where, peak):
    values, row = np.full(rows, 0.5), round(where * (rows - 1))
    values[max(row - 1, 0) : row + 2] = np.nan
    values[row] = peak
    points = np.vstack(series(values, 200))
    at_peak = points[points[:, 1] == (1 - peak) * CANVAS, 0]
    assert len(points) <= 400
    assert len(at_peak) and np.abs(at_peak / CANVAS - (row + 0.5) / rows).max() <= 1 / 200


@pytest.mark.parametrize("rows", [100, 100_000])
def test_no_line_crosses_missing_data(rows):
    values = np.full(rows, 0.5)
    values[rows * 4 // 10 : rows * 6 // 10] = np.nan
    before, after = series(values, 200)
    assert before[:, 0].max() < 0.4 * CANVAS and after[:, 0].min() > 0.6 * CANVAS


@given(level=st.floats(-1e25, 1e25), spread=st.floats(1e-9, 1e3))
def test_labels_tell_the_truth_at_any_level(level, spread):
    width = spread * max(abs(level), 1e-6)
    ticks = linear_axis(level, level + width).ticks
    assert 2 <= len(ticks) <= 7
    for tick in ticks:
        assert float(tick.label.replace(",", "")) == pytest.approx(tick.value, rel=0, abs=width / 1000)


@given(low=st.floats(1e-12, 1e6), ratio=st.floats(3, 1e70))
def test_a_log_axis_always_has_a_few_labels(low, ratio):
    assert 1 <= len(log_axis(low, low * ratio).ticks) <= 9


def timed(times, period):
    return History(("a",), ("",), np.zeros((len(times), 1)), times, period)


@given(period=st.sampled_from([0.01, 1, 7, 180, 3600, 86_400]), rows=st.integers(1, 20_000))
def test_time_labels_name_the_row_that_they_stand_at(period, rows):
    times = parse_instant("2024-12-31T23:58:13") + np.arange(rows) * round(period * 1e6)
    ticks = row_axis(timed(times, period), range(rows)).ticks
    assert 1 <= len(ticks) <= 10
    for tick in ticks:
        written = str(np.datetime64(int(times[tick.value]), "us"))
        assert tick.label in written and tick.below in written


def test_files_years_apart_share_the_axis():
    hour = np.arange(3600) * 1_000_000
    times = np.concatenate([parse_instant("2021-05-01") + hour, parse_instant("2025-03-01") + hour])
    ticks = row_axis(timed(times, 1), range(len(times))).ticks
    assert {tick.below: tick.value for tick in ticks if tick.below} == {"2021-05-01": 0, "2025-03-01": 3600}
