"""The metrics and the health check."""

import json
import math

from prometheus_client.parser import text_string_to_metric_families

from lagwatch.runtime.outputs import latest
from lagwatch.runtime.outputs.settings import MetricsSettings, PageSettings
from tests.outputs.rig import ALARM, Rig, fetch, result
from tests.support.plc import wait_until

ODD_NAME = '反应器 "1"} \\ 9'


def metrics(port):
    families = text_string_to_metric_families(fetch(port, "/metrics").text)
    return {
        (sample.name.removeprefix("lagwatch_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def metrics_with(port, *key):
    return wait_until(lambda: (found := metrics(port)).get(key) and found)


def test_metrics_follow_the_results(tmp_path, port):
    with Rig(tmp_path, [ODD_NAME], metrics=MetricsSettings(port=port)).running() as rig:
        assert ("alarm", ODD_NAME) not in metrics(port)
        rig.health.missed_ticks = 7
        rig.publish(result(ODD_NAME), result(ODD_NAME, **ALARM))
        found = metrics_with(port, "alarms_total", ODD_NAME)
        assert [found[name, ODD_NAME] for name in ("t2", "spe", "spe_limit", "alarm")] == [2, 50, 20, 1]
        assert found["results_total", ODD_NAME, "ok"] == 2
        assert found["blame_share", ODD_NAME, "TI202"] == 0.75
        assert (found["healthy",], found["missed_ticks_total",]) == (1, 7)

        rig.publish(result(ODD_NAME, "invalid", alarm=True))
        found = metrics_with(port, "status", ODD_NAME, "invalid")
        assert math.isnan(found["t2", ODD_NAME])
        assert (found["alarm", ODD_NAME], found["status", ODD_NAME, "ok"], found["healthy",]) == (1, 0, 0)


def test_health_names_each_problem_and_an_alarm_is_none(tmp_path, port):
    def problems():
        reply = fetch(port, "/health")
        content = json.loads(reply.text)
        assert (reply.status, content["healthy"]) == ((503, False) if content["problems"] else (200, True))
        return content["problems"]

    with Rig(tmp_path, page=PageSettings(port=port)).running() as rig:
        assert problems() == ["Monitor reactor: no result yet"]
        rig.publish(result(**ALARM))
        wait_until(lambda: not problems())
        rig.health.journal_problem = "the disk is full"
        rig.publish(result(status="invalid", reason="the inputs are frozen"))
        wait_until(
            lambda: problems() == ["Journal: the disk is full", "Monitor reactor: the inputs are frozen"]
        )


def test_a_result_that_nothing_follows_turns_invalid(tmp_path, port, monkeypatch):
    with Rig(tmp_path, metrics=MetricsSettings(port=port)).running() as rig:
        rig.publish(result(**ALARM))
        metrics_with(port, "healthy")
        monkeypatch.setattr(latest, "shelf_life", lambda _: 0)
        found = metrics(port)
        assert (found["status", "reactor", "invalid"], found["alarm", "reactor"]) == (1, 1)
        assert math.isnan(found["spe", "reactor"])
        assert "stopped giving results" in fetch(port, "/health").text
