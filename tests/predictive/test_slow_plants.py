"""Slow tags are watched where the history shows their range, and the verdict says where it does not."""

import numpy as np
import pytest

from bench import detection_trials as trials
from bench.detection_monitors import Lagwatch
from bench.detection_plants import remembering
from lagwatch.runtime import Scorer
from lagwatch.trainer import fit
from lagwatch.trainer.folds import make_folds
from lagwatch.trainer.swings import count_swings
from tests.support.processes import factors, noise, prepared

TIME = np.arange(4000)


def with_first_tag(series):
    rows = factors(len(series), 7, 2)
    rows[:, 0] = series
    return np.split(rows, 2)


def cycle(period):
    return np.sin(2 * np.pi * TIME / period) + 0.1 * noise(len(TIME), 1, 5)[:, 0]


def warnings_of(model):
    return [warning.partition(":")[0] for warning in model.assessment.warnings]


@pytest.mark.parametrize("period", [300, 500, 650, 800, 1000])
def test_a_lasting_bias_on_a_lone_cycling_tag_is_flagged_and_named(period):
    history, unseen = with_first_tag(cycle(period))
    model = fit(history)
    assert model.assessment.grade == "good"
    assert Scorer(model).score(unseen).exceeds.mean() < 0.02
    unseen[100:1500, 0] += 6 * history[:, 0].std()
    found = Scorer(model).diagnose(unseen)
    assert found.scores.alarm[140:1500].all()
    assert np.mean(found.contributions[140:1500].argmax(axis=1) == 0) > 0.95
    assert not found.scores.alarm[1560]


def test_a_lasting_bias_on_a_lone_slow_tag_is_flagged_or_warned_of():
    false_alarms, flagged = [], []
    for seed in range(16):
        history, unseen = with_first_tag(remembering(noise(len(TIME), 1, seed), 0.99)[:, 0])
        scorer = Scorer(model := fit(history))
        false_alarms.append(scorer.score(unseen).exceeds.mean())
        unseen[100:, 0] -= 7 * history[:, 0].std()
        flagged.append(scorer.score(unseen).exceeds[140:].mean() > 0.9)
        assert flagged[-1] or "Slow movement" in warnings_of(model)
    assert np.mean(false_alarms) < 0.015
    assert np.mean(flagged) > 0.8


def test_a_common_shift_shows_when_every_tag_cycles():
    rows = cycle(900)[:, None] + 0.1 * noise(len(TIME), 5)
    history, unseen = np.split(rows, 2)
    assert Scorer(fit(history)).score(unseen + 6 * history.std(axis=0)).alarm[50:].all()


@pytest.mark.parametrize("series", [TIME / 500 + cycle(30) / 5, cycle(5000)])
def test_a_history_without_the_range_of_a_tag_is_not_called_good(series):
    history, _ = with_first_tag(series)
    default, classic = fit(history), fit(history, method="classic")
    assert (default.assessment.grade, warnings_of(default)) == ("caution", ["Slow movement"])
    assert (classic.assessment.grade, warnings_of(classic)[0]) == ("poor", "Drifting tags")


def test_few_rows_of_a_slow_plant_are_doubtful():
    assert fit(remembering(noise(60, 20), 0.98)).assessment.grade == "poor"


def test_swings_tell_trends_walks_and_noise_apart():
    shocks = noise(2800, 100)
    rows = np.hstack([shocks / 100 + np.arange(2800)[:, None] / 100, shocks.cumsum(axis=0), shocks])
    swings = count_swings(make_folds(prepared(rows).data, 0), np.ones(300, bool))
    trends, walks, noises = np.median(swings.reshape(3, -1), axis=1)
    assert trends == pytest.approx(6 * 28 / (28**2 - 1), rel=0.01)
    assert 1.5 < walks < 4
    assert noises == pytest.approx(28, rel=0.1)


@pytest.mark.parametrize("kind", ["quick causes", "slow causes", "daily cycle", "delayed copies"])
def test_random_plants_alarm_near_alpha_and_show_a_bias(kind):
    figures = trials.random_plants(Lagwatch, kind)
    assert 0.2 < figures["false alarms %"] < 2
    assert figures["bias flagged %"] > 85
