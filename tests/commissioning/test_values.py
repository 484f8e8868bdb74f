import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from lagwatch.tools.commissioning.units import same_unit
from lagwatch.tools.commissioning.values import judge_values
from lagwatch.tools.simulator.plant import TAGS
from lagwatch.trainer import fit
from tests.support.tennessee_eastman import tennessee_eastman

starts = st.integers(0, 2900)
tags = st.integers(0, len(TAGS) - 1)


def failures(model, polls, polls_per_sample=1):
    found = [each for each in judge_values(model, polls, polls_per_sample) if each.verdict == "fail"]
    assert all(each.advice for each in found)
    return found


def with_deadband(values, width):
    held = values.copy()
    for row in range(1, len(held)):
        if abs(values[row] - held[row - 1]) < width:
            held[row] = held[row - 1]
    return held


def test_a_healthy_plant_passes(plant_model, plant_rows):
    verdicts = [bool(failures(plant_model, plant_rows[start : start + 21])) for start in range(0, 2979, 21)]
    assert np.mean(verdicts) <= 0.02


@settings(max_examples=40)
@given(starts, st.lists(tags, min_size=2, max_size=2, unique=True), st.sampled_from([1, 21]))
def test_any_two_swapped_tags_are_named_even_from_one_row(plant_model, plant_rows, start, pair, rows):
    polls = plant_rows[start : start + rows].copy()
    polls[:, pair] = polls[:, pair[::-1]]
    # Two tags that read nearly the same cannot be told apart at one instant.
    assume(
        np.abs(polls[:, pair[0]] - polls[:, pair[1]]).min() > 2 * plant_model.profile.deviation[pair].max()
    )
    found = failures(plant_model, polls)
    assert "swapped" in found[0].detail
    assert set(found[0].tags) == {TAGS[tag] for tag in pair}


def test_tags_of_one_range_are_told_apart_by_how_they_move(plant_model, plant_rows):
    polls, pair = plant_rows[:101].copy(), [TAGS.index("FI101"), TAGS.index("FI301")]
    polls[:, pair] = polls[:, pair[::-1]]
    (found,) = failures(plant_model, polls)
    assert "FI101 and FI301 look swapped" in found.detail


def test_standardised_tags_are_told_apart_by_their_relations(plant_rows):
    rows = (plant_rows - plant_rows.mean(axis=0)) / plant_rows.std(axis=0)
    model, polls = fit(rows[:2500], period=1.0), rows[2600:2640].copy()
    polls[:, [1, 13]] = polls[:, [13, 1]]
    assert set(failures(model, polls)[0].tags) == {"x1", "x13"}


@pytest.mark.parametrize(
    ("tag", "factor", "offset", "words"),
    [
        ("TI201", 1.8, 32, "in °F where training had °C"),
        ("TI101", 1, 273.15, "in K where training had °C"),
        ("PI101", 14.5038, 0, "in psi where training had bar"),
        ("FI102", 0.001, 0, "1,000 times too low"),
        ("LI201", 0.01, 0, "100 times too low"),
        ("JI201", 7, 0, "wrong node or wrong units"),
    ],
)
def test_wrong_units_are_named(plant_model, plant_rows, tag, factor, offset, words):
    polls = plant_rows[:21].copy()
    polls[:, TAGS.index(tag)] = polls[:, TAGS.index(tag)] * factor + offset
    (found,) = failures(plant_model, polls)
    assert found.tags == (tag,)
    assert words in found.detail


def test_a_unit_that_shrinks_a_tag_about_zero_is_caught(plant_rows):
    rows = np.column_stack([plant_rows, np.random.default_rng(0).normal(size=len(plant_rows))])
    (found,) = failures(fit(rows[:2500], period=1.0), rows[2600:2621] * ([1] * 17 + [0.001]))
    assert (found.tags, "wrong units" in found.detail) == (("x17",), True)


def test_several_mistakes_do_not_hide_each_other(plant_model, plant_rows):
    polls = plant_rows[:41].copy()
    polls[:, [0, 3]], polls[:, [6, 8]] = polls[:, [3, 0]], polls[:, [8, 6]]
    polls[:, 4] *= 1000
    polls[:, 16] = polls[0, 16]
    polls[:, 10] = np.nan
    named = {found.tags for found in failures(plant_model, polls)}
    assert named == {("PI101", "TI101"), ("TI201", "LI201"), ("FI102",), ("AI301",)}


