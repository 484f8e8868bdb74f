"""The rate of false alarms that a model states."""

import numpy as np
import pytest

from lagwatch.runtime import Scorer
from lagwatch.trainer import fit
from lagwatch.trainer.false_alarms import count_episodes
from lagwatch.trainer.reference import Reference
from tests.support.models import process_rows
from tests.support.processes import autoregressive, factors, noise


def episodes(scores):
    return np.count_nonzero(np.diff(scores.alarm.astype(int), prepend=0) > 0)


def test_episodes_are_counted_as_the_runtime_raises_them():
    model = fit(process_rows(1000, 5), method="classic", lags=2, alpha=0.2, on_delay=3, off_delay=4)
    scores = Reference(model).extend(process_rows(3000, 5, seed=1))
    levels = np.maximum(scores.t2 / model.limits.t2, scores.spe / model.limits.spe)
    assert count_episodes(levels, model.alarm) == episodes(scores) > 20


@pytest.mark.parametrize("method", ["classic", "predictive"])
def test_the_expected_false_alarms_come_true(method):
    model = fit(autoregressive(40_000, 4, [0.9]), method=method, lags=1, alpha=0.1, on_delay=3, period=60)
    seen = episodes(Reference(model).extend(autoregressive(28_800, 4, [0.9], seed=1))) / 20
    assert model.false_alarms_per_day == pytest.approx(seen, rel=0.25)


def test_false_alarms_are_expected_though_none_was_seen():
    model = fit(noise(500, 4), method="classic", on_delay=20)
    assert 0 < model.assessment.false_alarm_rate < 0.5 / 500


def test_upsets_that_recur_count_towards_the_stated_false_alarms():
    rows = factors(2000, 6, 2)
    for tag, start in enumerate(range(200, len(rows), 400)):
        rows[start : start + 20, tag] += 10
    model = fit(rows)
    scores = Scorer(model).score(rows)
    assert model.assessment.exceed_rate == pytest.approx(scores.exceeds.mean(), rel=0.5)
    assert 5 <= model.assessment.false_alarm_rate * len(rows) < 7
    assert "of those used were then trimmed" in model.assessment.choices["rows"]


def test_fast_sampling_gets_the_on_delay_that_makes_alarms_bearable():
    rows = factors(2000, 6, 2)
    (warning,) = fit(rows, period=0.01, lags=0).assessment.warnings
    on_delay = int(warning.partition("--on-delay ")[2].partition(",")[0])
    cured = fit(rows, period=0.01, lags=0, on_delay=on_delay)
    assert cured.assessment.grade == "good"
    assert cured.false_alarms_per_day <= 24
