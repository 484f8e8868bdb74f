"""What the statuses, estimates and alarms mean, whatever their bits."""

import math

import numpy as np
import pytest

from lagwatch.runtime import Scorer
from lagwatch.shared_format import InputError, State
from lagwatch.shared_format.model import Limits
from lagwatch.shared_format.window import lag_matrix, unpack_symmetric
from tests.support.models import make_model, process_rows


@pytest.fixture(params=["classic", "predictive"])
def model(request):
    return make_model(8, 2, 5, request.param)


def test_statistics_follow_the_textbook():
    model, rows = make_model(8, 2, 5), process_rows(100, 8, seed=1)
    z = (lag_matrix(rows, 2) - model.means) / model.scales
    scores = z @ model.loadings
    result = Scorer(model).score(rows)
    np.testing.assert_allclose(result.t2[2:], (scores**2 / model.eigenvalues).sum(axis=1), rtol=1e-11)
    np.testing.assert_allclose(result.spe[2:], ((z - scores @ model.loadings.T) ** 2).sum(axis=1), rtol=1e-11)


def test_a_missed_tick_restarts_the_window_and_never_shifts_the_lags():
    scorer, rows = Scorer(make_model(8, 2, 5)), process_rows(20, 8, seed=1)
    whole = scorer.score(rows)
    scorer.step_through(rows[:10])
    scorer.miss()
    assert (scorer.status, scorer.exceeds) == ("invalid", False)
    assert math.isnan(scorer.t2) and math.isnan(scorer.spe)
    after = scorer.step_through(rows[11:])
    assert list(after.status[:3]) == ["warming", "warming", "ok"]
    assert np.isnan(after.t2[:2]).all()
    assert np.array_equal(after.t2[2:], whole.t2[13:])


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 3.4e38, -1e300])
def test_a_bad_cell_degrades_every_window_that_holds_it(model, bad):
    rows = process_rows(12, 8, seed=1)
    rows[5, 3] = bad
    assert list(Scorer(model).score(rows).status[4:9]) == ["ok", "degraded", "degraded", "degraded", "ok"]


def test_too_many_lost_tags_are_invalid(model):
    rows = process_rows(12, 8, seed=1)
    rows[5, : model.max_missing + 1] = np.nan
    assert list(Scorer(model).score(rows).status[4:9]) == ["ok", "invalid", "warming", "warming", "ok"]


def test_lost_cells_get_their_conditional_mean():
    model, rows = make_model(8, 2, 5), process_rows(3, 8, seed=1)
    rows[:, 2] = rows[1, 6] = np.nan
    z = ((lag_matrix(rows, 2) - model.means) / model.scales)[0]
    covariance, lost = np.linalg.inv(unpack_symmetric(model.precision)), np.isnan(z)
    z[lost] = covariance[lost][:, ~lost] @ np.linalg.solve(covariance[~lost][:, ~lost], z[~lost])
    assert Scorer(model).score(rows).t2[2] == pytest.approx(
        ((z @ model.loadings) ** 2 / model.eigenvalues).sum()
    )


def test_a_dropped_column_is_ignored():
    model, rows = make_model(dropped=(2,)), process_rows(30, 6, seed=1)
    before = Scorer(model).score(rows)
    rows[:, 2] = np.nan
    assert Scorer(model).score(rows).first_difference(before) is None


def alarms_for(t2_values):
    """Drives T2 directly: the limit is 1, on-delay 3, off-delay 4, deadband 10%."""
    model = make_model(2, 0, 1, limits=Limits(t2=1.0, spe=1e9), max_missing=0)
    lengths = np.sqrt(np.array(t2_values, float) * model.eigenvalues[0])
    rows = model.means + model.scales * np.outer(lengths, model.loadings[:, 0])
    return "".join(str(int(flag)) for flag in Scorer(model).score(rows).alarm)


def test_on_delay_off_delay_and_deadband():
    assert alarms_for([2, 2, 0, 2, 2, 0]) == "000000"
    assert alarms_for([2, 2, 2, 0, 0, 0, 0, 0]) == "00111100"
    assert alarms_for([2, 2, 2, 0, 0, 0, 0.95, 0, 0, 0, 0]) == "00111111110"
    assert alarms_for([2, 2, 2, *[0.95] * 9]) == "00" + "1" * 10


def test_missing_rows_never_clear_an_alarm():
    assert alarms_for([2, 2, 2, *[None] * 9, 0, 0, 0, None, 0, 0, 0, 0]) == "00" + "1" * 17 + "0"


def test_losing_the_faulty_tag_does_not_clear_its_alarm(model):
    rows = process_rows(300, 8, seed=1)
    rows[20:40, 3] += 20
    rows[40:200, 3] = np.nan
    alarm = Scorer(model).score(rows).alarm
    assert alarm[30:200].all() and not alarm[-1]


def test_alarms_come_and_go_beside_a_dead_transmitter(model):
    rows = process_rows(200, 8, seed=1)
    rows[:, 6] = np.nan
    rows[50:70, 3] += 20
    alarm = Scorer(model).score(rows).alarm
    assert (alarm[:50].any(), alarm[60], alarm[-1]) == (False, True, False)


def test_suppression_clears_the_alarm_and_starts_afresh(model):
    scorer, rows = Scorer(model, State.fresh(model, alarm=True)), process_rows(20, 8, seed=1)
    scorer.step_through(rows + 20)
    scorer.suppress()
    assert (scorer.status, scorer.alarm, math.isnan(scorer.spe)) == ("suppressed", False, True)
    assert scorer.step_through(rows).first_difference(scorer.score(rows)) is None


def test_frozen_inputs_become_invalid_when_watched(model):
    rows = process_rows(100, 8, seed=1)
    rows[10:90] = rows[10]
    scorer = Scorer(model, watch_frozen=True)
    status = scorer.step_through(rows[:90]).status
    assert set(status[2:70]) == {"ok"} and set(status[70:]) == {"invalid"} and scorer.frozen
    assert list(scorer.step_through(rows[90:]).status[:3]) == ["warming", "warming", "ok"]
    assert not scorer.frozen


def test_the_state_of_another_model_is_refused(model):
    with pytest.raises(InputError, match="another model"):
        Scorer(model, State.fresh(make_model(3)))
