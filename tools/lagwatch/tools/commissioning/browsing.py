"""Describing a server's numeric tags: type, value, quality, unit and whether there is history."""

import math
from collections.abc import Sequence

import msgspec
from asyncua import ua

from lagwatch.runtime.opcua.connection import Connection
from lagwatch.runtime.opcua.failures import status_name
from lagwatch.shared_format import JobError
from lagwatch.shared_format.progress import OnProgress, no_progress
from lagwatch.tools.commissioning.address_space import UNIT_PROPERTY, Browser, Place
from lagwatch.tools.commissioning.catalogue import ServerTag, unique_names

_NUMERIC = range(ua.VariantType.Boolean.value, ua.VariantType.Double.value + 1)
_NEVER_NUMERIC = range(ua.VariantType.String.value, ua.VariantType.DataValue.value + 1)
_ABSTRACT_NUMBERS = (ua.ObjectIds.Number, ua.ObjectIds.Integer, ua.ObjectIds.UInteger)
# Slow PLCs describe nodes far more slowly than they read values, and each request must beat the timeout.
_NODES_PER_READ = 1000


async def list_tags(
    connection: Connection, under: str | None = None, progress: OnProgress = no_progress
) -> list[ServerTag]:
    """Every variable that holds one number or Boolean, sorted by path."""
    places = sorted(await Browser(connection).variables(under, progress), key=lambda place: place.path)
    tags = []
    for start in range(0, len(places), _NODES_PER_READ):
        tags += await _describe(connection, places[start : start + _NODES_PER_READ])
        progress("reading types and units", start / len(places))
    names = unique_names([tag.path for tag in tags], [tag.node for tag in tags])
    return [msgspec.structs.replace(tag, name=name) for tag, name in zip(tags, names, strict=True)]


async def units_of(connection: Connection, nodes: Sequence[ua.NodeId | None]) -> list[str]:
    """Empty where a node does not say, or the server will not be browsed."""
    try:
        found = await Browser(connection).children([node or ua.NodeId() for node in nodes])
    except JobError:
        return [""] * len(nodes)
    properties = [
        next((child.NodeId for child in children if child.BrowseName.Name == UNIT_PROPERTY), None)
        for children in found
    ]
    return await _read_units(connection, properties)


async def _describe(connection: Connection, places: Sequence[Place]) -> list[ServerTag]:
    async def read(attribute: ua.AttributeIds) -> list[ua.DataValue]:
        return await connection.read_attribute([place.node for place in places], attribute)

    # Arrays and structures can be huge, so they are ruled out before any value is read.
    ranks, types = await read(ua.AttributeIds.ValueRank), await read(ua.AttributeIds.DataType)
    declared = {
        place.node: _standard_type(kind)
        for place, rank, kind in zip(places, ranks, types, strict=True)
        if (rank.to_python() is None or rank.to_python() < 0) and _standard_type(kind) not in _NEVER_NUMERIC
    }
    places = [place for place in places if place.node in declared]
    values, access = await read(ua.AttributeIds.Value), await read(ua.AttributeIds.AccessLevel)
    descriptions = await read(ua.AttributeIds.Description)
    units = await _read_units(connection, [place.unit_node for place in places])
    return [
        ServerTag(
            name="",
            path=place.path,
            node=connection.node_text(place.node),
            type=kind,
            value=_good_number(value),
            quality=status_name(value.StatusCode.value if value.StatusCode else 0),
            unit=unit,
            # Some servers repeat the name there.
            description="" if (text := _text(description.to_python())) == place.path[-1] else text,
            history=bool((level.to_python() or 0) & ua.AccessLevelType.HistoryRead),
        )
        for place, value, level, description, unit in zip(
            places, values, access, descriptions, units, strict=True
        )
        if (kind := _numeric_type(value, declared[place.node]))
    ]


def _good_number(value: ua.DataValue) -> float | None:
    good, content = value.StatusCode is None or value.StatusCode.is_good(), value.to_python()
    return float(content) if good and isinstance(content, int | float) and math.isfinite(content) else None


def _standard_type(data_type: ua.DataValue) -> int:
    """The type's number in the standard, or 0 for a vendor's own."""
    node = data_type.to_python()
    return (
        int(node.Identifier) if node and node.NamespaceIndex == 0 and isinstance(node.Identifier, int) else 0
    )


def _numeric_type(value: ua.DataValue, declared: int) -> str | None:
    """Vendors derive types of their own, so what the value is counts for more than what is declared."""
    if value.Value and (content := value.Value.Value) is not None:
        return value.Value.VariantType.name if isinstance(content, int | float) else None
    return ua.ObjectIdNames[declared] if declared in _NUMERIC or declared in _ABSTRACT_NUMBERS else None


async def _read_units(connection: Connection, properties: Sequence[ua.NodeId | None]) -> list[str]:
    values = iter(await connection.read_attribute([node for node in properties if node is not None]))
    return ["" if node is None else _text(next(values).to_python()) for node in properties]


def _text(content: object) -> str:
    if isinstance(content, ua.EUInformation):
        content = content.DisplayName
    if isinstance(content, ua.LocalizedText):
        content = content.Text
    return content.strip() if isinstance(content, str) else ""
