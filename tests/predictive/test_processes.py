"""The default monitor on simulated processes whose truth is known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.detection_plants import remembering
from lagwatch.runtime import Scorer
from lagwatch.trainer import fit
from tests.support.models import process_rows

TRAINING, ALPHA = 3000, 0.01


def process(kind, tags=12, rows=TRAINING + 20_000):
    random, causes = np.random.default_rng(tags), max(tags // 4, 1)
    draw = (lambda size: random.standard_t(3, size)) if kind == "heavy tails" else random.standard_normal
    if kind == "white":
        return draw((rows, tags))
    mixing = random.normal(size=(causes, tags)) / causes**0.5
    values = remembering(draw((rows, causes)), 0.99 if kind == "slow" else 0.9) @ mixing
    values += 0.3 * draw((rows, tags))
    if kind == "held":
        values = np.round(2 * values) / 2
        values[:, ::3] = values[np.arange(rows) // 10 * 10, ::3]
    return np.exp(1.5 * values) if kind == "skewed" else values


def exceed_rate(model, rows):
    return Scorer(model).score(rows).exceeds.mean()


def shifted(rows, tag, by):
    faulty = rows[:500].copy()
    faulty[100:300, tag] += by
    return faulty


@pytest.mark.parametrize("tags", [1, 3, 20])
@pytest.mark.parametrize("kind", ["white", "dynamic", "slow", "heavy tails", "held", "skewed"])
def test_false_alarms_are_near_alpha_and_gross_faults_show(kind, tags):
    history, unseen = np.split(process(kind, tags), [TRAINING])
    model = fit(history)
    # Skewed tags exceed in a few long bursts, so one history sets their limit only roughly. Even so it must
    # stay short of what the summary would call frequent false alarms.
    assert exceed_rate(model, unseen) < (3 if kind == "skewed" else 2) * ALPHA
    # Limits are the larger of two estimates, and only for normal noise do the two agree.
    if kind in ("white", "dynamic", "slow"):
        assert exceed_rate(model, unseen) > ALPHA / 2
    skewed = any(warning.startswith("Skewed tags") for warning in model.assessment.warnings)
    assert skewed == (kind == "skewed")
    assert model.assessment.exceed_rate < (2 if skewed else 1.25) * ALPHA
    for tag in range(tags):
        faulty = shifted(unseen, tag, 30 * history[:, tag].std())
        assert Scorer(model).score(faulty).alarm[120:300].all()


@pytest.mark.parametrize("kind", ["heavy tails", "held"])
def test_limits_for_noise_that_is_not_normal_still_show_a_small_bias(kind):
    history, unseen = np.split(process(kind, 20), [TRAINING])
    scorer = Scorer(fit(history))
    for tag, deviation in enumerate(history.std(axis=0)):
        assert scorer.score(shifted(unseen, tag, 2 * deviation)).exceeds[150:300].mean() > 0.95


def test_skewed_tags_keep_their_own_bursts_but_a_fault_among_them_is_trimmed():
    rates = []
    for tags in range(4, 12):
        history, unseen = np.split(process("skewed", tags), [TRAINING])
        rates.append(exceed_rate(fit(history), unseen))
    assert np.mean(rates) < 2 * ALPHA
    history[1000:1030, 0] += 2 * np.ptp(history[:, 0]) * (-1) ** np.arange(30)
    assert any(start <= 1000 and stop >= 1030 for start, stop in fit(history).assessment.trimmed)


@pytest.mark.parametrize(
    ("rows", "tags", "most"),
    [(800, 200, 0.02), (100, 90, 0.03), (100, 60, 0.02), (100, 30, 0.02), (150_000, 4, 0.012)],
)
def test_wide_short_and_long_histories_keep_false_alarms_down(rows, tags, most):
    history, unseen = np.split(process("dynamic", tags, rows + 5000), [rows])
    model = fit(history)
    assert exceed_rate(model, unseen) < most
    assert Scorer(model).score(shifted(unseen, 0, 30 * history[:, 0].std())).alarm[120:300].all()


@pytest.mark.parametrize("alpha", [0.001, 0.05, 0.5])
def test_alpha_is_honoured(alpha):
    history, unseen = np.split(process("dynamic", rows=80_000), 2)
    assert 0.4 * alpha < exceed_rate(fit(history, alpha=alpha), unseen) < 1.5 * alpha


@pytest.mark.parametrize(("lags", "components"), [(0, 1), (2, 7), (7, 96)])
def test_lags_and_components_given_by_hand_are_kept(lags, components):
    model = fit(process("dynamic", rows=TRAINING), lags=lags, components=components)
    assert (model.lags, model.components) == (lags, components)


@pytest.mark.parametrize("rule", ["cv", "elbow"])
def test_component_rules_find_the_causes(rule):
    assert fit(process("dynamic", rows=TRAINING), lags=0, components=rule).components == 3


@pytest.mark.parametrize("delay", [0, 1, 3])
def test_lags_reach_the_dead_time(delay):
    rows = process("white", 3, TRAINING)
    rows[:, 1] = np.roll(rows[:, 0], delay) + 0.3 * rows[:, 1]
    assert fit(rows).lags == delay


def test_a_small_bias_is_found_and_named():
    history, unseen = np.split(process("white", 30), [TRAINING])
    found = Scorer(fit(history)).diagnose(shifted(unseen, 7, 1.5))
    assert found.scores.exceeds[150:300].mean() > 0.95
    assert found.contributions[150:300].mean(axis=0).argmax() == 7


@pytest.mark.parametrize("tags", [2, 20, 150])
@pytest.mark.parametrize("size", [5, 1e9])
def test_alarm_clears_soon_after_a_fault_of_any_size(tags, size):
    history, unseen = np.split(process("dynamic", tags, TRAINING + 500), [TRAINING])
    alarm = Scorer(fit(history)).score(shifted(unseen, 1, size)).alarm
    assert alarm[299]
    assert not alarm[345]


def test_a_trending_tag_is_listed_and_alarms_only_on_a_gross_shift():
    rows = process("dynamic", rows=2 * TRAINING)
    rows[:, 5] = np.arange(len(rows)) / 500 + process("white", 1, len(rows))[:, 0] / 5
    history, unseen = np.split(rows, 2)
    model = fit(history)
    assert model.assessment.choices["wandering"].startswith("x5 (")
    assert exceed_rate(model, unseen) < 0.02
    for sign in (1, -1):
        assert Scorer(model).score(shifted(unseen, 5, sign * 15 * history[:, 5].std())).alarm[120:300].all()


def test_tags_that_trend_together_still_check_each_other():
    rows = process("white", 6, TRAINING + 1000) / 5 + np.arange(TRAINING + 1000)[:, None] / 500
    history, unseen = np.split(rows, [TRAINING])
    scorer = Scorer(fit(history))
    assert scorer.score(unseen).exceeds.mean() < 0.03
    assert scorer.score(shifted(unseen, 2, history[:, 2].std())).alarm[120:300].all()
    assert scorer.score(shifted(unseen, slice(None), 15 * history[:, 2].std())).alarm[150:300].all()


@pytest.mark.parametrize("start", [10, 1270, TRAINING - 30])
@pytest.mark.parametrize("size", [3, 40])
def test_a_fault_in_the_history_is_listed_and_not_learnt(start, size):
    history, unseen = np.split(process("dynamic"), [TRAINING])
    clean = fit(history)
    history[start : start + 30, 4] += size * (-1) ** np.arange(30)
    model = fit(history)
    line = model.assessment.choices["trimmed"]
    first, last = map(int, line.split(": ")[1].split(".."))
    assert start - 8 <= first <= start
    assert start + 29 <= last <= start + 40
    assert ("Ends in an upset" in " ".join(model.assessment.warnings)) == (last == TRAINING - 1)
    assert model.limits.spe == pytest.approx(clean.limits.spe, rel=0.05)
    assert Scorer(model).score(shifted(unseen, 4, 1.5)).alarm[150:300].all()


def test_clean_history_is_left_whole():
    choices = fit(process("dynamic", rows=TRAINING)).assessment.choices
    assert (choices["trimmed"], choices["wandering"]) == ("no row", "no tag")


def test_coarser_live_values_do_not_alarm_on_a_smooth_process():
    history, unseen = np.split(remembering(remembering(process("white", 8), 0.95), 0.95)[500:], [10_000])
    step = history.std(axis=0) / 10
    assert exceed_rate(fit(history), np.round(unseen / step) * step) < 0.025


@settings(max_examples=10)
@given(st.permutations(range(5)), st.lists(st.sampled_from([-1e6, -1, 1e-6, 3]), min_size=5, max_size=5))
def test_units_and_order_of_tags_do_not_matter(order, factors):
    history, unseen = process_rows(800, 5), process_rows(200, 5, seed=1)
    plain, changed = fit(history), fit((history * factors)[:, order])
    np.testing.assert_allclose(
        Scorer(changed).score((unseen * factors)[:, order]).spe / changed.limits.spe,
        Scorer(plain).score(unseen).spe / plain.limits.spe,
        rtol=1e-6,
    )
