"""The default monitor keeps its figures on the public sets, by the protocols of docs/detection.md."""

import pytest

from bench import detection_trials as trials
from bench.detection_data import Plant, Tep
from bench.detection_monitors import Lagwatch
from lagwatch.shared_format import save
from lagwatch.trainer import fit


@pytest.fixture(scope="module")
def tep(shared):
    return Tep.read(shared / "data")


@pytest.fixture(scope="module")
def plant(shared):
    return Plant.read(shared / "data")


def test_tep(tep):
    figures = trials.tep(Lagwatch, tep)
    assert figures["false alarms %"] <= 2
    assert figures["detection %"] >= 81


def test_tep_rounded(tep):
    assert trials.tep_rounded(Lagwatch, tep)["false alarms %"] <= 2.5


def test_other_seeds(tep):
    figures = trials.other_seeds(Lagwatch, tep)
    assert figures["false alarms %"] <= 1.3
    assert figures["detection %"] >= 83
    assert figures["false episodes in 10,000"] <= 1.5


def test_faulty_history(tep):
    assert trials.faulty_history(Lagwatch, tep, faults=(0, 3, 5, 9, 13, 19))["lowest detection %"] >= 82


def test_sensor_bias(tep):
    figures = trials.sensor_bias(Lagwatch, tep)
    assert figures["flagged %"] >= 90
    assert figures["named first %"] >= 95


def test_lost_tags(tep):
    figures = trials.lost_tags(Lagwatch, tep)
    assert figures["false alarms %"] <= 2
    assert figures["detection %"] >= 77


def test_skab(shared):
    figures = trials.skab(Lagwatch, shared / "data")
    assert figures["F1"] >= 0.8
    assert figures["false alarms %"] <= 17


def test_skab_anomaly_free(shared):
    assert trials.skab_normal(Lagwatch, shared / "data")["false alarms %"] <= 6


@pytest.mark.parametrize("hours", [(0, 0), (-6, 0), (6, 0), (12, 0), (0, -3), (6, -3), (0, -6)])
def test_plant_with_its_training_period_moved(plant, hours):
    figures = trials.plant(Lagwatch, plant, hours)
    assert figures["false alarms %"] <= 2
    assert figures["detection %"] >= 50


def test_a_model_of_52_tags_stays_under_a_megabyte(tep, tmp_path):
    model = fit(tep.split(0)[0], lags=4)
    save(model, tmp_path / "tep.lwm")
    assert len(model.used) == 52
    assert (tmp_path / "tep.lwm").stat().st_size < 1_000_000
