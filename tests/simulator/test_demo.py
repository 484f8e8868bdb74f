import re
import signal
import tempfile

import pytest

from lagwatch.tools.demo import story
from lagwatch.tools.simulator.faults import FAULTS
from lagwatch.tools.simulator.plant import Plant
from tests.support.plc import free_port
from tests.support.simulator import command_process

BLAMED = FAULTS[story.FIRST_FAULT].tags[0]


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The demo's working and temporary folder, which it must leave empty."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    yield tmp_path
    assert not list(tmp_path.iterdir())


def test_once_goes_the_whole_way(lagwatch, scratch):
    outcome = lagwatch("demo", "--once")
    assert outcome.code == 0, outcome.err
    assert "false alarm" not in outcome.err
    assert re.search(r"Live page: http://127\.0\.0\.1:\d+/", outcome.out)
    assert re.search(rf"ALARM .*\n.*{BLAMED} is high", outcome.out)
    assert int(re.search(r"all (\d+) samples agree", outcome.out)[1]) > 20


def test_a_fault_that_raises_no_alarm_fails_the_demo(lagwatch, scratch, monkeypatch):
    monkeypatch.setattr(Plant, "inject", lambda *_: None)
    monkeypatch.setattr(story, "_CALM_SAMPLES", 1)
    monkeypatch.setattr(story, "_PATIENCE", 32)
    outcome = lagwatch("demo", "--once")
    assert outcome.code == 1
    assert "raised no alarm" in outcome.err
    assert "agree" not in outcome.out


def test_an_alarm_that_blames_the_wrong_tag_fails_the_demo(lagwatch, scratch, monkeypatch):
    monkeypatch.setitem(FAULTS, story.FIRST_FAULT, FAULTS[story.FIRST_FAULT]._replace(tags=("PI101",)))
    monkeypatch.setattr(story, "_CALM_SAMPLES", 1)
    outcome = lagwatch("demo", "--once")
    assert outcome.code == 1
    assert f"blamed {BLAMED}" in outcome.err


def test_without_once_it_goes_on_until_ctrl_c_and_then_replays(scratch):
    with command_process(scratch, "demo", "--port", free_port()) as process:
        assert any("More faults follow" in line for line in process.stdout)
        process.send_signal(signal.SIGINT)
        assert "agree with the trainer" in process.stdout.read()
        assert process.wait(60) == 0
