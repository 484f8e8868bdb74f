"""What goes into a model besides its method: alarm settings, grade, sensitivity and provenance."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lagwatch.shared_format import InputError, checksum
from lagwatch.shared_format.model_file import from_bytes, to_bytes
from lagwatch.trainer import fit
from lagwatch.trainer.history import as_history
from lagwatch.trainer.preparation import training_data
from lagwatch.trainer.reference import Reference
from lagwatch.trainer.standstills import frozen_after
from lagwatch.trainer.verdict import detectable_offsets
from tests.support.models import process_rows
from tests.support.processes import autoregressive, noise, prepared, with_random_holes

VALUES = process_rows(1000, 5)
METHODS = ["classic", "predictive"]


@pytest.mark.parametrize("method", METHODS)
def test_the_same_data_gives_the_same_file_and_other_data_another_digest(method):
    values = with_random_holes(VALUES, 0.05)
    model = fit(values, method=method)
    assert checksum(model) == checksum(fit(np.asfortranarray(values), method=method))
    values[500] = np.nextafter(values[500], 0)
    assert fit(values, method=method).provenance.data_digest != model.provenance.data_digest


def test_the_rows_learnt_from_can_be_found_again():
    values = VALUES.copy()
    values[600:620] += 8 * noise(20, 5)
    model = fit(values, exclude=["x1", "100..199"], end=899)
    usable = training_data(model, as_history(values)).usable
    assert not (usable[100:200].any() or usable[600:620].any() or usable[900:].any())
    assert usable.sum() > 760


def test_the_grade_follows_the_kind_of_warning():
    assert fit(VALUES).assessment.grade == "good"
    assert fit(VALUES[:100]).assessment.grade == "caution"
    assert (
        fit(noise(300, 60), method="classic", components=30, limits="percentile").assessment.grade == "poor"
    )


@pytest.mark.parametrize(("tags", "allowed"), [(1, 0), (2, 1), (9, 1), (15, 3), (52, 10)])
def test_a_fifth_of_the_tags_may_be_missing(tags, allowed):
    assert fit(process_rows(400, tags), method="classic").max_missing == allowed


def test_frozen_takes_far_longer_than_any_standstill_in_training():
    values = VALUES.copy()
    values[200:300, 0] = values[200, 0]
    assert fit(values).frozen_after == 60
    values[500:541] = values[500]
    assert fit(values).frozen_after == 200


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("level", [VALUES[299], 0])
def test_a_frozen_stretch_is_left_out_as_if_it_were_excluded(method, level):
    values = VALUES.copy()
    values[299:700] = level
    model, excluded = fit(values, method=method), fit(values, method=method, exclude="299..699")
    assert (model.frozen_after, model.limits) == (60, excluded.limits)
    assert "no tag moves in them: 299..699." in model.assessment.warnings[0]
    assert "401 frozen" in model.assessment.choices["rows"]


def test_standstills_that_belong_to_the_plant_are_kept():
    held = VALUES[:300].repeat(np.random.default_rng(0).geometric(1 / 40, 300), axis=0)
    coarse = np.round(autoregressive(50_000, 2, [1.99, -0.9901]) / 300)
    for values in (held, coarse):
        found = prepared(values, keep=[f"x{tag}" for tag in range(values.shape[1])]).survey
        assert found.live.all()
        assert frozen_after(found) > 500


@pytest.mark.parametrize("method", METHODS)
def test_an_alarm_clears_even_with_hundreds_of_tags(method):
    rows = noise(300, 300, seed=1)
    rows[20:40] += 3
    alarm = Reference(fit(noise(3000, 300), method=method, lags=0, components=2)).extend(rows).alarm
    assert alarm[39] and not alarm[-1]


def test_the_stated_sensitivity_is_the_offset_that_reaches_a_limit():
    model = fit(VALUES, method="classic", lags=2)
    for tag, offset in enumerate(detectable_offsets(model)):
        for share in (0.97, 1.03):
            rows = np.tile(model.profile.mean, (10, 1))
            rows[5:, tag] += share * offset * model.profile.deviation[tag]
            assert Reference(model).extend(rows).exceeds.any() == (share > 1)


@settings(max_examples=120)
@given(
    st.sampled_from(METHODS),
    st.integers(20, 200),
    st.integers(1, 12),
    st.sampled_from([None, 0, 1, 3]),
    st.sampled_from([None, 1, 2, "elbow", "cv"]),
    st.sampled_from([0, 0.02, 0.4]),
    st.sampled_from([np.asarray, np.round, np.sign, np.exp, lambda values: values.cumsum(axis=0)]),
)
def test_any_small_table_gives_a_valid_model_or_a_reason(method, rows, tags, lags, components, holes, shape):
    values = with_random_holes(shape(process_rows(rows, tags) - 50), holes)
    try:
        with np.errstate(divide="raise", invalid="raise", over="raise"):
            model = fit(values, method=method, lags=lags, components=components)
    except InputError as error:
        assert type(error) is InputError
    else:
        assert Reference(from_bytes(to_bytes(model))).extend(values).exceeds.mean() < 0.5


def test_fitting_an_array_imports_no_heavy_library():
    code = (
        "import sys, numpy; from lagwatch.trainer import fit; "
        "fit(numpy.random.default_rng(0).normal(size=(200, 3))); print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"polars", "matplotlib", "numba", "scipy.stats", "scipy.signal"}
