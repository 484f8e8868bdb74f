import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lagwatch.tools.commissioning.history_grid import Grid, Trend

SECOND = 1_000_000


def trend(seconds, values=None):
    times = np.round(np.asarray(seconds) * SECOND).astype(np.int64)
    return Trend(times, np.arange(len(times), dtype=float) if values is None else np.array(values, float))


def table(*trends, period=None, start=0):
    end = max(each.times.max(initial=0) for each in trends)
    grid, blocks = Grid(trends, start, period), []
    while block := grid.take(end + grid.period - 1):
        blocks.append(block)
    return tuple(np.concatenate(part) for part in zip(*blocks, strict=True))


@given(st.floats(0, 1), st.floats(0, 0.15), st.integers(0, 99))
def test_jitter_neither_repeats_nor_skips_a_value(phase, jitter, seed):
    seconds = 10 + phase + np.arange(300) + np.random.default_rng(seed).uniform(-jitter, jitter, 300)
    times, rows = table(trend(seconds))
    assert (np.diff(times) == SECOND).all()
    assert rows[:, 0].tolist() == list(range(300))


@given(st.lists(st.integers(0, 300), min_size=2, unique=True).map(sorted), st.integers(1, 20))
def test_no_row_looks_ahead(seconds, period):
    times, rows = table(trend(seconds, seconds), period=period * SECOND)
    known = ~np.isnan(rows[:, 0])
    latest = np.array(seconds)[np.searchsorted(seconds, times / SECOND, "right") - 1]
    assert known.any()
    assert (rows[known, 0] == latest[known]).all()


def test_a_value_logged_on_change_holds_and_a_bad_one_does_not():
    _, rows = table(trend(range(100)), trend([0, 50, 60], [5, np.nan, 7]))
    np.testing.assert_array_equal(rows[:, 1], [5] * 50 + [np.nan] * 10 + [7] * 40)


def test_a_cyclic_tag_that_stops_is_missing():
    _, rows = table(trend(range(100)), trend(range(40)))
    assert np.isnan(rows[41:, 1]).all()


def test_an_outage_of_years_is_one_empty_row():
    seconds = np.concatenate([np.arange(50), 10**9 + np.arange(50)])
    times, rows = table(trend(seconds), trend([0]))
    assert len(times) < 115
    assert np.isnan(rows).all(axis=1).sum() == 1
    assert rows[-1].tolist() == [99, 0]
