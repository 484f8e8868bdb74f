"""The forms in which rows can be handed to a scorer."""

import gc
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

from lagwatch.runtime import Scorer
from lagwatch.shared_format import InputError
from tests.support.models import make_model, process_rows

MODEL = make_model()
ROWS = process_rows(40, 5, seed=1).round()
NAMES = list(MODEL.columns)


def unaligned(rows):
    return np.frombuffer(b"\0" + rows.tobytes(), offset=1).reshape(rows.shape)


FORMS = {
    "float32": lambda rows: rows.astype(np.float32),
    "integers": lambda rows: rows.astype(np.int64),
    "big-endian": lambda rows: rows.astype(">f8"),
    "column-major": np.asfortranarray,
    "strided": lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
    "reversed": lambda rows: rows[:, ::-1].copy()[:, ::-1],
    "read-only": lambda rows: np.frombuffer(rows.tobytes()).reshape(rows.shape),
    "unaligned": unaligned,
    "lists": lambda rows: rows.tolist(),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_numeric_form_gives_the_same_bits(form):
    scorer = Scorer(MODEL)
    expected = scorer.score(ROWS)
    assert scorer.score(form(ROWS)).first_difference(expected) is None
    assert scorer.step_through(form(ROWS)).first_difference(expected) is None


@pytest.mark.parametrize(
    "row",
    [
        np.zeros(4),
        np.zeros(6),
        np.zeros((5, 1)),
        np.zeros(()),
        [1.0] * 4,
        3.0,
        ["a"] * 5,
        np.zeros(5, complex),
    ],
)
def test_a_wrong_row_is_refused_and_changes_nothing(row):
    scorer = Scorer(MODEL)
    scorer.step_through(ROWS)
    before = scorer.state.to_bytes()
    with pytest.raises(InputError):
        scorer.step(row)
    assert scorer.state.to_bytes() == before


@pytest.mark.parametrize("rows", [ROWS[:, :4], ROWS[0], ROWS[None], [[1.0] * 5, [1.0]]])
def test_a_wrong_table_is_refused(rows):
    with pytest.raises(InputError):
        Scorer(MODEL).score(rows)


def test_an_empty_table_gives_no_results():
    assert len(Scorer(MODEL).extend(ROWS[:0])) == 0


@pytest.mark.parametrize("row", [[50, None, 50, 50, 50], np.ma.masked_equal([50, -1, 50, 50, 50], -1)])
def test_none_and_masked_cells_are_missing(row):
    scorer = Scorer(MODEL)
    scorer.extend(ROWS)
    scorer.step(row)
    assert scorer.status == "degraded"


def test_frames_series_and_dicts_are_matched_by_name():
    scorer = Scorer(MODEL)
    expected = scorer.score(ROWS)
    frame = pd.DataFrame(ROWS, columns=[f" {name.lower()}" for name in NAMES]).iloc[:, ::-1].assign(note="x")
    for table in (frame, pl.DataFrame(frame.to_dict("list"))):
        assert scorer.score(table).first_difference(expected) is None
    for rows in ([row for _, row in frame.iterrows()], frame.to_dict("records")):
        assert Scorer(MODEL).step_through(rows).first_difference(expected) is None
    with pytest.raises(InputError, match=r"T3 is missing \(did you mean T_3"):
        scorer.score(frame.rename(columns={" t3": "T_3"}))


def test_step_leaks_no_reference_and_outlives_its_scorer():
    step, row, converted = Scorer(MODEL).step, ROWS[0], ROWS[0].tolist()
    gc.collect()
    step(converted)
    before = sys.getrefcount(row), sys.getrefcount(converted), sys.getallocatedblocks()
    for _ in range(5000):
        assert step(row) is None and step(converted) is None
    assert (sys.getrefcount(row), sys.getrefcount(converted)) == before[:2]
    assert sys.getallocatedblocks() - before[2] < 500