@settings(max_examples=40)
@given(starts, tags)
def test_a_coarse_deadband_on_any_tag_is_named(plant_model, plant_rows, start, tag):
    polls = plant_rows[start : start + 21].copy()
    polls[:, tag] = with_deadband(polls[:, tag], 2 * plant_model.profile.deviation[tag])
    assert [(found.check, found.tags) for found in failures(plant_model, polls)] == [
        ("deadband", (TAGS[tag],))
    ]


def test_fine_rounding_passes(plant_model, plant_rows):
    step = plant_model.profile.deviation / 10
    assert not failures(plant_model, np.round(plant_rows[:101] / step) * step)


def test_a_stopped_plc_is_one_finding(plant_model, plant_rows):
    (found,) = failures(plant_model, np.repeat(plant_rows[:1], 21, axis=0))
    assert "no tag changed" in found.detail


def test_a_tag_that_stepped_in_training_may_step_or_rest(plant_rows):
    rows = plant_rows.copy()
    rows[:, 14] = np.round(rows[:, 14] / 2) * 2
    model = fit(rows[:2000], period=1.0)
    found = [each for start in range(2000, 2900, 50) for each in failures(model, rows[start : start + 50])]
    assert not [each for each in found if each.check == "deadband"]


def test_a_bias_within_the_range_fails_the_trial_run(plant_model, plant_rows):
    polls = plant_rows[:21].copy()
    polls[:, TAGS.index("FI201")] += 3
    (found,) = failures(plant_model, polls)
    assert (found.check, found.tags[0]) == ("trial run", "FI201")


class TestWithAThreeMinutePeriod:
    """Twenty seconds of polls hold a single sample."""

    @pytest.fixture
    def model(self, plant_model):
        return replace(plant_model, period=180.0)

    def test_values_at_rest_pass_with_a_warning_that_says_how_long_to_watch(self, model, plant_rows):
        findings = judge_values(model, np.repeat(plant_rows[:1], 41, axis=0), 360)
        assert [each.verdict for each in findings] == ["pass", "warn", "pass"]
        assert "--watch 21m" in findings[1].advice

    def test_one_leap_does_not_pass_for_free_movement(self, model, plant_rows):
        polls = plant_rows[:41].copy()
        polls[:, 1] = polls[:, 1].mean() + np.where(np.arange(41) < 20, -0.2, 0.2)
        (warning,) = [each for each in judge_values(model, polls, 360) if each.check == "deadband"]
        assert (warning.verdict, warning.tags) == ("warn", ("FI101",))

    def test_a_tag_at_odds_with_the_rest_fails(self, model, plant_rows):
        polls = np.repeat(plant_rows[:1], 41, axis=0)
        polls[:, TAGS.index("FI201")] += 3
        (found,) = failures(model, polls, 360)
        assert "FI201 reads" in found.detail

    def test_a_deadband_shows_in_the_size_of_the_jumps(self, model, plant_rows):
        polls = plant_rows[:410:10].copy()
        polls[:, 1] = with_deadband(polls[:, 1], model.profile.deviation[1])
        assert [found.tags for found in failures(model, polls, 360)] == [("FI101",)]


def test_tennessee_eastman_passes_from_single_rows_and_its_swaps_do_not(shared):
    train, normal = tennessee_eastman(shared, "train.csv"), tennessee_eastman(shared, "normal.csv")
    model, random = fit(train, period=180.0), np.random.default_rng(0)
    for row in normal[::48, model.used]:
        assert not failures(model, row[None], 360)
        pair = random.choice(len(row), 2, replace=False)
        row[pair] = row[pair[::-1]]
        assert set(failures(model, row[None], 360)[0].tags) == {model.tags[tag] for tag in pair}


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("°C", "degC", True),
        ("m³/h", "m3/h", True),
        ("", "bar", True),
        ("°C", "°F", False),
        ("bar", "mbar", False),
    ],
)
def test_units_are_compared_by_more_than_spelling(one, other, same):
    assert same_unit(one, other) is same


def test_a_swap_is_found_though_most_polls_were_missed(plant_model, plant_rows):
    polls, pair = plant_rows[:12].copy(), [TAGS.index("TI102"), TAGS.index("LI201")]
    polls[:, pair] = polls[:, pair[::-1]]
    polls[np.arange(12) % 3 > 0] = np.nan
    assert "TI102 and LI201 look swapped" in judge_values(plant_model, polls, 1)[0].detail
