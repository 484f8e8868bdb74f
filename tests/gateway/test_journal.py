"""The journal under a real monitor group, fed directly so that hours of samples take a moment."""

import sqlite3
from contextlib import closing, contextmanager
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lagwatch.runtime.config import MonitorSettings
from lagwatch.runtime.gateway.group import Group
from lagwatch.runtime.gateway.models import load_fitted
from lagwatch.runtime.gateway.monitor import Monitor
from lagwatch.runtime.health import Health
from lagwatch.runtime.journal import writer
from lagwatch.runtime.journal.reader import Journal
from lagwatch.runtime.journal.writer import JournalWriter
from lagwatch.runtime.reading import Reading
from lagwatch.shared_format import InputError, load, save
from lagwatch.shared_format.model_file import checksum
from lagwatch.tools.journal_history import journal_history
from lagwatch.tools.journal_replay import replay_journal
from tests.support.models import make_model, process_rows
from tests.support.plc import node, wait_until

START = 1_700_000_000_000_000
SECOND = 1_000_000
MODEL, NEWER = make_model(method="predictive"), make_model(lags=1)


def fitted(model, name="unit"):
    tags = {tag: node(tag) for tag in model.columns}
    monitor = MonitorSettings(name=name, model="unit.lwm", tags=tags)
    return monitor, load_fitted(monitor, None, lambda _: (model, checksum(model)))


@contextmanager
def recording(path, *, names=("unit",), start=START, max_bytes=10**9):
    health = Health()
    monitors = [Monitor(each, {None: ready}) for each, ready in (fitted(MODEL, name) for name in names)]
    with JournalWriter(path, max_bytes, 1, health) as journal:
        group = Group(monitors, SimpleNamespace(health=health), journal, None)

        def feed(rows):
            for row in rows:
                group.on_sample(rig.time, Reading(row, None), "")
                rig.time += SECOND

        def swap(model):
            group.replace_model(monitors[0], None, fitted(model)[1])

        rig = SimpleNamespace(feed=feed, swap=swap, time=start, writer=journal, health=health)
        yield rig


def edit(path, statement, *values):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement, values).fetchone()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "journal.sqlite"


@pytest.fixture
def written(path):
    with recording(path) as rig:
        rig.feed(process_rows(100, 5))
    return path


@settings(max_examples=25)
@given(
    st.lists(
        st.lists(st.sampled_from(["rows", "hole", "outage", "fault", "swap"]), max_size=6),
        min_size=1,
        max_size=3,
    ),
    st.data(),
)
def test_any_stretch_replays_across_restarts_and_model_changes(tmp_path_factory, runs, data):
    path, time, count = tmp_path_factory.mktemp("journal") / "journal.sqlite", START, 0
    for steps in runs:
        with patch.object(writer, "MAX_SEGMENT_BYTES", 700), recording(path, start=time) as rig:
            for step in ["rows", *steps]:
                if step == "swap":
                    rig.swap(NEWER)
                rows = process_rows(9, 5, count) + (step == "fault") * np.array([0, 30, 0, 0, 0])
                rows[2:5, : {"hole": 1, "outage": 5}.get(step, 0)] = np.nan
                rig.feed(rows)
                count += len(rows)
        time = rig.time
    whole = replay_journal(path, MODEL)
    assert (whole.difference, whole.rows["unit"]) == (None, count)
    first = data.draw(st.integers(0, 8))
    last = data.draw(st.integers(first + 1, count))
    part = replay_journal(path, MODEL, start=START + first * SECOND, end=START + last * SECOND)
    assert (part.difference, part.rows["unit"]) == (None, last - first)


@pytest.mark.parametrize(
    ("table", "column", "byte"),
    [
        ("blocks", "samples", 0),  # the last bit of a value, which need not change any result
        ("blocks", "samples", 2006),
        ("blocks", "results", 1000),
        ("blocks", "results", 1018),
        ("blocks", "times", 87),
        ("checkpoints", "state", 3),
        ("checkpoints", "places", 0),
    ],
)
def test_one_changed_bit_is_caught(written, table, column, byte):
    row, blob = edit(written, f"SELECT rowid, {column} FROM {table} ORDER BY length({column}) DESC")
    changed = bytearray(blob)
    changed[byte % len(blob)] ^= 1
    edit(written, f"UPDATE {table} SET {column} = ? WHERE rowid = ?", changed, row)
    assert replay_journal(written, MODEL).difference.startswith("Row ")
    with pytest.raises(InputError, match="damaged"):
        journal_history(written)


