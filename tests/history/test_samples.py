"""The sample exports and the public plant data."""

import numpy as np
import pytest

from lagwatch.trainer.history import read_history


@pytest.fixture
def score(shared, lagwatch, tmp_path):
    model = tmp_path / "model.lwm"
    assert lagwatch("train", shared / "inputs/same/clean.csv", "-o", model).code == 0

    def run(path, *options):
        output = tmp_path / "scores.csv"
        output.unlink(missing_ok=True)
        outcome = lagwatch("score", model, path, "-o", output, *options)
        return outcome, output.read_bytes() if outcome.code == 0 else None

    return run


@pytest.mark.parametrize("folder", ["same", "holes"])
def test_each_sample_scores_as_the_clean_one(shared, score, folder):
    _, expected = score(shared / "inputs" / folder / "clean.csv")
    assert expected.count(b"\n") == 241
    for path in (shared / "inputs" / folder).iterdir():
        outcome, scores = score(path, *(["--encoding", "gb18030"] if path.stem == "gb18030" else []))
        assert scores == expected, path.name
        assert ("4 missing" in outcome.err) == (folder == "holes")


@pytest.mark.parametrize(
    ("name", "cause", "cure"),
    [
        ("same/gb18030.csv", "--encoding", "gb18030"),
        ("refuse/day_or_month.csv", "--time-format", "%d/%m/%Y %H:%M"),
        ("refuse/autumn_hour_twice.csv", "--timezone", "Europe/Berlin"),
    ],
)
def test_an_ambiguous_sample_names_its_option(shared, score, name, cause, cure):
    outcome, _ = score(shared / "inputs" / name)
    assert outcome.code == 2
    assert cause in outcome.err
    assert score(shared / "inputs" / name, cause, cure)[1].count(b"\n") == 241


def test_a_tag_twice_is_named(shared, score):
    outcome, _ = score(shared / "inputs/refuse/tag_twice.csv")
    assert outcome.code == 2
    assert "named FI101" in outcome.err


def test_the_pump_rig_keeps_every_row_and_has_few_gaps(shared):
    paths = sorted((shared / "data/skab").glob("*/*.csv"))
    assert len(paths) == 35
    for path in paths:
        history = read_history(path)
        gaps = np.isnan(history.values[:]).all(axis=1)
        assert history.period == 1
        assert np.array_equal(
            history.values[:][~gaps, 0], np.loadtxt(path, delimiter=";", skiprows=1, usecols=1)
        )
        assert gaps.mean() < 0.04


@pytest.mark.parametrize("name", ["plant/plant.csv", "skab/valve1/2.csv"])
def test_real_plant_data_trains_and_scores_as_it_is(shared, lagwatch, tmp_path, name):
    data, model, output = shared / "data" / name, tmp_path / "model.lwm", tmp_path / "scores.csv"
    assert lagwatch("train", data, "-o", model).code == 0
    assert lagwatch("score", model, data, "-o", output).code == 0
    statuses = [line.split(",")[1] for line in output.read_text().splitlines()[1:]]
    assert statuses.count("ok") + statuses.count("degraded") > 0.9 * len(statuses)
