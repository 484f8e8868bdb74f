"""Each way to choose components, lags and limits, against a known answer or a second implementation."""

import re

import numpy as np
import pytest
from scipy import stats

from lagwatch.trainer import fit
from lagwatch.trainer.classic.limits import jackson_mudholkar, kernel_density, t2_f
from lagwatch.trainer.components import cell_errors
from lagwatch.trainer.limits import chi_square_limit
from lagwatch.trainer.pca import decompose
from lagwatch.trainer.reference import Reference
from tests.support.processes import autoregressive, factors, noise


def classic(values, **options):
    return fit(values, method="classic", **options)


@pytest.mark.parametrize("rule", ["elbow", "cv", 0.85])
@pytest.mark.parametrize("count", [2, 3, 5])
def test_component_rules_find_the_number_of_causes(rule, count):
    assert classic(factors(2000, 20, count), lags=0, components=rule).components == count


def test_cell_errors_equal_leaving_out_each_cell_in_turn():
    pca, rows = decompose(np.cov(factors(200, 6, 2).T)), factors(30, 6, 2, seed=1)
    naive = np.zeros(6)
    for count in range(6):
        for cell in range(6):
            others, loadings = np.arange(6) != cell, pca.vectors[:, :count]
            scores = np.linalg.lstsq(loadings[others], rows[:, others].T)[0]
            naive[count] += np.sum((rows[:, cell] - loadings[cell] @ scores) ** 2)
    np.testing.assert_allclose(cell_errors(pca, rows.T @ rows), naive, rtol=1e-8)


def test_a_rule_leaves_a_residual_for_spe():
    assert classic(noise(500, 3)).components == 2


@pytest.mark.parametrize("weights", [[0], [0.7], [0.3, 0.4], [0.2, 0, 0.5]])
def test_automatic_lags_find_the_order_of_the_process(weights):
    assert classic(autoregressive(3000, 5, weights)).lags == len(np.trim_zeros(weights, "b"))


def test_automatic_lags_find_a_delay_between_tags():
    values = noise(3000, 3)
    values[3:, 1] += 2 * values[:-3, 0]
    assert classic(values).lags == 3


@pytest.mark.parametrize(("weight", "lags"), [(0, 0), (0.5, 1), (0.8, 4), (-0.8, 4)])
def test_autocorrelation_counts_the_lags_before_the_decay_to_one_over_e(weight, lags):
    assert classic(autoregressive(20_000, 4, [weight]), lags="autocorrelation").lags == lags


@pytest.mark.parametrize("rule", ["auto", "autocorrelation"])
def test_automatic_lags_keep_the_columns_under_a_fifth_of_the_rows(rule):
    model = classic(autoregressive(330, 20, [0.3, 0.2, 0.2, 0.29]), lags=rule)
    assert model.lags > 0 and model.width <= 330 / 5


def test_the_sweep_finds_the_lag_at_which_a_fault_shows():
    values = noise(4000, 3)
    values[2:3500, 1] = values[:3498, 0] + 0.1 * values[2:3500, 1]  # the fault is that this link breaks
    model = classic(values, lags="sweep", faults=["3500..3999"], components=0.99)
    rates = [int(rate) for rate in re.findall(r"(\d+)%", model.assessment.choices["lags"])]
    assert max(rates[:2]) < 5 and rates[2] > 70
    assert rates[model.lags] >= max(rates) - 1
    assert model.provenance.rows == 3500


@pytest.mark.parametrize("rule", ["cv", "chi2", "f", "percentile", "kde"])
def test_every_limit_rule_gives_alpha_on_gaussian_data(rule):
    model = classic(factors(20_000, 10, 3), lags=0, components=3, limits=rule, alpha=0.02)
    scores = Reference(model).extend(factors(40_000, 10, 3, seed=1))
    assert scores.exceeds.mean() == pytest.approx(0.02, abs=0.004)
    assert np.mean(scores.t2 > model.limits.t2) == pytest.approx(0.01, abs=0.003)


def test_limits_from_a_sample_of_a_long_history_hold():
    model = classic(autoregressive(400_000, 5, [0.8]), lags=1)
    unseen = Reference(model).extend(autoregressive(100_000, 5, [0.8], seed=1))
    assert unseen.exceeds.mean() == pytest.approx(0.01, abs=0.0025)


def test_the_f_limit_holds_for_new_samples_of_a_small_training_set():
    samples = noise(40_000 * 16, 3).reshape(-1, 16, 3)
    training = samples[:, 1:] - samples[:, 1:].mean(axis=1, keepdims=True)
    new = samples[:, 0] - samples[:, 1:].mean(axis=1)
    t2 = np.vecdot(new, np.linalg.solve(training.mT @ training / 14, new[..., None])[..., 0])
    assert np.mean(t2 > t2_f(3, 15, 0.05)) == pytest.approx(0.05, abs=0.004)


@pytest.mark.parametrize("spectrum", [np.ones(8), 0.7 ** np.arange(12), np.r_[1, np.full(60, 0.03)]])
def test_jackson_mudholkar_is_near_the_simulated_quantile(spectrum):
    spe = noise(100_000, len(spectrum)) ** 2 @ spectrum
    assert jackson_mudholkar(spectrum, 0.05) == pytest.approx(np.quantile(spe, 0.95), rel=0.05)


def test_the_kernel_density_limit_agrees_with_scipy():
    values = noise(500, 4).var(axis=1)
    tail = stats.gaussian_kde(values).integrate_box_1d(kernel_density(values, 0.01), np.inf)
    assert tail == pytest.approx(0.01, rel=1e-8)


def test_the_matched_chi_square_is_exact_for_a_scaled_chi_square():
    law = stats.chi2(7, scale=3)
    assert chi_square_limit(law.mean(), law.var(), 0.01) == pytest.approx(law.isf(0.01))
