import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from lagwatch.runtime import Scorer
from lagwatch.shared_format import ModelError, Scores, State, Status
from lagwatch.shared_format.model import AlarmSettings
from lagwatch.shared_format.parts import possible_parts
from lagwatch.trainer.reference import Reference
from tests.support.models import make_model, process_rows

METHODS = ["classic", "predictive"]


@st.composite
def cases(draw):
    tags, lags = draw(st.integers(1, 36)), draw(st.integers(0, 7))
    model = make_model(
        tags,
        lags,
        components=draw(st.integers(1, 90)),
        method=draw(st.sampled_from(METHODS)),
        dropped=draw(st.sampled_from([(), (0,), (1, tags + 1)])),
        max_missing=draw(st.integers(0, min(tags - 1, 9))),
        parts=draw(st.sampled_from(possible_parts(lags))),
        frozen_after=5,
        alarm=AlarmSettings(
            on_delay=draw(st.integers(1, 4)),
            off_delay=draw(st.integers(1, 4)),
            deadband=draw(st.sampled_from([0.0, 0.2])),
        ),
    )
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows = process_rows(draw(st.integers(1, 260)), len(model.columns), seed=1)
    for _ in range(4):
        start = rng.integers(len(rows))
        span, column = slice(start, start + rng.integers(1, 15)), rng.integers(rows.shape[1])
        match draw(st.sampled_from(["fault", "gap", "lost", "frozen", "holes", "none"])):
            case "fault":
                rows[span, column] += 30
            case "gap":
                rows[span] = np.nan
            case "lost":
                rows[span, column] = rng.choice([np.nan, np.inf, -np.inf, 3.4e38])
            case "frozen":
                rows[span] = rows[start]
            case "holes":
                rows[rng.random(rows.shape) < 0.03] = np.nan
    return model, rows


def assert_same(found, expected):
    row = found.first_difference(expected)
    assert row is None, f"row {row}: {found.describe(row)} against {expected.describe(row)}"


@settings(max_examples=150)
@given(cases(), st.booleans())
def test_step_and_batch_equal_the_reference(case, watch_frozen):
    model, rows = case
    reference, scorer = Reference(model, watch_frozen=watch_frozen), Scorer(model, watch_frozen=watch_frozen)
    expected = reference.extend(rows)
    assert_same(scorer.step_through(rows), expected)
    assert_same(scorer.score(rows), expected)
    assert scorer.state.to_bytes() == reference.state.to_bytes()


@settings(max_examples=60)
@given(cases(), st.integers(0, 260))
def test_scoring_goes_on_from_a_stored_state(case, cut):
    model, rows = case
    reference = Reference(model, watch_frozen=True)
    expected, after = Scores.from_table(reference.extend(rows).table()[cut:]), reference.state
    first = Scorer(model, watch_frozen=True)
    first.extend(rows[:cut])
    state = State.from_bytes(first.state.to_bytes())
    assert_same(Scorer(model, state, watch_frozen=True).step_through(rows[cut:]), expected)
    assert_same(Reference(model, state, watch_frozen=True).extend(rows[cut:]), expected)
    assert_same(pickle.loads(pickle.dumps(first)).step_through(rows[cut:]), expected)
    assert_same(first.extend(rows[cut:]), expected)
    assert_same(first.step_through(rows), Reference(model, after, watch_frozen=True).extend(rows))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("threads", [2, 5])
def test_threads_give_the_same_bits(method, threads):
    model = make_model(30, 4, 40, method)
    rows = process_rows(40_003, 30, seed=2)
    rows[np.random.default_rng(0).random(rows.shape) < 0.001] = np.nan
    # An alarm held over the seam by a lost tag: no thread can guess that from the rows just before it.
    rows[15_000:15_020, 3] += 30
    rows[15_020:25_000, 3] = np.nan
    scorer = Scorer(model)
    alone = scorer.score(rows, threads=1)
    assert alone.alarm[15_020:25_000].all()
    assert_same(scorer.extend(rows, threads=threads), alone)
    assert scorer.t2 == alone.t2[-1]


@pytest.mark.parametrize("calm_rows", range(1, 19))
def test_a_calm_spell_of_any_length_restarts_the_on_delay(calm_rows):
    model = make_model(5, 0)
    rows = np.tile(model.means, (200, 1))
    over = np.arange(200) % (calm_rows + 2) >= calm_rows  # two at a time, one short of the delay
    rows[over, 0] += 30
    found = Scorer(model).score(rows)
    assert (found.exceeds == over).all() and not found.alarm.any()


def test_score_leaves_the_live_state_alone():
    scorer, rows = Scorer(make_model(method="predictive")), process_rows(50, 5)
    scorer.step_through(rows)
    before = scorer.state.to_bytes(), scorer.t2
    assert scorer.score(rows + 9).codes[0] == Status.WARMING
    assert (scorer.state.to_bytes(), scorer.t2) == before


def test_a_tiny_residual_keeps_its_digits():
    model = make_model(6, 0, 3)
    off_plane = np.linalg.svd(model.loadings)[0][:, -1]
    scorer = Scorer(model)
    scorer.step(model.means + model.scales * (model.loadings @ [30.0, -20.0, 10.0] + 1e-6 * off_plane))
    assert scorer.spe == pytest.approx(1e-12, rel=1e-6, abs=0)


@pytest.mark.parametrize("method", METHODS)
def test_the_self_test_covers_every_kind_of_row_and_catches_a_changed_model(method):
    model = make_model(method=method)
    expected = Scores.from_table(model.self_test.expected)
    assert set(expected.status) == {"ok", "warming", "degraded", "invalid"}
    assert expected.alarm.any()
    with pytest.raises(ModelError, match="self-test failed"):
        Scorer(replace(model, means=np.nextafter(model.means, 0)))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("centre", [0.0, -0.0])
def test_a_zero_of_either_sign_is_never_taken_for_missing(method, centre):
    model = make_model(9, 2, method=method, means=np.full(27, centre))
    rows = process_rows(60, 9, seed=1)
    rows[:, 0], rows[:, 8], rows[20:30, 4] = -0.0, 0.0, np.nan
    expected = Reference(model).extend(rows)
    assert list(expected.status[18:34]) == ["ok"] * 2 + ["degraded"] * 12 + ["ok"] * 2
    for found in (Scorer(model).step_through(rows), Scorer(model).score(rows)):
        assert found.first_difference(expected) is None
