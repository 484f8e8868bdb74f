"""What training says of its data: the tags it drops, its warnings and its refusals."""

import numpy as np
import pandas as pd
import pytest

from lagwatch.shared_format import InputError
from lagwatch.trainer import fit
from lagwatch.trainer.reference import Reference
from tests.support.models import process_rows
from tests.support.processes import autoregressive, noise, prepared, with_random_holes

ROWS = 4000
BASE, TIME, WHITE = process_rows(ROWS, 5), np.arange(ROWS), noise(ROWS, 1)[:, 0]

BAD_TAGS = {
    "constant": (np.full(ROWS, 0.1), "dead"),
    "rounding": (5 + 1e-14 * WHITE, "dead"),
    "empty": (np.full(ROWS, np.nan), "missing"),
    "sparse": (np.where(TIME % 3, np.nan, WHITE), "mostly missing"),
    "blips": (1.0 * (WHITE > 2.2), "nearly constant"),
    "flicker": (np.where(WHITE > 0, np.float32(80), np.nextafter(np.float32(80), 99)), "nearly constant"),
    "setpoint": (np.where(TIME < 2500, 40, 45), "stepping"),
    "ramped setpoint": (np.interp(TIME, [1000, 1100, 3000, 3100], [1, 2, 2, 0]), "stepping"),
    "lab value": (WHITE[TIME // 120], "stepping"),
    "totaliser": (np.abs(WHITE).cumsum(), "counting"),
    "daily total": (np.abs(WHITE).reshape(-1, 500).cumsum(axis=1).ravel(), "counting"),
    "counter that rolls over": ((60_000 + 7 * TIME) % 2**16, "counting"),
    "countdown": (300 - TIME % 300, "counting"),
    "copy": (BASE[:, 2], "duplicate: it is the same signal as x2"),
    "other units": (with_random_holes(32 - 1.8 * BASE[:, 1], 0.01), "duplicate: it is the same signal as x1"),
}
GOOD_TAGS = {
    "large mean": 1e9 + WHITE,
    "tiny units": 1e-15 * WHITE,
    "analyser": WHITE[TIME // 20],
    "coarse instrument": np.round(WHITE / 2),
    "slow and coarse": np.round(5 * np.sin(TIME / 300)),
    "second instrument": BASE[:, 0] + 1e-3 * WHITE,
    "float32 of a related point": (0.3 * BASE[:, 0] + 7).astype(np.float32),
    "filling and emptying": np.interp(TIME % 1000, [0, 985, 1000], [0, 1, 0]),
    "drifting": TIME / 1000 + WHITE,
}


@pytest.mark.parametrize("kind", BAD_TAGS)
def test_a_bad_tag_is_dropped_with_its_reason_and_changes_nothing_else(kind):
    values, reason = BAD_TAGS[kind]
    model = fit(np.column_stack([BASE, values]), method="classic", lags=1)
    assert list(model.assessment.dropped) == ["x5"]
    assert model.assessment.dropped["x5"].startswith(reason)
    assert model.limits.spe == pytest.approx(fit(BASE, method="classic", lags=1).limits.spe)


@pytest.mark.parametrize("kind", GOOD_TAGS)
def test_a_real_measurement_is_kept(kind):
    assert prepared(np.column_stack([BASE, GOOD_TAGS[kind]])).dropped == {}


def test_keep_overrules_screening_but_not_for_a_dead_tag():
    values = np.column_stack([BASE, BAD_TAGS["setpoint"][0], BAD_TAGS["constant"][0]])
    assert list(fit(values, keep=["x5", "x6"]).assessment.dropped) == ["x6"]


@pytest.mark.parametrize("method", ["classic", "predictive"])
@pytest.mark.parametrize("wild", [-9999, 1e20])
def test_a_wild_reading_does_not_blind_its_tag(method, wild):
    values = BASE.copy()
    values[[100, 2000], 1:3] = wild
    model = fit(values, method=method)
    assert model.assessment.dropped == {}
    assert any(f"2 of x1 (such as {wild:g})" in warning for warning in model.assessment.warnings)
    assert Reference(model).extend(BASE[:200] + 6 * BASE.std(axis=0) * np.eye(5)[1]).exceeds[20:].all()


def test_a_frequent_code_is_missing_unless_it_is_an_ordinary_value_of_its_tag():
    values = np.column_stack([np.where(TIME % 11, BASE[:, 0], -9999), np.round(999 + 3 * WHITE)])
    found = prepared(values).survey
    assert found.tally.readings.tolist() == [np.count_nonzero(TIME % 11), ROWS]
    assert found.profile.deviation[0] == pytest.approx(BASE[:, 0].std(), rel=0.05)


def warnings_of(values, **options):
    return " ".join(fit(values, **options).assessment.warnings)


def test_ordinary_history_gets_no_warning():
    assert warnings_of(BASE) == warnings_of(BASE, method="classic") == ""


@pytest.mark.parametrize("method", ["classic", "predictive"])
def test_independent_noise_trains_with_two_warnings(method):
    model = fit(noise(2000, 6), method=method)
    assert model.lags == 0
    assert [text.partition(":")[0] for text in model.assessment.warnings] == [
        "Weak correlation",
        "No autocorrelation",
    ]
    assert Reference(model).extend(noise(10_000, 6, seed=1)).exceeds.mean() < 0.02


def test_weak_history_is_named():
    assert "Few rows for the columns" in warnings_of(BASE[:100], method="classic", lags=4)
    assert "Few rows for the limits" in warnings_of(BASE[:100])
    assert "Drifting tags: x0," in warnings_of(BASE + TIME[:, None] / 100, method="classic")
    assert "Only one tag" in warnings_of(BASE[:, :1])
    assert "Far excursions in x0 " in warnings_of(BASE - 10_000 * np.outer(TIME % 1000 < 30, np.eye(5)[0]))


def test_a_change_of_relations_is_called_unstable():
    values = autoregressive(ROWS, 1, [0.5]) + 0.1 * noise(ROWS, 12, seed=1)
    values[3500:, :4] += 2 * WHITE[3500:, None]
    assert "Unstable history" in warnings_of(values, method="classic", lags=0, components=2)


@pytest.mark.parametrize("method", ["classic", "predictive"])
@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (BASE[:12], {}, "too few rows"),
        (np.full((100, 3), np.nan), {}, "too few rows"),
        (noise(40, 60), {}, "60 columns, but only 40"),
        (BASE[:100], {"lags": 30}, "use fewer --lags"),
        (BASE, {"lags": 10**9}, "the limit is 5,000"),
        (noise(3, 20_000), {}, "each row a sample"),
        (np.ones((100, 3)), {}, r"no tag is left to monitor: x0 \(dead"),
        (BASE, {"lags": 0, "components": 6}, "--components 5 or fewer"),
        (BASE, {"deadband": 0.9}, "would never clear"),
    ],
)
def test_unusable_data_is_refused_with_the_cure(method, values, options, message):
    with pytest.raises(InputError, match=message):
        fit(values, method=method, **options)


def test_a_model_that_would_always_alarm_is_refused():
    with pytest.raises(InputError, match="would always alarm"):
        fit(noise(130, 100), method="classic", lags=0, components=70, limits="percentile")


def test_a_blind_model_is_refused():
    values = BASE.copy()
    values[:, 4] = values[:, 3] + 1e-4 * WHITE
    values[3600:, 4] += WHITE[3600:]  # two instruments that part ways at the end
    with pytest.raises(InputError, match="blind"):
        fit(values, method="classic", lags=0, components=5)


def test_every_skab_file_trains_on_its_first_400_rows(shared):
    paths = sorted((shared / "data" / "skab").glob("*/*.csv"))
    assert len(paths) == 35
    for path in paths:
        assert len(fit(pd.read_csv(path, sep=";", index_col=0, nrows=400).reset_index(drop=True)).used) == 8
