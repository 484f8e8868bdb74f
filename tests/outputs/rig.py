"""Runs outputs as the gateway does, but on results that the test makes up."""

import math
import time
import urllib.error
import urllib.request
from contextlib import asynccontextmanager, contextmanager
from functools import cache
from types import SimpleNamespace

from lagwatch.runtime.config import Config, MonitorSettings, OpcUaSettings
from lagwatch.runtime.diagnosis import Blame
from lagwatch.runtime.gateway.dispatch import OutputThread
from lagwatch.runtime.health import Health
from lagwatch.runtime.journal.event_log import LiveEventLog
from lagwatch.runtime.outputs.base import Context
from lagwatch.runtime.outputs.registry import build_outputs
from lagwatch.runtime.outputs.settings import OutputSettings
from lagwatch.runtime.records import Result
from lagwatch.shared_format import Status
from tests.support.models import make_model
from tests.support.simulator import on_thread

BLAMES = (Blame("TI202", 90.0, 0.75, 61.5, 60.0, "°C"), Blame("FI201", 12.0, 0.1, 18.0, 18.4, "m³/h"))
ALARM = {"spe": 50.0, "exceeds": True, "alarm": True, "top_tags": BLAMES}
LONG_PERIOD = 600.0  # so that no result goes stale while a loaded machine keeps the test waiting

_model = cache(make_model)


def result(monitor="reactor", status="ok", **fields):
    statistics = (2.0, 3.0) if status in ("ok", "degraded") else (math.nan, math.nan)
    usual = dict(zip(("t2", "spe"), statistics, strict=True)) | {
        "time": time.time_ns() // 1000,
        "t2_limit": 10.0,
        "spe_limit": 20.0,
        "exceeds": False,
        "alarm": False,
    }
    return Result(monitor=monitor, code=int(Status[status.upper()]), **usual | fields)


class Rig:
    def __init__(self, folder, names=("reactor",), **sections):
        config = Config(
            state_dir=folder,
            opcua=OpcUaSettings(url="opc.tcp://127.0.0.1:4840"),
            monitors=tuple(MonitorSettings(name=name, model=folder / "m.lwm", tags={}) for name in names),
            outputs=OutputSettings(**sections),
        )
        monitors = {
            name: SimpleNamespace(name=name, period=LONG_PERIOD, model=_model(), checksum="c" * 64)
            for name in names
        }
        self.health, self.events = Health(connection_problem=""), LiveEventLog(config.journal_path, 0)
        self.context = Context(config, monitors, self.health, self.events, plc=None)
        self._alarms, self._threads = {}, []

    @contextmanager
    def running(self):
        with on_thread(self._serve()):
            yield self

    @asynccontextmanager
    async def _serve(self):
        self.outputs = build_outputs(self.context)
        threads = [OutputThread(output, self.health, pause=0) for output in self.outputs]
        for thread in threads:
            await thread.start()
        self._threads = threads
        yield
        self._threads = []
        for thread in threads:
            await thread.stop()

    def publish(self, *results):
        """Gives the alarm events that the results cause. They are logged even while nothing runs."""
        events = []
        for each in results:
            if each.alarm != self._alarms.get(each.monitor, False):
                self._alarms[each.monitor] = each.alarm
                events.append(self.events.add(each, "c" * 64))
        for thread in self._threads:
            thread.offer(results, events)
        return events


def fetch(port, path, method="GET", **headers):
    """The reply, whatever its status, with its body as `text`."""
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", headers=headers, method=method)
    try:
        reply = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60)
    except urllib.error.HTTPError as refusal:
        reply = refusal
    with reply:
        return SimpleNamespace(status=reply.status, headers=reply.headers, text=reply.read().decode())
