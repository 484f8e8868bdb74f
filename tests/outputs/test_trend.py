import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lagwatch.runtime.outputs.page.trend import POINTS, Ring, chart_data
from tests.outputs.rig import result

START = 1_700_000_000


def rows(results, capacity=100_000):
    ring = Ring(capacity)
    for each in results:
        ring.add(each)
    return ring.rows()


def at(second, status="ok", **fields):
    return result(status=status, time=round((START + second) * 1e6), **fields)


@given(st.integers(1, 20), st.integers(0, 70))
def test_the_ring_keeps_the_newest_in_order(capacity, count):
    kept = rows((at(second, t2=second) for second in range(count)), capacity)
    assert kept["t2"].tolist() == list(range(count))[-capacity:]


def test_thinning_keeps_one_peak_and_one_bad_sample_among_thousands():
    results = [at(second) for second in range(20_000)]
    results[7001], results[9002] = at(7001, spe=1e60), at(9002, "invalid")
    chart = chart_data(rows(results), 1.0, 20_000, START + 20_000)
    assert len(chart["time"]) <= POINTS + 2
    assert max(chart["spe"]) == 1e60
    (band,) = chart["bands"]
    assert band["kind"] == "invalid"
    assert band["start"] <= START + 9002 < band["end"]
    assert (chart["statuses"]["ok"], chart["statuses"]["invalid"]) == (19_999, 1)


def test_no_line_or_band_spans_the_time_that_the_gateway_was_down():
    chart = chart_data(rows(at(second, alarm=True) for second in (0, 1, 2, 30, 31)), 1.0, 60, START + 40)
    assert [math.isnan(value) for value in chart["t2"]] == [False, False, False, True, False, False]
    assert [(band["start"] - START, band["end"] - START) for band in chart["bands"]] == [(0, 3), (30, 32)]


@given(st.lists(st.tuples(st.integers(0, 300), st.sampled_from(["ok", "invalid"])), max_size=40))
def test_times_rise_however_the_clock_is_set(samples):
    chart = chart_data(rows(at(*sample) for sample in samples), 1.0, 600, START + 300)
    assert (np.diff(chart["time"]) > 0).all()
    assert len(chart["t2"]) == len(chart["time"])
    assert chart["time"][-1:] == [START + second for second, _ in samples[-1:]]
