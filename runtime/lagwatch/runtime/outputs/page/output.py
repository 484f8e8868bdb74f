"""Serves the page's files, and the JSON that its scripts ask for each second."""

import logging
import math
import socket
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from lagwatch.runtime.journal.reader import Journal
from lagwatch.runtime.outputs.base import Context, MonitorView
from lagwatch.runtime.outputs.health import HealthCheck, Trouble
from lagwatch.runtime.outputs.latest import Latest
from lagwatch.runtime.outputs.page import views
from lagwatch.runtime.outputs.page.trend import Ring, chart_data
from lagwatch.runtime.outputs.payloads import result_fields
from lagwatch.runtime.outputs.settings import PageSettings
from lagwatch.runtime.outputs.web import Query, Reply, Route, WebServer, json_reply
from lagwatch.runtime.records import AlarmEvent, Result
from lagwatch.shared_format import InputError

log = logging.getLogger(__name__)

_RESULTS_KEPT = 90_000  # over all monitors: under 4 MB
_LEAST_KEPT = 720  # for each
_EVENTS_SHOWN = 100
_SPANS = (10, 60, 600, 3600, 8 * 3600, 86_400, 7 * 86_400, 30 * 86_400)
_LEAST_SAMPLES_IN_SPAN = 30
_CONTENT_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


class PageOutput:
    def __init__(self, settings: PageSettings, context: Context, troubles: list[Trouble]) -> None:
        self._settings, self._context = settings, context
        self._latest = Latest(context.monitors)
        self._health = HealthCheck(context, self._latest, troubles)
        self._kept = max(_RESULTS_KEPT // len(context.monitors), _LEAST_KEPT)
        self._rings = {name: Ring(self._kept) for name in context.monitors}
        self._rings_lock = threading.Lock()

    async def start(self) -> None:
        self._refill_charts()
        routes = {
            "/api/overview": self._overview,
            "/api/monitor": self._monitor,
            "/health": self._health.reply,
        }
        self._web = WebServer(self._settings, _file_routes() | routes)
        log.info("Live page: %s", self._web.url)

    def publish(self, results: Sequence[Result], events: Sequence[AlarmEvent]) -> None:
        self._latest.update(results)
        with self._rings_lock:
            for result in results:
                self._rings[result.monitor].add(result)

    async def stop(self) -> None:
        self._web.close()

    def _refill_charts(self) -> None:
        # The gateway reports a journal that cannot be read; the charts then start empty.
        with suppress(InputError), Journal(self._context.config.journal_path) as journal:
            for result in journal.recent_results(self._kept):
                if result.monitor in self._rings:
                    self._rings[result.monitor].add(result)

    def _overview(self, _query: Query) -> Reply:
        return json_reply(
            {
                "gateway": socket.gethostname(),
                "now": time.time(),
                "problems": self._health.gateway_problems(),
                "monitors": [views.tile(name, self._latest) for name in self._context.monitors],
            }
        )

    def _monitor(self, query: Query) -> Reply:
        if (monitor := self._context.monitors.get(query.get("name", ""))) is None:
            raise InputError("`name` must be the name of a monitor.")
        name, now, spans = monitor.name, time.time(), self._spans(monitor)
        span = _seconds(query, "span", spans[min(1, len(spans) - 1)])
        end = min(_seconds(query, "around", now) + span / 2, now)
        with self._rings_lock:
            rows = self._rings[name].rows()
        result = self._latest.current(name)
        return json_reply(
            {
                "name": name,
                "now": now,
                "states": views.states(name, self._latest),
                "result": result and result_fields(result),
                "model": views.model_facts(monitor),
                "episodes": self._episodes(name),
                "span": span,
                "spans": spans,
                "trend": chart_data(rows, monitor.period, span, end),
            }
        )

    def _episodes(self, name: str) -> list[dict[str, Any]] | None:
        """None if the journal cannot be read, which must not take the live values off the page."""
        try:
            return views.episodes(self._context.events.latest(_EVENTS_SHOWN, name))
        except InputError:
            return None

    def _spans(self, monitor: MonitorView) -> list[float]:
        """Those that the ring can fill."""
        least, most = _LEAST_SAMPLES_IN_SPAN * monitor.period, self._kept * monitor.period
        return [span for span in _SPANS if least <= span <= most] or [most]


def _seconds(query: Query, key: str, default: float) -> float:
    try:
        seconds = float(query.get(key, default))
    except ValueError:
        seconds = math.nan
    if not 1e-3 <= seconds < 1e11:
        raise InputError(f"`{key}` must be a positive number of seconds.")
    return seconds


def _file_routes() -> dict[str, Route]:
    """Read once: no request ever names a path on disk."""
    folder = Path(__file__).with_name("static")
    routes = {
        f"/{path.relative_to(folder).as_posix()}": _file_route(path)
        for path in folder.rglob("*")
        if path.suffix in _CONTENT_TYPES
    }
    return routes | {"/": routes["/index.html"]}


def _file_route(path: Path) -> Route:
    reply = Reply(path.read_bytes(), f"{_CONTENT_TYPES[path.suffix]}; charset=utf-8")
    return lambda _query: reply
