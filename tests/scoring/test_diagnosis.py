import numpy as np
import pytest

from lagwatch.runtime import Scorer
from lagwatch.runtime.packing import pack
from lagwatch.shared_format.window import lag_matrix, unpack_symmetric
from lagwatch.trainer import fit
from tests.support.models import make_model, process_rows


@pytest.mark.parametrize("method", ["classic", "predictive"])
@pytest.mark.parametrize("lags", [0, 3])
def test_contributions_are_the_gain_from_reconstructing_each_tag(method, lags):
    model, rows = make_model(11, lags, 4, method, dropped=(4,)), process_rows(30, 12, seed=1)
    scorer = Scorer(model)
    scorer.step_through(rows)
    z = ((lag_matrix(rows[:, model.used], lags) - model.means) / model.scales)[-1]
    precision = unpack_symmetric(model.precision)
    drift = scorer.state.drift if method == "predictive" else np.zeros(11)
    for tag, column in enumerate(model.used):
        own = np.arange(model.width) % 11 == tag
        mended = z.copy()
        mended[own] = -np.linalg.solve(precision[own][:, own], precision[own][:, ~own] @ z[~own])
        gain = z @ precision @ z - mended @ precision @ mended
        assert scorer.contributions()[column] == pytest.approx(gain + drift[tag] ** 2)
        assert scorer.expected()[column] == pytest.approx(model.means[tag] + model.scales[tag] * mended[tag])
    assert scorer.contributions()[4] == 0


def test_the_biased_tag_is_named_with_its_direction_and_true_value():
    scorer, rows = Scorer(make_model(9, dropped=(0,))), process_rows(30, 10, seed=1)
    true_value = rows[-1, 6]
    rows[20:, 6] -= 15
    rows[:, 2] = np.nan
    scorer.extend(rows)
    first, *others = scorer.top_tags(10)
    assert (first.tag, first.direction, first.unit, first.value) == ("T6", "low", "bar", rows[-1, 6])
    assert first.expected == pytest.approx(true_value, abs=2)
    assert not {"T0", "T2"} & {blame.tag for blame in others}


def test_nothing_is_blamed_without_statistics():
    scorer = Scorer(make_model())
    scorer.step(process_rows(1, 5)[0])
    assert scorer.top_tags() == [] and np.isnan(scorer.contributions()).all()


@pytest.mark.parametrize("flagged_only", [False, True])
def test_batch_diagnosis_equals_live_diagnosis(flagged_only):
    model, rows = make_model(9, method="predictive"), process_rows(120, 9, seed=1)
    rows[40:60, 1] += 9
    rows[50:55, 4] = rows[80] = np.nan
    batch, live = Scorer(model).diagnose(rows, flagged_only=flagged_only), Scorer(model)
    for row, values in enumerate(rows):
        live.step(values)
        if flagged_only and not (live.exceeds or live.alarm):
            assert np.isnan(batch.contributions[row]).all()
        else:
            np.testing.assert_allclose(batch.contributions[row], live.contributions(), rtol=1e-10)
            np.testing.assert_allclose(batch.expected[row], live.expected(), rtol=1e-12)


@pytest.mark.parametrize("flagged_only", [False, True])
def test_no_thread_writes_into_the_diagnosis_of_the_next(flagged_only):
    model, rows = make_model(33, 4, 40), process_rows(20_003, 33, seed=1)
    rows[::7, 1] += 30
    alone = Scorer(model).diagnose(rows, flagged_only=flagged_only, threads=1)
    shared = Scorer(model).diagnose(rows, flagged_only=flagged_only, threads=5)
    np.testing.assert_array_equal(shared.contributions, alone.contributions)
    np.testing.assert_array_equal(shared.expected, alone.expected)


def assert_batch_ends_as_live(model, rows):
    batch, live = Scorer(model).diagnose(rows), Scorer(model)
    live.step_through(rows)
    np.testing.assert_allclose(batch.contributions[-1], live.contributions(), rtol=1e-9)
    np.testing.assert_allclose(batch.expected[-1], live.expected(), rtol=1e-11)


@pytest.mark.parametrize(("tags", "lags", "implied"), [(7, 2, 0), (16, 0, 16), (27, 3, 24), (17, 4, 16)])
def test_a_trained_model_takes_whole_strips_of_gradients_from_the_errors(tags, lags, implied):
    model, rows = fit(process_rows(3000, tags), lags=lags), process_rows(203, tags, seed=1)
    assert pack(model).block_diagnosis_fields["implied_cells"] == implied
    assert_batch_ends_as_live(model, rows)
    rows[-2:, 3] = np.nan
    assert_batch_ends_as_live(model, rows)


def test_error_weights_that_are_no_factor_of_the_precision_are_not_used_for_blame():
    weights = make_model(17, method="predictive").error_weights
    model = make_model(17, method="predictive", error_weights=weights * 1.000001)
    assert_batch_ends_as_live(model, process_rows(50, 17, seed=1))
