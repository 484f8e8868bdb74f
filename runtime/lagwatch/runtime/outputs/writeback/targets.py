"""The nodes that may be written, and each value in its node's exact type."""

import math
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np
from asyncua import ua
from msgspec.structs import asdict

from lagwatch.runtime.config import Config
from lagwatch.runtime.opcua.connection import Connection
from lagwatch.runtime.opcua.failures import status_name
from lagwatch.runtime.opcua.nodes import parse_node
from lagwatch.runtime.outputs.payloads import top_tag
from lagwatch.runtime.records import Result
from lagwatch.shared_format import InputError
from lagwatch.shared_format.names import near_matches
from lagwatch.shared_format.results import SCORED, STATUS_NAMES, Status

Type = ua.VariantType
_INTEGERS = {Type.SByte, Type.Byte, Type.Int16, Type.UInt16, Type.Int32, Type.UInt32, Type.Int64, Type.UInt64}
_REALS = {Type.Float, Type.Double}  # no other type can say "no value"
_FLAGS = {Type.Boolean} | _INTEGERS | _REALS
_FITTING_TYPES = {
    **dict.fromkeys(("heartbeat", "alarm", "valid", "healthy"), (_FLAGS, "a Boolean or a number")),
    **dict.fromkeys(("t2", "spe", "t2_limit", "spe_limit"), (_REALS, "a Float or a Double")),
    "status": (_INTEGERS | _REALS | {Type.String}, "a number or a String"),
    "top_tag": ({Type.String}, "a String"),
}
_BUILT_IN = {ua.NodeId(kind.value): kind for kind in _FLAGS | {Type.String}}
_FLOAT_MAX = float(np.finfo(np.float32).max)
_WRITABLE = 1 << ua.AccessLevel.CurrentWrite


class Wanted(NamedTuple):
    monitor: str  # empty for the heartbeat
    key: str
    node: str

    def __str__(self) -> str:
        return f"`{self.key}`{f' of {self.monitor}' if self.monitor else ''} ({self.node})"


class Target(NamedTuple):
    wanted: Wanted
    node: ua.NodeId
    type: ua.VariantType

    def write_value(self, value: Any) -> ua.WriteValue:
        if self.type == Type.String:
            value = STATUS_NAMES[value] if self.wanted.key == "status" else value
        elif self.type == Type.Float:
            value = _FLOAT_MAX if value > _FLOAT_MAX else float(value)
        else:
            value = (bool if self.type == Type.Boolean else float if self.type == Type.Double else int)(value)
        # Many servers refuse a write that carries a timestamp or a status.
        bare = ua.DataValue(ua.Variant(value, self.type), StatusCode=None)
        return ua.WriteValue(NodeId=self.node, AttributeId=ua.AttributeIds.Value, Value=bare)


def written_values(result: Result | None) -> dict[str, Any]:
    """Before the first result the alarm is left alone: it may be one that outlives a restart."""
    if result is None:
        nothing = {"valid": False, "healthy": False, "status": Status.INVALID, "top_tag": ""}
        return nothing | dict.fromkeys(("t2", "spe"), math.nan)
    return {
        "valid": result.code in SCORED,
        "healthy": result.code in SCORED and not result.alarm,
        "status": result.code,
        "top_tag": top_tag(result.top_tags),
    } | {key: getattr(result, key) for key in ("alarm", "t2", "spe", "t2_limit", "spe_limit")}


def wanted_nodes(config: Config) -> list[Wanted]:
    """The heartbeat first. InputError for what is wrong whatever the server holds."""
    settings, names = config.outputs.writeback, {monitor.name for monitor in config.monitors}
    assert settings
    wanted = [Wanted("", "heartbeat", settings.heartbeat)]
    for name, nodes in settings.monitors.items():
        if name not in names:
            raise InputError(f"in outputs.writeback: no monitor is named {name!r}{near_matches(name, names)}")
        wanted += [Wanted(name, key, node) for key, node in asdict(nodes).items() if node]
    if clashes := _clashes(config, wanted, parse_node):
        raise InputError("in outputs.writeback: " + "; ".join(clashes.values()))
    return wanted


def _clashes(config: Config, wanted: list[Wanted], identify: Callable[[str], Hashable]) -> dict[Wanted, str]:
    uses = {identify(node): "an input" for node in _input_nodes(config)}
    clashes = {}
    for each in wanted:
        if (node := identify(each.node)) is not None and node in uses:
            clashes[each] = f"{each} is also {uses[node]}; give it a node of its own"
        uses.setdefault(node, str(each))
    return clashes


def _input_nodes(config: Config) -> Iterator[str]:
    for monitor in config.monitors:
        yield from monitor.tags.values()
        yield from (extra.node for extra in (monitor.run_when, monitor.mode) if extra)


async def find_targets(connection: Connection, config: Config) -> tuple[list[Target], list[str]]:
    """The nodes that can be written on this session, and what is wrong with the others. Writes nothing."""
    wanted = wanted_nodes(config)
    # The same node may be spelt with an index in one place and a URI in another.
    problems = _clashes(config, wanted, connection.resolve)
    nodes = [connection.resolve(each.node) or ua.NodeId() for each in wanted]
    attributes = (ua.AttributeIds.DataType, ua.AttributeIds.Value, ua.AttributeIds.UserAccessLevel)
    facts = [await connection.read_attribute(nodes, attribute) for attribute in attributes]
    targets = []
    for each, node, data_type, value, access in zip(wanted, nodes, *facts, strict=True):
        # A vendor's own data type shows what it is built on in the value.
        kind = _BUILT_IN.get(data_type.to_python(), value.Value.VariantType if value.Value else Type.Null)
        fitting, needed = _FITTING_TYPES[each.key]
        if data_type.StatusCode and not data_type.StatusCode.is_good():
            problems[each] = (
                f"{each} is no variable of this server ({status_name(data_type.StatusCode.value)})"
            )
        elif kind not in fitting or (value.Value and value.Value.is_array):
            problems[each] = f"{each} must be {needed}, not {'an array' if kind in fitting else kind.name}"
        elif access.to_python() is not None and not access.to_python() & _WRITABLE:
            problems[each] = f"{each} is read-only for this login"
        elif each not in problems:
            targets.append(Target(each, node, kind))
    return targets, list(problems.values())
