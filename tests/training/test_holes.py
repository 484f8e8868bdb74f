"""Missing cells, gaps and excluded periods."""

import numpy as np
import pytest

from lagwatch.shared_format import InputError
from lagwatch.shared_format.window import lag_matrix
from lagwatch.trainer import fit
from lagwatch.trainer.history import History
from lagwatch.trainer.reference import Reference
from tests.support.models import process_rows
from tests.support.processes import autoregressive, prepared, with_random_holes

VALUES = process_rows(2000, 6)


def timed(values):
    """A sample an hour from the start of 2025."""
    times = np.datetime64("2025-01-01", "us").astype(np.int64) + 3_600_000_000 * np.arange(len(values))
    return History(("a", "b,c", "d..e", "f", "g", "h"), ("",) * 6, values, times, 3600.0)


@pytest.mark.parametrize("marker", [np.nan, np.inf, -1e35])
def test_no_window_spans_a_gap_or_a_missing_cell(marker):
    values = VALUES.copy()
    values[700], values[1500, 2] = marker, marker
    windows = np.vstack([lag_matrix(part, 3) for part in (values[:700], values[701:1500], values[1501:])])
    model = fit(values, method="classic", lags=3)
    np.testing.assert_allclose(model.means, windows.mean(axis=0), rtol=1e-12)
    np.testing.assert_allclose(model.spectrum, np.linalg.eigvalsh(np.corrcoef(windows.T))[::-1], rtol=1e-9)


@pytest.mark.parametrize("method", ["classic", "predictive"])
@pytest.mark.parametrize("share", [0.03, 0.25])
def test_scattered_holes_in_every_tag_leave_a_sound_model(method, share):
    holed = with_random_holes(process_rows(1500, 40), share)
    before = holed.copy()
    model, unseen = fit(holed, method=method, lags=2), process_rows(4000, 40, seed=1)
    np.testing.assert_array_equal(holed, before)
    assert len(model.used) == 40 and model.provenance.rows > 1480
    assert Reference(model).extend(unseen).exceeds.mean() < 0.025
    assert Reference(model).extend(unseen[:300] + 5 * unseen.std(axis=0) * np.eye(40)[3]).exceeds.mean() > 0.9


def test_estimates_keep_the_spread_the_memory_and_the_relations():
    values = autoregressive(6000, 8, [0.9]) + autoregressive(6000, 1, [0.5], seed=1)
    data = prepared(with_random_holes(values, 0.2)).data
    filled = np.vstack(list(data.windows(data.window_ends(1), 1)))
    true = lag_matrix((values - values.mean(axis=0)) / values.std(axis=0), 1)
    np.testing.assert_allclose(np.cov(filled.T), np.cov(true.T), atol=0.04)
    steps = [np.std(windows[:, :8] - windows[:, 8:]) for windows in (filled, true)]
    assert steps[0] == pytest.approx(steps[1], rel=0.02)


def test_a_hole_is_never_filled_from_across_a_gap():
    values = with_random_holes(VALUES, 0.05)
    values[998:1003], values[1000], values[999, 0] = VALUES[998:1003], np.nan, np.nan
    assert prepared(values).data.usable[998:1003].tolist() == [True, False, False, True, True]


def test_outages_cost_their_rows_until_too_few_are_left_and_then_their_tags():
    values = VALUES.copy()
    values[:800, 0] = np.nan
    assert fit(values).provenance.rows == 1200
    values[800:1400, 1] = values[1400:1700, 2] = np.nan
    model = fit(values)
    assert list(model.assessment.dropped) == ["x0"]
    assert model.provenance.rows == 1100


@pytest.mark.parametrize("method", ["classic", "predictive"])
def test_excluded_rows_and_tags_have_no_influence(method):
    options = {"start": "2025-01-02", "end": "2025-03-20T12:00", "method": method}
    options["exclude"] = [
        "B,C",
        "d..e",
        "2025-02-01..2025-02-02",
        "2025-03-01T01:00+01:00..2025-03-01T05:00Z",
    ]
    spoilt = VALUES.copy()
    for rows in (slice(24), slice(744, 792), slice(1416, 1422), slice(1885, None), np.s_[:, 1:3]):
        spoilt[rows] = 7
    clean, model = fit(timed(VALUES), **options), fit(timed(spoilt), **options)
    assert model.tags == ("a", "f", "g", "h")
    assert (model.limits, model.provenance) == (clean.limits, clean.provenance)
    assert model.provenance.rows == 1885 - 24 - 48 - 6
    assert (model.provenance.trained_from, model.provenance.trained_to) == (
        "2025-01-02T00:00:00Z",
        "2025-03-20T12:00:00Z",
    )


def test_without_times_periods_are_row_numbers():
    model = fit(VALUES, start=100, exclude=[(500, 599), "1900..", "x0,x1"])
    assert (model.provenance.rows, model.used) == (1700, (2, 3, 4, 5))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": "2026-01-01"}, "the data runs from 2025-01-01T00:00:00Z"),
        ({"exclude": "2024-01-01..2024-02-01"}, "holds no rows"),
        ({"exclude": "2025-02-01..2025-01-01"}, "holds no rows"),
        ({"exclude": "2025-01-01.."}, "no rows are left"),
        ({"end": "yesterday"}, "not a time"),
        ({"faults": "2025-01-05"}, "not a period"),
        ({"exclude": "ff"}, "ff is missing"),
        ({"exclude": "a", "keep": "a"}, "both"),
    ],
)
def test_a_selection_that_cannot_be_meant_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        fit(timed(VALUES), **options)
