import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

from lagwatch.shared_format.window import lag_matrix
from lagwatch.trainer import cell_names, component_scores, explained_variance, fit, loading_correlations
from lagwatch.trainer.reference import Reference
from tests.support.models import process_rows


@pytest.fixture(scope="module")
def tep(shared):
    return lambda name: pd.read_csv(shared / "data" / "tep" / f"{name}.csv", index_col=0).to_numpy(float)


def assert_agrees_with_sklearn(training, unseen, lags, components, scaling):
    model = fit(training, method="classic", lags=lags, components=components, scaling=scaling)
    windows = lag_matrix(training, lags)
    mean, scale = windows.mean(axis=0), windows.std(axis=0, ddof=1) if scaling == "standard" else 1
    pca = PCA(components, svd_solver="full").fit((windows - mean) / scale)
    z = (lag_matrix(unseen, lags) - mean) / scale
    scores, ours = pca.transform(z), Reference(model).extend(unseen)
    np.testing.assert_allclose(model.eigenvalues, pca.explained_variance_, rtol=1e-8)
    np.testing.assert_allclose(model.loadings, pca.components_.T, atol=1e-8)
    np.testing.assert_allclose(ours.t2[lags:], (scores**2 / pca.explained_variance_).sum(axis=1), rtol=1e-8)
    np.testing.assert_allclose(ours.spe[lags:], ((z - pca.inverse_transform(scores)) ** 2).sum(1), rtol=1e-8)
    np.testing.assert_allclose(component_scores(model, unseen)[lags:], scores, atol=1e-7)
    shares = explained_variance(model)[: model.components]
    np.testing.assert_allclose(shares, pca.explained_variance_ratio_, rtol=1e-8)


@pytest.mark.parametrize(
    ("lags", "components", "scaling"),
    [(0, 11, "standard"), (2, 29, "standard"), (1, 0.9, "standard"), (1, 6, "center")],
)
def test_agrees_with_scikit_learn_on_tennessee_eastman(tep, lags, components, scaling):
    assert_agrees_with_sklearn(tep("train"), tep("fault01"), lags, components, scaling)


@pytest.mark.parametrize("scaling", ["standard", "center"])
def test_agrees_with_scikit_learn_on_mixed_units(scaling):
    units = np.arange(1, 8)
    assert_agrees_with_sklearn(process_rows(900, 7) * units, process_rows(99, 7, 1) * units, 3, 5, scaling)


def test_reproduces_the_published_missed_detection_rates(tep):
    model = fit(tep("train"), method="classic", lags=0, components=11)
    normal = Reference(model).extend(tep("normal"))
    t2_limit, spe_limit = np.sort(normal.t2)[-10], np.sort(normal.spe)[-10]
    published = tep("published_pca_missed")
    assert len(published) == 21
    for fault, rates in enumerate(published, 1):
        scores = Reference(model).extend(tep(f"fault{fault:02}"))
        missed = np.mean(scores.t2[160:] <= t2_limit), np.mean(scores.spe[160:] <= spe_limit)
        np.testing.assert_allclose(missed, rates, atol=0.03, err_msg=f"fault {fault}")


def test_cross_validated_limits_hold_where_in_sample_limits_fail(tep):
    validated, in_sample = (
        fit(tep("train"), method="classic", lags=2, limits=rule) for rule in ("cv", "percentile")
    )
    assert Reference(validated).extend(tep("normal")).exceeds.mean() < 0.04
    rate = Reference(in_sample).extend(tep("normal")).exceeds.mean()
    assert rate > 0.3
    assert in_sample.assessment.exceed_rate == pytest.approx(rate, abs=0.1)
    assert any("--limits cv" in warning for warning in in_sample.assessment.warnings)


@pytest.mark.parametrize("scaling", ["standard", "center"])
def test_loading_correlations_are_those_of_cells_and_scores(scaling):
    values = process_rows(600, 4) * [1, 10, 100, 0.1]
    model = fit(values, method="classic", lags=1, components=3, scaling=scaling)
    measured = np.corrcoef(lag_matrix(values, 1).T, component_scores(model, values)[1:].T)[:8, 8:]
    np.testing.assert_allclose(loading_correlations(model), measured, atol=1e-8)
    assert cell_names(model)[3:5] == ["x3", "x0[t-1]"]


@pytest.mark.parametrize(("rows", "tags", "walk"), [(600, 30, 0), (2000, 4, 1)])
def test_loading_correlations_leave_out_the_allowances_for_noise_and_wandering(rows, tags, walk):
    steps, noise = np.random.default_rng(0).normal(size=(2, rows, tags))
    values = walk * steps.cumsum(axis=0) + noise
    model = fit(values, lags=1)
    cells = model.width
    measured = np.corrcoef(lag_matrix(values, 1).T, component_scores(model, values)[1:].T)[:cells, cells:]
    np.testing.assert_allclose(loading_correlations(model), measured, atol=0.01)


def test_scores_follow_names_and_leave_incomplete_windows_empty():
    frame = pd.DataFrame(process_rows(300, 3), columns=["a", "b", "c"])
    model = fit(frame, method="classic", lags=1)
    frame.loc[5, "b"] = np.inf
    scores = component_scores(model, frame[["c", "a", "b"]])
    np.testing.assert_array_equal(scores, component_scores(model, frame.to_numpy()))
    assert np.flatnonzero(np.isnan(scores).all(axis=1)).tolist() == [0, 5, 6]


def test_rounding_never_alarms_when_the_components_explain_everything():
    values = process_rows(3000, 3)
    values = np.column_stack([values, values.sum(axis=1)])
    model = fit(values, method="classic", lags=0, components=3)
    assert (Reference(model).extend(values.astype(np.float32).astype(float)).spe < model.limits.spe).all()
    assert Reference(model).extend(values + np.array([0, 0, 0, 0.5])).exceeds.all()
