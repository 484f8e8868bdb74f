"""The predictive method's arithmetic against independent implementations and known answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats
from sklearn.linear_model import LinearRegression

from lagwatch.runtime import Scorer
from lagwatch.shared_format.window import lag_matrix
from lagwatch.trainer import fit
from lagwatch.trainer.predictive import spe
from lagwatch.trainer.predictive.averages import moving_average, outlier_bound, robust_limit
from lagwatch.trainer.predictive.predictor import Predictor
from tests.support.models import process_rows

TAGS = 4


@pytest.fixture(scope="module")
def windows():
    matrix = lag_matrix(process_rows(600, TAGS), 2)
    return matrix - matrix.mean(axis=0)


@given(st.integers(1, 400), st.floats(0.01, 1), st.floats(-10, 10))
def test_moving_average_is_the_recursive_filter(count, weight, start):
    values = np.random.default_rng(count).normal(size=(count, 2))
    wanted = signal.lfilter([weight], [1, weight - 1], values - start, axis=0) + start
    np.testing.assert_allclose(moving_average(values, weight, start), wanted, atol=1e-7)


@pytest.mark.parametrize("freedom", [5, 50])
def test_outlier_bound_is_the_matching_chi_square_quantile(freedom):
    squares = np.random.default_rng(0).chisquare(freedom, 200_000)
    assert outlier_bound(squares, 3) == pytest.approx(stats.chi2.isf(stats.norm.sf(3), freedom), rel=0.03)


def test_a_long_tail_moves_the_outlier_bound_but_values_that_stand_apart_do_not():
    random = np.random.default_rng(0)
    plain = random.chisquare(10, 20_000)
    bursty, faulty = plain * random.lognormal(size=len(plain)) ** 2, np.append(plain, np.full(2000, 1e4))
    assert (
        np.mean(bursty > outlier_bound(bursty, 7.5, long_tail=True))
        < np.mean(bursty > outlier_bound(bursty, 7.5)) / 2
    )
    assert outlier_bound(faulty, 7.5, long_tail=True) == outlier_bound(faulty, 7.5)


def test_limit_ignores_one_far_stretch_but_not_a_tail_all_over():
    values = np.random.default_rng(0).chisquare(10, 7000)
    confined, spread = values.copy(), values.copy()
    confined[100:240] = spread[::50] = 1000
    assert robust_limit(confined, 0.01) == pytest.approx(stats.chi2.isf(0.01, 10), rel=0.05)
    assert robust_limit(spread, 0.01) >= 1000


def test_errors_are_the_mahalanobis_length_of_least_squares_residuals(windows):
    now, past = windows[:, :TAGS], windows[:, TAGS:]
    residuals = now - LinearRegression().fit(past, now).predict(past)
    spread = np.cov(residuals.T)
    predictor = Predictor.of(np.cov(windows.T), TAGS)
    wanted = np.sum(residuals @ np.linalg.inv(spread) * residuals, axis=1)
    np.testing.assert_allclose(np.sum((windows @ predictor.error_weights()) ** 2, axis=1), wanted)
    assert predictor.log_determinant == pytest.approx(np.linalg.slogdet(spread)[1])


@pytest.mark.parametrize("tag", range(TAGS))
def test_bias_is_the_generalised_least_squares_offset(windows, tag):
    covariance = np.cov(windows.T)
    whiten = np.linalg.inv(np.linalg.cholesky(covariance))
    shift = (np.arange(len(covariance)) % TAGS == tag)[:, None]
    wanted = np.linalg.lstsq(whiten @ shift, whiten @ windows.T)[0][0]
    np.testing.assert_allclose(windows @ Predictor.of(covariance, TAGS).bias_weights()[:, tag], wanted)


@pytest.mark.parametrize("alpha", [0.002, 0.01, 0.1, 0.35])
def test_smoothed_limit_is_exceeded_as_often_as_asked(alpha):
    history, unseen = np.random.default_rng(0).chisquare(20, (2, 200_000))
    chart, instability = spe.chart_spe(history, history, alpha)
    assert np.mean(chart.smooth(unseen) > chart.limit) == pytest.approx(alpha, rel=0.25)
    assert instability == pytest.approx(1)


def test_one_tag_with_known_dynamics_gives_its_known_predictor():
    rows = signal.lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=(50_000, 1)), axis=0)
    model = fit(rows)
    weights = model.error_weights[:, 0] / model.scales
    np.testing.assert_allclose(weights * np.sign(weights[0]), [1, -0.8], atol=0.02)


def test_t2_is_that_of_classic_pca_when_all_tags_are_steady():
    rows = process_rows(3000, 8)
    ours, classic = (fit(rows, method=name, lags=1, components=5) for name in ("predictive", "classic"))
    np.testing.assert_allclose(Scorer(ours).score(rows).t2, Scorer(classic).score(rows).t2, rtol=0.02)
