"""Files of format version 1, which every later release must open whole. Never rewrite the fixtures."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from lagwatch.runtime import Scorer
from lagwatch.runtime.journal.reader import Journal
from lagwatch.shared_format import checksum, load
from lagwatch.tools.journal_history import journal_history
from lagwatch.tools.journal_replay import replay_journal

STORED = Path(__file__).parents[1] / "fixtures/v1"
ROWS = np.loadtxt(STORED / "rows.txt")


def lines(scores):
    columns = scores.t2.tolist(), scores.spe.tolist(), scores.status, scores.exceeds, scores.alarm
    return [
        f"{t2.hex()} {spe.hex()} {status} {exceeds:d} {alarm:d}"
        for t2, spe, status, exceeds, alarm in zip(*columns, strict=True)
    ]


def expected(method):
    return (STORED / f"{method}.txt").read_text().splitlines()


@pytest.mark.parametrize("method", ["predictive", "classic"])
def test_a_stored_model_gives_its_stored_bits(method):
    path = STORED / f"{method}.lwm"
    model = load(path)
    assert checksum(model) == path.read_bytes()[-32:].hex()
    assert (model.method, model.tags, list(model.assessment.dropped)) == (
        method,
        ("T0", "T1", "T2", "T3"),
        ["T4"],
    )
    assert model.parts == {"predictive": 4, "classic": 1}[method]
    assert lines(Scorer(model).score(ROWS)) == lines(Scorer(model).step_through(ROWS)) == expected(method)


def test_a_stored_journal_opens_whole_and_replays(tmp_path):
    """It holds the rows under the predictive model, then again under the classic one."""
    path = shutil.copy(STORED / "journal.sqlite", tmp_path)
    outcome = replay_journal(path, load(STORED / "predictive.lwm"))
    assert (outcome.difference, outcome.rows, len(outcome.models)) == (None, {"unit": 2 * len(ROWS)}, 2)
    np.testing.assert_array_equal(journal_history(path).values[: len(ROWS)], ROWS[:, :4])
    with Journal(path) as journal:
        recorded = [line for stretch in journal.stretches() for line in lines(stretch.scores)]
        events = [(event.kind, event.monitor) for event in journal.events_after(0)]
    assert recorded == expected("predictive") + expected("classic")
    assert events == [("raised", "unit"), ("cleared", "unit")] * 2
