"""Alarm events as OPC UA conditions, so that a SCADA system's alarm list shows them."""

from datetime import UTC, datetime

from asyncua import ua
from asyncua.common.event_objects import AlarmCondition

from lagwatch.runtime.records import AlarmEvent
from lagwatch.shared_format.clock import to_datetime

_RAISED_SEVERITY, _CLEARED_SEVERITY = 600, 100  # of 1000: an early warning, not a trip


def condition_event(event: AlarmEvent, source: ua.NodeId, notifier: ua.NodeId) -> AlarmCondition:
    active = event.kind == "raised"
    condition = AlarmCondition(source, _message(event), _RAISED_SEVERITY if active else _CLEARED_SEVERITY)
    condition.emitting_node = notifier
    condition.add_property("NodeId", source, ua.VariantType.NodeId)  # the ConditionId
    fields = {
        "EventId": str(event.id).encode(),
        "SourceName": event.monitor,
        "Time": to_datetime(event.time),
        "ReceiveTime": datetime.now(UTC),
        "ConditionName": "Abnormal operation",
        "ConditionClassId": ua.NodeIds.ProcessConditionClassType,
        "ConditionClassName": ua.LocalizedText("ProcessConditionClassType"),
        "BranchId": ua.NodeId(),
        "Quality": ua.StatusCode(),
        "Retain": active,
        "SuppressedOrShelved": False,
    }
    # Nothing can be acknowledged on a read-only server, so no event asks for it.
    states = {
        "EnabledState": (True, "Enabled"),
        "AckedState": (True, "Acknowledged"),
        "ActiveState": (active, "Active" if active else "Inactive"),
    }
    for state, (flag, word) in states.items():
        fields |= {state: ua.LocalizedText(word), f"{state}/Id": flag}
    for name, value in fields.items():
        setattr(condition, name, value)
    return condition


def _message(event: AlarmEvent) -> str:
    if event.kind == "cleared":
        return f"{event.monitor}: alarm cleared{', as the unit has stopped' * (event.status == 'suppressed')}"
    tags = ", ".join(f"{blame.tag} {blame.direction} ({blame.share:.0%})" for blame in event.top_tags)
    return f"{event.monitor}: alarm{tags and '; '}{tags}"
