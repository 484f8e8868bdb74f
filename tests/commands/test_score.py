import csv
import json
import os
import subprocess
import sys

import numpy as np
import pytest

from lagwatch.runtime import Scorer
from lagwatch.shared_format import load, save
from tests.support.models import make_model, process_rows


def read(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_csv_holds_the_scorers_bits_and_the_top_tag(lagwatch, model_file, write_history, faulty_rows):
    data = write_history("d.csv", faulty_rows)
    done = lagwatch("score", model_file, data, "-o", out := data.with_name("out.csv"))
    rows, model = read(out), load(model_file)
    expected = Scorer(model).score(faulty_rows)
    assert done.code == 0 and "T3 high" in done.out
    assert ",".join(rows[0]).startswith("time,status,t2,spe,t2_limit,spe_limit,exceeds,alarm,")
    for name in ("t2", "spe", "exceeds", "alarm"):
        np.testing.assert_array_equal([float(row[name]) for row in rows], getattr(expected, name))
    assert [row["status"] for row in rows] == list(expected.status)
    assert (rows[1]["time"], float(rows[1]["spe_limit"])) == ("2025-03-14T10:00:01Z", model.limits.spe)
    assert (rows[150]["top_tag"], rows[150]["direction"], rows[50]["top_tag"]) == ("T3", "high", "")
    assert float(rows[150]["expected"]) == pytest.approx(faulty_rows[150, 3] - 12, abs=2)


def test_block_size_changes_nothing(lagwatch, model_file, write_history, faulty_rows, monkeypatch):
    data = write_history("d.csv", faulty_rows)
    whole = lagwatch("score", model_file, data, "-o", data.with_name("a.csv"), "--json")
    monkeypatch.setattr("lagwatch.trainer.history.table.BLOCK_CELLS", 8 * 7)
    pieces = lagwatch("score", model_file, data, "-o", data.with_name("b.csv"), "--json")
    assert whole.out == pieces.out and read(data.with_name("a.csv")) == read(data.with_name("b.csv"))


def test_fault_periods_give_detection_delay_and_false_alarms(
    lagwatch, model_file, write_history, faulty_rows, fault_period
):
    faulty_rows[250:260, 0] -= 12
    data = write_history("d.csv", faulty_rows)
    done = lagwatch("score", model_file, data, "--fault", fault_period, "--json")
    evaluation = json.loads(done.out)["evaluation"]
    (fault,) = evaluation["faults"]
    assert (fault["detection"], fault["delay_samples"], fault["delay_seconds"]) == (1, 2, 2)
    assert evaluation["false_alarms"] == 1
    assert evaluation["false_alarms_per_day"] == pytest.approx(86_400 / 235)


def test_formula_names_stay_text_and_fractions_of_a_second_are_kept(lagwatch, write_history, tmp_path):
    names, rows = ("=1+1", "@b"), process_rows(40, 2, seed=1)
    rows[20:, 0] += 30
    save(make_model(2, 1, 1, columns=names, period=0.25), tmp_path / "m.lwm")
    lagwatch("score", tmp_path / "m.lwm", write_history("d.csv", rows, names, 250), "-o", tmp_path / "o.csv")
    last = read(tmp_path / "o.csv")[-1]
    assert {last["top_tag"], last["second_tag"], last["third_tag"]} == {"'=1+1", "'@b", ""}
    assert last["time"] == "2025-03-14T10:00:09.750Z"


def test_another_unit_is_refused_unless_the_values_show_it_to_be_a_spelling(
    lagwatch, write_history, tmp_path
):
    rows, model = process_rows(40, 2, seed=1), tmp_path / "m.lwm"
    save(make_model(2, 1, 1, units=("t/h", "°C")), model)
    done = lagwatch("score", model, write_history("a.csv", rows, ["T0 [tonne/h]", "T1 [degC]"]))
    assert done.code == 0 and "warning: T0 is in tonne/h" in done.err and "T1 is" not in done.err
    rows[:, 1] = rows[:, 1] * 1.8 + 32
    done = lagwatch("score", model, write_history("b.csv", rows, ["T0", "T1 [°F]"]))
    assert done.code == 2 and "T1 is in °F here, but the model was trained in °C" in done.err


def test_names_outside_the_streams_code_page_are_printed(write_history, tmp_path):
    names, rows = ("温度", "Öl"), process_rows(40, 2, seed=1)
    rows[20:, 0] += 30
    save(make_model(2, 1, 1, columns=names), model := tmp_path / "m.lwm")
    command = [sys.executable, "-m", "lagwatch.tools", "score", model, write_history("d.csv", rows, names)]
    assert (
        "温度" in subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}).decode()
    )


def test_frozen_history_is_not_healthy(lagwatch, model_file, write_history, faulty_rows):
    faulty_rows[200:] = faulty_rows[200]
    done = lagwatch("score", model_file, write_history("d.csv", faulty_rows), "--json")
    assert json.loads(done.out)["statuses"]["invalid"] == 1 + 40


def test_mistakes_get_a_message_and_lose_nothing(lagwatch, model_file, write_history, faulty_rows):
    data = write_history("d.csv", faulty_rows)
    before, out = data.read_bytes(), data.with_name("out.csv")
    out.write_text("earlier results")
    for words, cause in [
        ((model_file, data, "-o", data), "is an input"),
        ((model_file, data, "-o", data.with_name("no") / "o.csv"), "does not exist"),
        ((model_file, data, "-o", out, "--fault", "yesterday"), "not a period"),
        ((model_file, "--report", out, data), "is not a report"),
        ((data, model_file), "not a lagwatch model"),
        ((model_file, data.with_name("absent.csv")), "absent.csv"),
        ((model_file,), "give DATA"),
        ((model_file, data, "-o", data.with_name("scores.xlsx")), "scores.csv"),
        ((model_file, data, "--timezone", "europe/berlin"), "did you mean Europe/Berlin"),
        ((model_file, data, "--period", "5 Minutes"), "--period is 300 s"),
    ]:
        done = lagwatch("score", *words)
        assert done.code == 2 and cause in done.err
    assert (data.read_bytes(), out.read_text()) == (before, "earlier results")


def test_scores_replace_scores_but_never_history(lagwatch, model_file, write_history, faulty_rows):
    january, february = write_history("jan.csv", faulty_rows), write_history("feb.csv", faulty_rows)
    before = january.read_bytes()
    done = lagwatch("score", model_file, "-o", january, february)
    assert (done.code, january.read_bytes()) == (2, before) and "is not a table of scores" in done.err
    for _ in range(2):
        assert lagwatch("score", model_file, january, "-o", january.with_name("out.csv")).code == 0
