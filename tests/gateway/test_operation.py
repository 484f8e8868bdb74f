"""The gateway as a process that is started, fed new models, starved and killed."""

import fcntl
import logging
import os
import resource
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
from contextlib import closing
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import msgspec
import numpy as np
import pytest

from lagwatch import runtime
from lagwatch.runtime.gateway import dispatch, process, reload
from lagwatch.runtime.journal.reader import Journal
from lagwatch.shared_format import save
from lagwatch.shared_format.model import Limits
from tests.support.gateway import Gateway, GatewayProcess
from tests.support.models import make_model
from tests.support.plc import wait_until


def recorded_ticks(journal):
    if not journal.exists():
        return 0
    with closing(sqlite3.connect(journal)) as database:
        made = database.execute("SELECT 1 FROM sqlite_schema WHERE name = 'blocks'").fetchone()
        return made and database.execute("SELECT total(length(times)) / 8 FROM blocks").fetchone()[0]


def test_systemd_is_told_the_folder_is_locked_and_sigterm_is_clean(
    plc, configure, journal, replayed, lagwatch
):
    config = configure(plc.url)
    with tempfile.TemporaryDirectory() as short, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(address := f"{short}/notify")
        manager.settimeout(120)
        with GatewayProcess(
            config, env=os.environ | {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "900000"}
        ) as gateway:
            assert [manager.recv(64) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
            gateway.next(status="ok")
            second = lagwatch("run", config, "--samples", 1)
            assert second.code == 2
            assert "in use by another gateway" in second.err
            gateway.process.send_signal(signal.SIGHUP)
            wait_until(lambda: "Model files are watched" in gateway.log)
            sessions = plc.stats["open"]
            assert gateway.terminate() == 0
    assert plc.stats["open"] < sessions
    assert "Traceback" not in gateway.log
    assert [path.name for path in journal.parent.iterdir()] == ["journal.sqlite"]
    assert replayed() == len(gateway.results)
    assert {"monitor", "time", "status", "t2", "spe", "t2_limit", "spe_limit", "exceeds", "alarm"} < set(
        gateway.results[0]
    )
    assert gateway.results[0]["t2"] is None


def test_kill_9_leaves_a_whole_journal_and_the_alarm_survives(plc, configure, journal, replayed, model):
    config = configure(plc.url)
    with GatewayProcess(config) as first:
        plc.set("T1", bias=30)
        assert first.next(alarm=True, status="ok")["top_tag"] == "T1"
        seen = len(first.results)
        wait_until(lambda: recorded_ticks(journal) >= seen)
        first.more(3)
    before = replayed()
    assert before >= seen
    plc.set("T1", bias=0)
    with Gateway(config) as second:
        second.next(alarm=False)
    assert all(result.alarm for result in second.results[: model.lags + model.alarm.off_delay - 1])
    with Journal(journal) as opened:
        assert [event.kind for event in opened.events_after(0)] == ["raised", "cleared"]
    assert replayed() == before + len(second.results)


def test_a_new_model_is_swapped_in_and_bad_ones_are_refused(plc, configure, tmp_path, model, replayed):
    path, first = tmp_path / "unit.lwm", make_model(tags=4, dropped=(2,), period=model.period)
    newer = make_model(lags=1, period=model.period, limits=Limits(t2=20.0, spe=10.0))
    off_by_a_bit = msgspec.structs.replace(
        newer, eigenvalues=np.nextafter(newer.eigenvalues, 0) * (1 - 1e-15)
    )
    with Gateway(configure(plc.url, model=first)) as gateway:
        plc.set("T1", bias=30)
        gateway.next(alarm=True)
        for spoil, cause in (
            (lambda: path.write_bytes(path.read_bytes()[:-9]), "checksum"),
            (lambda: save(off_by_a_bit, path), "self-test"),
            (lambda: save(make_model(period=7.0), path), "period"),
        ):
            spoil()
            wait_until(lambda cause=cause: cause in gateway.health.model_problem)
            gateway.next(status="ok", t2_limit=first.limits.t2)
        save(newer, path)
        gateway.next(status="ok", t2_limit=20, alarm=True)
        wait_until(lambda: not gateway.health.model_problem)
    assert [event.kind for event in gateway.events] == ["raised"]
    assert replayed() == len(gateway.results)


def test_a_full_disk_does_not_stop_scoring_or_lose_an_alarm(plc, configure, journal, replayed):
    with GatewayProcess(configure(plc.url)) as gateway:
        wait_until(lambda: recorded_ticks(journal))
        # With this limit, each write to a file fails.
        limits = resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (1, limits[1]))
        wait_until(lambda: "not being recorded" in gateway.log)
        plc.set("T1", bias=30)
        gateway.next(alarm=True)
        gateway.more(15)
        resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, limits)
        wait_until(lambda: "recording again" in gateway.log)
        gateway.next(status="ok")
        assert gateway.terminate() == 0
    assert 0 < replayed() < len(gateway.results)
    with Journal(journal) as opened:
        assert [event.kind for event in opened.events_after(0)] == ["raised"]


