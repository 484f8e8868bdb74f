import json

import numpy as np
import pandas as pd
import pytest

from lagwatch.shared_format import load
from lagwatch.trainer import fit
from tests.support.models import process_rows


def write(path, start="2025-03-01", seed=0):
    times = pd.date_range(start, periods=600, freq="min", name="time")
    frame = pd.DataFrame(process_rows(600, 4, seed), times, ["FI101", "TI102", "PI103", "LI104"])
    frame.assign(spare=0.0).to_csv(path)
    return path


@pytest.fixture
def history(tmp_path):
    return write(tmp_path / "history.csv")


@pytest.fixture
def output(tmp_path):
    return tmp_path / "model.lwm"


def test_the_summary_leads_with_the_false_alarms_and_gives_the_reasons(lagwatch, history, output):
    done = lagwatch("train", history, "-o", output)
    model = load(output)
    assert (done.code, model.method, model.period) == (0, "predictive", 60)
    assert "false alarms per day" in done.out.splitlines()[0]
    for text in (model.assessment.choices["lags"], model.assessment.choices["limits"], "spare", "dead"):
        assert text in done.out


def test_options_reach_the_model(lagwatch, history, output):
    done = lagwatch(
        *("train", history, "-o", output, "--json"),
        *("--method", "classic", "--lags", 2, "--components", "80%"),
        *("--alpha", "5%", "--on-delay", 2, "--off-delay", 3, "--deadband", 0, "--model-version", "2025b"),
        *("--from", "2025-03-01 00:10", "--exclude", "li104", "--exclude", "2025-03-01T09:00.."),
    )
    summary = json.loads(done.out)
    expected = fit(process_rows(600, 4)[10:540, :3], method="classic", lags=2, components=0.8, alpha=0.05)
    assert summary["limits"]["spe"] == pytest.approx(expected.limits.spe)
    assert summary["alarm"] == {"on_delay": 2, "off_delay": 3, "deadband": 0}
    assert summary["provenance"]["model_version"] == load(output).provenance.model_version == "2025b"


def test_no_window_joins_two_files(lagwatch, history, output, tmp_path):
    later = write(tmp_path / "later.csv", "2025-06-01", seed=1)
    assert lagwatch("train", later, history, "-o", output, "--method", "classic", "--lags", 2).code == 0
    joined = np.vstack([process_rows(600, 4), np.full(4, np.nan), process_rows(600, 4, seed=1)])
    np.testing.assert_allclose(load(output).spectrum, fit(joined, method="classic", lags=2).spectrum)


@pytest.mark.parametrize(
    "words", [("--lags", "two"), ("--lags", 500), ("--exclude", "FI1O1"), ("--alpha", 0.75)]
)
def test_a_refusal_exits_2_and_keeps_the_old_model(lagwatch, history, output, words):
    output.write_bytes(b"old")
    done = lagwatch("train", history, "-o", output, *words)
    assert (done.code, output.read_bytes()) == (2, b"old")
    assert str(words[1]) in done.err


def test_a_history_is_never_overwritten(lagwatch, history, tmp_path):
    before = history.read_bytes()
    for source in (history, write(tmp_path / "other.csv")):
        assert lagwatch("train", source, "-o", history).code == 2
    assert history.read_bytes() == before


@pytest.mark.parametrize("method", ["classic", "predictive"])
def test_real_exports_train_as_they_are(lagwatch, shared, output, method):
    plant = (shared / "data/plant/plant.csv", "--from", "2017-12-24 12:00", "--to", "2018-01-01 00:00")
    for words in (plant, plant[:1], [shared / "data/skab/valve1/0.csv"], [shared / "inputs/holes/clean.csv"]):
        done = lagwatch("train", *words, "-o", output, "--method", method)
        assert done.code == 0, done.err