def test_replay_command_names_the_first_wrong_row(written, tmp_path, lagwatch):
    save(MODEL, tmp_path / "unit.lwm")
    assert lagwatch("replay", tmp_path / "unit.lwm", written).code == 0
    row, blob = edit(written, "SELECT id, samples FROM blocks ORDER BY id DESC")
    edit(written, "UPDATE blocks SET samples = ? WHERE id = ?", blob[:-8] + np.float64(51).tobytes(), row)
    outcome = lagwatch("replay", tmp_path / "unit.lwm", written)
    assert outcome.code == 1
    assert "Row 99 of unit" in outcome.out


def test_a_model_that_was_not_in_force_does_not_pass(path):
    with recording(path) as rig:
        rig.feed(process_rows(10, 5))
        rig.swap(NEWER)
        rig.feed(process_rows(10, 5))
    assert "never in force" in replay_journal(path, make_model(lags=3)).difference
    assert "not in force during" in replay_journal(path, NEWER, end=START + 10 * SECOND).difference
    with pytest.raises(InputError, match="no rows in that period"):
        replay_journal(path, MODEL, end=START)


def latest_time(path):
    return int.from_bytes(edit(path, "SELECT times FROM blocks ORDER BY id DESC")[0][-8:], "little")


def test_the_cap_holds_and_what_is_left_replays_and_events_stay(path, monkeypatch):
    monkeypatch.setattr(writer, "COMMIT_SECONDS", 0.01)
    rows, cap = process_rows(1000, 5), 1_000_000
    with recording(path) as rig:
        rig.feed(np.vstack([rows[:10] + np.array([0, 30, 0, 0, 0]), *[rows] * 25]))
    assert path.stat().st_size > cap
    with recording(path, start=rig.time, max_bytes=cap) as rig:
        rig.feed(rows[:1])
    with recording(path, start=rig.time, max_bytes=cap) as rig:
        rig.swap(NEWER)
        for _ in range(20):
            rig.feed(rows)
            wait_until(lambda: latest_time(path) == rig.time - SECOND)
            sizes = {file.name: file.stat().st_size for file in path.parent.iterdir()}
            assert sum(sizes.values()) <= cap, sizes
    outcome = replay_journal(path, NEWER)
    assert outcome.difference is None
    assert 8000 < outcome.rows["unit"] < 20_000
    assert edit(path, "SELECT count(*) FROM models") == (1,)
    with Journal(path) as journal:
        assert journal.events_after(0)[0].time < START + 10 * SECOND


def test_history_has_the_samples_with_a_gap_for_each_break(path):
    rows = process_rows(40, 5)
    rows[3, 1] = rows[10:13] = np.nan
    with recording(path) as rig:
        rig.feed(rows[:20])
        rig.time -= 5 * SECOND  # the clock is set back
        rig.feed(rows[20:30])
    with recording(path, start=START + 1000 * SECOND) as rig:
        rig.feed(rows[30:])
    history, gap = journal_history(path), np.full((1, 5), np.nan)
    np.testing.assert_array_equal(
        history.values[:], np.vstack([rows[:10], gap, rows[13:20], gap, rows[25:30], gap, rows[30:]])
    )
    assert (np.diff(history.times) > 0).all()
    assert (history.tags, history.units, history.period) == (MODEL.columns, MODEL.units, 1.0)
    assert history.missing == {"T1": 1}


def test_train_and_score_read_one_monitor_of_a_journal(path, tmp_path, lagwatch):
    with recording(path, names=("east", "west")) as rig:
        rig.feed(process_rows(1500, 5))
    model = tmp_path / "new.lwm"
    assert "--monitor: east, west" in lagwatch("train", path, "-o", model).err
    assert "did you mean west" in lagwatch("train", path, "-o", model, "--monitor", "wets").err
    assert lagwatch("train", path, "-o", model, "--monitor", "west").code == 0
    assert (load(model).columns, load(model).period) == (MODEL.columns, 1.0)
    assert lagwatch("score", model, path, "-o", tmp_path / "out.csv", "--monitor", "west").code == 0
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 1501