def test_it_starts_on_a_full_disk(plc, configure):
    config = configure(plc.url)
    with Gateway(config) as first:
        plc.set("T1", bias=30)
        first.next(alarm=True)
    full = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (1, 1))
    with GatewayProcess(
        config, preexec_fn=full, env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    ) as gateway:
        gateway.next(status="ok")
        assert gateway.terminate() == 0
    assert gateway.results[0]["alarm"]
    assert "not being recorded" in gateway.log


def test_the_systemd_unit_is_sound(tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("needs systemd-analyze")
    unit = (Path(__file__).parents[2] / "deploy" / "lagwatch.service").read_text()
    (tmp_path / "lagwatch.service").write_text(unit.replace("/opt/lagwatch/bin/lagwatch", sys.executable))
    verdict = subprocess.run(
        ["systemd-analyze", "verify", tmp_path / "lagwatch.service"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "lagwatch.service" not in verdict.stderr


def test_a_blocked_stdout_reader_does_not_hold_up_sampling(plc, configure, journal):
    with GatewayProcess(
        configure(plc.url, model=make_model(period=0.02)), "--samples", 80, read=False
    ) as gateway:
        fcntl.fcntl(gateway.process.stdout, fcntl.F_SETPIPE_SZ, 4096)
        wait_until(lambda: recorded_ticks(journal) == 80)
        gateway.start_reading()
        assert gateway.wait() == 0
    assert len(gateway.results) == 80


def test_a_reader_that_leaves_ends_the_gateway(plc, configure):
    with GatewayProcess(configure(plc.url), read=False) as gateway:
        assert gateway.process.stdout.readline()
        gateway.process.stdout.close()
        assert gateway.wait() == 1
    assert "Traceback" not in gateway.log


def test_stuck_and_failing_outputs_hurt_only_themselves(plc, configure, monkeypatch, caplog):
    monkeypatch.setattr(dispatch, "MAX_BACKLOG", 20)
    release = threading.Event()

    class Faulty:
        def __init__(self, fault):
            self.publish = lambda results, events: fault()

        async def start(self):
            pass

        stop = start

    with Gateway(configure(plc.url), outputs=[Faulty(release.wait), Faulty(lambda: 1 / 0)]) as gateway:
        wait_until(lambda: gateway.health.dropped_results)
        gateway.next(status="ok")
        release.set()
    assert sum("sampling goes on" in line for line in caplog.messages) == 1


def test_first_start_from_a_read_only_install(plc, configure, tmp_path):
    install = tmp_path / "install"
    copy = install / "lagwatch" / "runtime"
    shutil.copytree(Path(runtime.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "kernel" / "__pycache__").touch(0o444)  # a file in the cache folder's place stops root too
    home = {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull, "PYTHONPATH": str(install)}
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | home
    command = [sys.executable, "-m", "lagwatch.tools", "run", configure(plc.url), "--samples", "1"]
    first, second = (
        subprocess.run(command, env=env, capture_output=True, text=True, check=True) for _ in range(2)
    )
    assert "Compiling the scoring kernel" in first.stderr
    assert "Compiling" not in second.stderr
    assert list((tmp_path / "state" / "cache").rglob("*.nbc"))
    check = [sys.executable, "-m", "lagwatch.tools", "check", tmp_path / "gateway.toml", "--watch", "0.1"]
    checked = subprocess.run(check, env=env, capture_output=True, text=True, check=False)
    assert "self-test are right" in checked.stdout
    assert "Compiling" not in checked.stderr


def test_a_new_model_too_large_for_the_memory_leaves_the_old_one(
    plc, configure, tmp_path, model, monkeypatch
):
    monkeypatch.setattr(reload, "load_fitted", Mock(side_effect=MemoryError))
    with Gateway(configure(plc.url)) as gateway:
        gateway.next(status="ok")
        save(model, tmp_path / "unit.lwm")
        wait_until(lambda: "MemoryError" in gateway.health.model_problem)
        gateway.next(status="ok")


def test_a_log_that_nobody_reads_takes_bounded_memory(monkeypatch):
    reader_is_back = threading.Event()
    handler = Mock(level=0, handle=Mock(side_effect=lambda _: reader_is_back.wait()))
    monkeypatch.setattr(logging.getLogger(), "handlers", [handler])
    with process._queued_log():
        for _ in range(2 * process.MAX_LOG_BACKLOG):
            logging.getLogger().error("alarm raised")
        reader_is_back.set()
    assert handler.handle.call_count - process.MAX_LOG_BACKLOG in (0, 1)
