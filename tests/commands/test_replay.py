import json

import numpy as np
import pytest

from lagwatch.runtime import Scorer
from lagwatch.shared_format import save
from lagwatch.tools import replay
from tests.support.models import make_model


def test_replay_agrees(lagwatch, model_file, write_history, faulty_rows):
    data = write_history("d.csv", faulty_rows)
    done = lagwatch("replay", model_file, data)
    assert done.code == 0 and "300 rows agree bit for bit" in done.out
    part = lagwatch(
        "replay", model_file, data, "--from", "2025-03-14T10:01", "--to", "2025-03-14T10:02", "--json"
    )
    assert json.loads(part.out) == {"rows": 61, "statuses": {"ok": 59, "warming": 2}, "difference": None}


def break_runtime(monkeypatch, damage):
    """Damages each scorer after its self-test, which would otherwise catch it first."""

    def damaged(*args, **kwargs):
        scorer = Scorer(*args, **kwargs)
        damage(scorer)
        return scorer

    monkeypatch.setattr(replay, "Scorer", damaged)


def test_a_lag_off_by_one_sample_is_caught(lagwatch, model_file, write_history, faulty_rows, monkeypatch):
    def slip_the_ring(scorer):
        step, frame = scorer.step, scorer._frame

        def slipping(row):
            if np.array_equal(row, faulty_rows[78]):
                frame.head = (frame.head + 1) % frame.depth
            step(row)

        scorer.step = slipping

    break_runtime(monkeypatch, slip_the_ring)
    done = lagwatch("replay", model_file, write_history("d.csv", faulty_rows))
    assert done.code == 1 and done.out.startswith("Row 78 (2025-03-14T10:01:18Z) differs")


@pytest.mark.parametrize(
    ("components", "table", "place"),
    [(8, "weights", (0, 0, 0)), (8, "weights", (0, 23, 3)), (4, "half_strip", 0), (4, "half_strip", 95)],
)
def test_a_weight_changed_in_its_last_bit_is_caught(
    lagwatch, tmp_path, write_history, faulty_rows, monkeypatch, components, table, place
):
    model_file = tmp_path / "m.lwm"
    save(make_model(8, 2, components), model_file)

    def flip(scorer):
        scorer._live.packed.fields[table].view(np.uint64)[place] ^= 1

    break_runtime(monkeypatch, flip)
    done = lagwatch("replay", model_file, write_history("d.csv", faulty_rows))
    assert done.code == 1 and "differs: the runtime gives" in done.out


def test_data_that_cannot_be_scored_proves_nothing(lagwatch, model_file, write_history, faulty_rows):
    done = lagwatch("replay", model_file, write_history("d.csv", faulty_rows[:2]))
    assert done.code == 1 and "nothing is proved" in done.out
