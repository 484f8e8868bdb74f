"""What the page says about a monitor, as plain data."""

from collections.abc import Sequence
from typing import Any

from lagwatch.runtime.outputs.base import MonitorView
from lagwatch.runtime.outputs.latest import Latest
from lagwatch.runtime.outputs.payloads import event_fields, top_tag
from lagwatch.runtime.records import AlarmEvent


def states(name: str, latest: Latest) -> list[str]:
    """All that is worth saying, most urgent first: an alarm and bad data can hold at once."""
    result = latest.current(name)
    quality = "stale" if latest.is_stale(name) else result.status if result else "warming"
    shown = [] if quality == "ok" else [quality]
    if result and result.alarm:
        return ["alarm", *shown]
    return [*shown, "exceeds"] if result and result.exceeds else [quality]


def tile(name: str, latest: Latest) -> dict[str, Any]:
    result = latest.current(name)
    return {
        "name": name,
        "states": states(name, latest),
        "share_of_limit": result and max(result.t2 / result.t2_limit, result.spe / result.spe_limit),
        "top_tag": top_tag(result.top_tags if result else ()) or None,
    }


def model_facts(monitor: MonitorView) -> dict[str, Any]:
    model = monitor.model
    return {
        "method": model.method,
        "tags": len(model.used),
        "period": monitor.period,
        "on_delay": model.alarm.on_delay,
        "trained_to": model.provenance.trained_to,
        "checksum": monitor.checksum,
    }


def episodes(newest_first: Sequence[AlarmEvent]) -> list[dict[str, Any]]:
    """Each raised alarm with the event that cleared it, if there is one."""
    return [
        {
            "raised": event_fields(event),
            "cleared": event_fields(after) if after and after.kind == "cleared" else None,
        }
        for after, event in zip([None, *newest_first], newest_first, strict=False)
        if event.kind == "raised"
    ]
