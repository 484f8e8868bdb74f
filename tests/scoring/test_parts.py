"""Cutting a window saves multiplications, and changes nothing but the rounding."""

import numpy as np
import pytest
from msgspec.structs import replace

from lagwatch.runtime import Scorer
from lagwatch.runtime.kernel.plan import plan
from lagwatch.runtime.kernel.shapes import SHAPES
from lagwatch.shared_format import InputError, ModelError, State
from lagwatch.shared_format.parts import PART_COUNTS, choose_parts
from lagwatch.trainer import fit
from tests.support.models import make_model, process_rows

CUTS = [(1, 2), (2, 3), (3, 4), (4, 5), (5, 6), (6, 7), (7, 4), (10, 11), (11, 6)]


@pytest.mark.parametrize(("lags", "parts"), CUTS)
@pytest.mark.parametrize("method", ["classic", "predictive"])
def test_a_cut_changes_only_the_rounding(lags, parts, method):
    rows = process_rows(400, 9, seed=1)
    rows[100:140, 2] = rows[200] = rows[300, 5] = np.nan
    cut, whole = (Scorer(make_model(9, lags, 4, method, parts=n)).diagnose(rows) for n in (parts, 1))
    np.testing.assert_allclose(cut.scores.table(), whole.scores.table(), rtol=1e-12)
    np.testing.assert_allclose(cut.contributions, whole.contributions, rtol=1e-9)
    np.testing.assert_allclose(cut.expected, whole.expected, rtol=1e-12)


@pytest.mark.parametrize(("lags", "parts"), CUTS)
def test_a_huge_value_leaves_no_trace_outside_its_windows(lags, parts):
    scorer, rows = Scorer(make_model(9, lags, 4, parts=parts)), process_rows(80, 9, seed=1)
    clean = scorer.score(rows)
    for spike in range(30, 31 + lags):
        spiked = rows.copy()
        spiked[spike, 3] = 1e25
        result, outside = scorer.score(spiked), np.r_[:spike, spike + lags + 1 : 80]
        assert result.exceeds[spike : spike + lags + 1].all()
        np.testing.assert_array_equal(result.table()[outside, :2], clean.table()[outside, :2])


def test_products_in_a_strand():
    assert [len(plan(parts).products) for parts in sorted(PART_COUNTS)] == [1, 3, 6, 9, 15, 18, 28, 66]


def test_only_windows_that_gain_are_cut():
    assert [choose_parts("classic", tags, 2) for tags in (10, 52, 64)] == [1, 1, 3]
    assert [choose_parts("predictive", tags, 3) for tags in (10, 12, 24)] == [1, 2, 4]
    assert [choose_parts("classic", 200, lags) for lags in (0, 5, 10, 11, 12, 35)] == [1, 6, 11, 6, 1, 1]
    assert fit(process_rows(3000, 30), lags=2).parts == 3


@pytest.mark.parametrize("parts", [0, -3, 2, 9])
def test_parts_that_do_not_fit_the_window_are_refused(parts):
    model = make_model(lags=8, parts=3)
    with pytest.raises(ModelError, match="parts"):
        Scorer(replace(model, parts=parts))


@pytest.mark.parametrize("phase", [-1, 3])
def test_a_phase_outside_the_cycle_is_refused(phase):
    model = make_model(lags=2, parts=3)
    with pytest.raises(InputError, match="another model"):
        Scorer(model, replace(State.fresh(model), phase=phase))


@pytest.mark.parametrize(("sums", "reads"), [(3, 15), (10, 13)])
def test_with_registers_to_spare_a_live_cycle_reads_fewer_weights(monkeypatch, sums, reads):
    monkeypatch.setattr("lagwatch.runtime.kernel.plan.SHAPES", SHAPES._replace(live_sums=sums))
    planned = plan.__wrapped__(5)
    assert sum(len(set().union(*planned.new_blends(turn))) for turn in range(5)) == reads
