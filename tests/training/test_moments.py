import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lagwatch.shared_format import InputError
from lagwatch.shared_format.progress import no_progress
from lagwatch.shared_format.window import lag_matrix
from lagwatch.trainer import fit
from lagwatch.trainer.data import spread_sample
from lagwatch.trainer.folds import make_folds
from lagwatch.trainer.history import History, as_history
from lagwatch.trainer.lag_products import LagProducts
from lagwatch.trainer.survey import Scope, survey
from tests.support.models import process_rows
from tests.support.processes import noise, prepared, with_random_holes


def explicit_windows(values, lags):
    """The standardised lag matrix, and the row that each window ends at."""
    windows = lag_matrix((values - np.nanmean(values, 0)) / np.nanstd(values, 0, ddof=1), lags)
    whole = ~np.isnan(windows).any(axis=1)
    return windows[whole], np.flatnonzero(whole) + lags


def assert_moments(moments, windows):
    assert moments.count == len(windows)
    np.testing.assert_allclose(moments.mean, windows.mean(axis=0), atol=1e-11)
    np.testing.assert_allclose(moments.covariance, np.atleast_2d(np.cov(windows.T)), atol=1e-11)


@given(st.integers(300, 1500), st.integers(1, 6), st.integers(0, 7), st.sets(st.integers(0, 299), max_size=9))
def test_folds_equal_those_of_the_explicit_lag_matrix(rows, tags, lags, gaps):
    values = process_rows(rows, tags)
    values[list(gaps)] = np.nan
    windows, ends = explicit_windows(values, lags)
    folds = make_folds(prepared(values).data, lags)
    assert_moments(folds.total, windows)
    assert_moments(folds.total.head(tags), windows[:, :tags])
    for fold in folds.parts:
        assert_moments(fold.held_out, windows[np.isin(ends, fold.ends)])
        assert_moments(fold.training, windows[(ends < fold.ends[0] - lags) | (ends > fold.ends[-1] + lags)])


@pytest.mark.parametrize("gap_every", [80, 10**6])
def test_moments_carry_across_blocks_and_many_runs(gap_every):
    values = process_rows(200_000, 12)
    values[gap_every::gap_every] = np.nan
    assert_moments(make_folds(prepared(values).data, 2).total, explicit_windows(values, 2)[0])


@pytest.mark.parametrize(("tags", "lags", "rows"), [(60, 3, 1701), (40, 4, 2308), (21, 11, 6000)])
def test_lag_products_by_frequency_are_as_accurate_as_direct_ones(tags, lags, rows):
    values, products = process_rows(rows, tags), LagProducts(tags, lags)
    products.add(values)
    wanted = np.array([values[lags:].T @ values[lags - lag : rows - lag] for lag in range(lags + 1)])
    np.testing.assert_allclose(products.sums, wanted, rtol=0, atol=1e-14 * wanted.max())


def test_an_exact_relation_in_a_long_wide_history_adds_no_direction():
    values = process_rows(20_000, 40)
    values[:, 0] = values[:, 1] + values[:, 2]
    with pytest.raises(InputError, match="vary in only 195 independent directions"):
        fit(values, method="classic", lags=4, components=196)


def test_the_survey_equals_numpy_across_blocks():
    values = with_random_holes(process_rows(30_000, 90).round(0), 0.001)
    values[8000:16_000] = values[7999]
    values[20_000:26_000, 3] = np.nan
    everything = Scope.of(as_history(values), np.ones(len(values), bool), np.arange(90))
    found, steps = survey(everything, no_progress), np.diff(values, axis=0)
    profile, moved = found.profile, np.abs(steps) > 0
    np.testing.assert_array_equal(found.tally.rises, (steps > 0).sum(0))
    np.testing.assert_array_equal(found.tally.moves, moved[0] + (moved[1:] > moved[:-1]).sum(0))
    np.testing.assert_array_equal(found.repeated[1:], ~moved.any(axis=1))
    np.testing.assert_array_equal(found.holes, np.isnan(values).sum(axis=1))
    np.testing.assert_allclose(profile.mean, np.nanmean(values, 0), rtol=1e-12)
    np.testing.assert_allclose(profile.deviation, np.nanstd(values, 0, ddof=1), rtol=1e-12)
    np.testing.assert_array_equal([profile.low, profile.high], [np.nanmin(values, 0), np.nanmax(values, 0)])
    np.testing.assert_allclose(profile.step_deviation, np.nanmean(steps**2, 0) ** 0.5, rtol=1e-12)
    np.testing.assert_allclose(profile.still_share, (steps == 0).sum(0) / np.isfinite(steps).sum(0))


@pytest.mark.parametrize("method", ["classic", "predictive"])
def test_a_large_mean_and_extreme_units_change_nothing(method):
    values = process_rows(2000, 4)
    plain = fit(values, method=method, lags=2)
    moved = fit((values + np.array([1e9, 0, 0, -1e8])) * [1, 1e-20, 1e20, 1e-3], method=method, lags=2)
    np.testing.assert_allclose(moved.eigenvalues, plain.eigenvalues, rtol=1e-5)
    assert moved.limits.spe == pytest.approx(plain.limits.spe, rel=1e-4)


@given(st.integers(1, 20_000), st.integers(1, 5000))
def test_a_spread_sample_is_bounded_and_ascending(count, most):
    sample = spread_sample(np.arange(count) * 2, most)
    assert min(count, most) / 2 <= len(sample) <= most
    assert (np.diff(sample) > 0).all()


class Repeating:
    """Stands for a table on disk: long, and only ever made a slice at a time."""

    def __init__(self, rows, tags):
        self.rows, self.pattern = rows, noise(50_021, tags)

    def __len__(self):
        return self.rows

    def __getitem__(self, span):
        return self.pattern[np.arange(*span.indices(self.rows)) % len(self.pattern)]


@pytest.mark.parametrize("method", ["classic", "predictive"])
def test_training_holds_only_a_fraction_of_a_long_history(method):
    rows, tags = 1_000_000, 50
    history = History(tuple(map(str, range(tags))), ("",) * tags, Repeating(rows, tags))
    tracemalloc.start()
    model = fit(history, method=method, lags=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.provenance.rows == rows
    assert peak < rows * tags * 8 / 2
