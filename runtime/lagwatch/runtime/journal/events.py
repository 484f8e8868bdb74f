"""Alarm events as rows of the journal."""

import math
from typing import Any

import msgspec

from lagwatch.runtime.diagnosis import Blame
from lagwatch.runtime.records import AlarmEvent


def event_row(event: AlarmEvent) -> tuple[Any, ...]:
    cells = msgspec.structs.asdict(event) | {"top_tags": msgspec.json.encode(event.top_tags).decode()}
    return tuple(cells.values())


def event_from_row(row: tuple[Any, ...]) -> AlarmEvent:
    cells = dict(zip(AlarmEvent.__struct_fields__, row, strict=True))
    cells["top_tags"] = tuple(Blame(**_with_nan(blame)) for blame in msgspec.json.decode(cells["top_tags"]))
    return AlarmEvent(**_with_nan(cells))


def _with_nan(cells: dict[str, Any]) -> dict[str, Any]:
    # SQLite and JSON both store NaN as null.
    return {name: math.nan if value is None else value for name, value in cells.items()}
