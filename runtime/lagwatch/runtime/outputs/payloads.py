"""Results and alarm events as other programs and people read them."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import asdict

from lagwatch.runtime.diagnosis import Blame
from lagwatch.runtime.records import AlarmEvent, Result
from lagwatch.shared_format.clock import to_datetime


def result_fields(result: Result) -> dict[str, Any]:
    return _common_fields(result) | {
        "exceeds": result.exceeds,
        "alarm": result.alarm,
        "missing": result.missing,
        "reason": result.reason,
    }


def event_fields(event: AlarmEvent) -> dict[str, Any]:
    return {"id": event.id, "kind": event.kind} | _common_fields(event) | {"model": event.model}


def _common_fields(record: Result | AlarmEvent) -> dict[str, Any]:
    return {
        "monitor": record.monitor,
        "time": to_datetime(record.time),
        "status": record.status,
        "t2": record.t2,
        "spe": record.spe,
        "t2_limit": record.t2_limit,
        "spe_limit": record.spe_limit,
        "top_tags": [asdict(blame) | {"direction": blame.direction} for blame in record.top_tags],
    }


def top_tag(blames: Sequence[Blame]) -> str:
    return blames[0].tag if blames else ""
