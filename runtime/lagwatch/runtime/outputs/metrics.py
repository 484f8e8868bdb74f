"""Prometheus metrics and the health check. They are worked out when asked for, not on each tick."""

import logging
from collections.abc import Callable, Iterator, Sequence

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.registry import Collector

from lagwatch.runtime.outputs.base import Context
from lagwatch.runtime.outputs.health import HealthCheck, Trouble
from lagwatch.runtime.outputs.latest import Latest
from lagwatch.runtime.outputs.settings import MetricsSettings
from lagwatch.runtime.outputs.web import Query, Reply, WebServer
from lagwatch.runtime.records import AlarmEvent, Result
from lagwatch.shared_format.results import STATUS_NAMES

log = logging.getLogger(__name__)

_RESULT_GAUGES: dict[str, tuple[str, Callable[[Result], float]]] = {
    "t2": ("Hotelling's T2; NaN without a valid window", lambda result: result.t2),
    "spe": ("Squared prediction error; NaN without a valid window", lambda result: result.spe),
    "t2_limit": ("The limit of T2", lambda result: result.t2_limit),
    "spe_limit": ("The limit of SPE", lambda result: result.spe_limit),
    "exceeds": ("1 while either statistic is over its limit", lambda result: result.exceeds),
    "alarm": ("1 while the alarm is active", lambda result: result.alarm),
    "missing_tags": ("Tags without a good value", lambda result: len(result.missing)),
    "result_timestamp_seconds": ("When the newest sample was due", lambda result: result.time / 1e6),
}


class MetricsOutput(Collector):
    def __init__(self, settings: MetricsSettings, context: Context, troubles: list[Trouble]) -> None:
        self._settings, self._context = settings, context
        self._latest = Latest(context.monitors)
        self._health = HealthCheck(context, self._latest, troubles)
        self._results = {name: [0] * len(STATUS_NAMES) for name in context.monitors}
        self._alarms = dict.fromkeys(context.monitors, 0)
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    async def start(self) -> None:
        self._web = WebServer(self._settings, {"/metrics": self._metrics, "/health": self._health.reply})
        log.info("Metrics: %smetrics", self._web.url)

    def publish(self, results: Sequence[Result], events: Sequence[AlarmEvent]) -> None:
        self._latest.update(results)
        for result in results:
            self._results[result.monitor][result.code] += 1
        for event in events:
            if event.kind == "raised":
                self._alarms[event.monitor] += 1

    async def stop(self) -> None:
        self._web.close()

    def _metrics(self, _query: Query) -> Reply:
        return Reply(generate_latest(self._registry), CONTENT_TYPE_PLAIN_0_0_4)

    def collect(self) -> Iterator[Metric]:
        yield from self._gateway_metrics()
        yield from self._result_metrics()
        yield from self._monitor_metrics()

    def _gateway_metrics(self) -> Iterator[Metric]:
        health = self._context.health
        for name, meaning, value in (
            ("healthy", "1 while the health check passes", not self._health.problems()),
            ("connected", "1 while the OPC UA session is open", not health.connection_problem),
            ("journal_ok", "1 while the journal can be written", not health.journal_problem),
            ("read_seconds", "How long the latest read took", health.read_seconds),
            ("lateness_seconds", "How late the latest tick began", health.lateness_seconds),
        ):
            yield GaugeMetricFamily(f"lagwatch_{name}", meaning, value)
        for name, meaning, value in (
            ("connections", "OPC UA sessions opened", health.connections),
            ("ticks", "Sampling ticks", health.ticks),
            ("missed_ticks", "Ticks without a reply in time", health.missed_ticks),
            ("dropped_results", "Results lost to outputs that fell behind", health.dropped_results),
        ):
            yield CounterMetricFamily(f"lagwatch_{name}", meaning, value)

    def _result_metrics(self) -> Iterator[Metric]:
        results = [result for name in self._context.monitors if (result := self._latest.current(name))]
        for name, (meaning, read) in _RESULT_GAUGES.items():
            gauge = GaugeMetricFamily(f"lagwatch_{name}", meaning, labels=["monitor"])
            for result in results:
                gauge.add_metric([result.monitor], read(result))
            yield gauge
        status = GaugeMetricFamily(
            "lagwatch_status", "1 for the status in force", labels=["monitor", "status"]
        )
        blame = GaugeMetricFamily("lagwatch_blame_share", "A top tag's share", labels=["monitor", "tag"])
        for result in results:
            for name in STATUS_NAMES:
                status.add_metric([result.monitor, name], name == result.status)
            for blamed in result.top_tags:
                blame.add_metric([result.monitor, blamed.tag], blamed.share)
        yield from (status, blame)

    def _monitor_metrics(self) -> Iterator[Metric]:
        results = CounterMetricFamily("lagwatch_results", "Results given", labels=["monitor", "status"])
        alarms = CounterMetricFamily("lagwatch_alarms", "Alarms raised", labels=["monitor"])
        models = GaugeMetricFamily(
            "lagwatch_model_info", "The model in force", labels=["monitor", "checksum"]
        )
        for name, monitor in self._context.monitors.items():
            for status, count in zip(STATUS_NAMES, self._results[name], strict=True):
                results.add_metric([name, status], count)
            alarms.add_metric([name], self._alarms[name])
            models.add_metric([name, monitor.checksum], 1)
        yield from (results, alarms, models)