def test_a_journal_is_fitted_to_a_model_of_other_tags_or_period(written, tmp_path, lagwatch):
    def score(model):
        save(model, tmp_path / "m.lwm")
        return lagwatch("score", tmp_path / "m.lwm", written)

    assert "100 (98 ok, 2 warming)" in score(make_model(3, 2, 2)).out
    assert "20 (18 ok, 2 warming)" in score(make_model(period=5.0)).out
    assert "a period of 0.5s is needed" in score(make_model(period=0.5)).err
    assert "T5 is missing" in score(make_model(6)).err


def test_a_bare_date_ends_the_replay_of_a_journal_at_midnight(written, tmp_path, lagwatch):
    save(MODEL, tmp_path / "m.lwm")
    done = lagwatch("replay", tmp_path / "m.lwm", written, "--from", "2023-11-14", "--to", "2023-11-14")
    assert "100 rows agree" in done.out


def test_recent_results_reach_back_over_restarts(path):
    for run in range(4):
        with recording(path, names=("east", "west"), start=START + run * 10 * SECOND) as rig:
            rig.feed(process_rows(10, 5))
    with Journal(path) as journal:
        west = [result for result in journal.recent_results(20) if result.monitor == "west"]
    assert [result.time for result in west] == [START + tick * SECOND for tick in range(20, 40)]
    assert west[-1].t2_limit == MODEL.limits.t2


def test_event_ids_rise_even_in_a_new_journal(path):
    ids = []
    for _ in range(2):
        with recording(path) as rig:
            rig.feed(process_rows(10, 5) + np.array([0, 30, 0, 0, 0]))
            (event,) = rig.writer.events.after(0)
        with Journal(path) as journal:
            assert journal.latest_events(5, "unit") == [event]
        ids.append(event.id)
        path.unlink()
    assert ids[0] < ids[1] < 2**53


def test_a_newer_format_is_refused_and_left_alone(written):
    edit(written, "PRAGMA user_version = 2")
    content = written.read_bytes()
    with pytest.raises(InputError, match="upgrade lagwatch"):
        replay_journal(written, MODEL)
    with pytest.raises(InputError, match="upgrade lagwatch"), recording(written):
        pass
    assert written.read_bytes() == content


def test_a_damaged_journal_is_kept_and_a_new_one_begins(written):
    damaged = written.read_bytes()[:5000]
    written.write_bytes(damaged)
    with pytest.raises(InputError, match="cannot read the journal"):
        replay_journal(written, MODEL)
    with recording(written) as rig:
        rig.feed(process_rows(7, 5))
    assert replay_journal(written, MODEL).rows["unit"] == 7
    assert [kept.read_bytes() for kept in written.parent.glob("journal-damaged-*.sqlite")] == [damaged]


@pytest.mark.parametrize("moved", [False, True], ids=["deleted", "moved"])
def test_a_journal_taken_from_a_running_gateway_is_followed_by_a_new_one_with_the_alarm(path, moved, caplog):
    faulty, elsewhere = process_rows(20, 5) + np.array([0, 30, 0, 0, 0]), path.with_name("old.sqlite")
    with recording(path) as rig:
        rig.feed(faulty)
        wait_until(lambda: edit(path, "SELECT total(length(times)) / 8 FROM blocks") == (20,))
        (raised,) = rig.writer.events.after(0)
        path.rename(elsewhere) if moved else path.unlink()
        rig.feed(faulty[:1])
        wait_until(lambda: "deleted or moved" in caplog.text)
        rig.feed(faulty[:7])
    assert not rig.health.journal_problem
    assert replay_journal(path, MODEL).rows["unit"] == 7
    with Journal(path) as journal:
        assert journal.events_after(0) == [raised]
    if moved:
        assert replay_journal(elsewhere, MODEL).rows["unit"] == 20
