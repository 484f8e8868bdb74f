"""Shows a playback as OPC UA variables, with units and history."""

import bisect
import math
import operator
from datetime import datetime
from typing import Any

from asyncua import Server, ua
from asyncua.common.callback import CallbackType
from asyncua.server.history import HistoryStorageInterface

from lagwatch.tools.simulator.playback import Playback

NAMESPACE = "urn:lagwatch:simulator"

_HISTORY_PAGE = 2000
_NO_VALUE = ua.StatusCode.BadSensorFailure
_READ_ONLY = ua.AccessLevelType.CurrentRead | ua.AccessLevelType.HistoryRead


def node_of(tag: str) -> str:
    """As a config spells it."""
    return f"nsu={NAMESPACE};s={tag}"


class PlantNodes(HistoryStorageInterface):
    """Every variable answers from the playback's one current row, which changes only between requests.

    It is also the server's history storage, which is only ever read.
    """

    def __init__(self, server: Server, playback: Playback) -> None:
        super().__init__()
        self._server, self._playback = server, playback
        self._columns: dict[ua.NodeId, int] = {}

    async def build(self) -> None:
        server, feed = self._server, self._playback.feed
        namespace = await server.register_namespace(NAMESPACE)
        numbered = ua.NodeId(0, namespace)  # the server picks the number
        folder = await server.nodes.objects.add_folder(namespace, "Plant")
        for tag, unit, description in zip(feed.tags, feed.units, feed.descriptions, strict=True):
            node = ua.NodeId(tag, namespace)
            self._columns[node] = len(self._columns)
            variable = await folder.add_variable_with_id(
                node, ua.QualifiedName(tag, namespace), ua.Variant.from_python(0.0)
            )
            for attribute, value in {
                ua.AttributeIds.Description: ua.Variant.from_python(ua.LocalizedText(description)),
                ua.AttributeIds.AccessLevel: ua.Variant(_READ_ONLY, ua.VariantType.Byte),
                ua.AttributeIds.UserAccessLevel: ua.Variant(_READ_ONLY, ua.VariantType.Byte),
                ua.AttributeIds.Historizing: ua.Variant.boolean(True),
            }.items():
                await variable.write_attribute(attribute, ua.DataValue(value))
            if unit:
                information = ua.EUInformation(UnitId=-1, DisplayName=ua.LocalizedText(unit))
                await variable.add_property_with_id(
                    numbered, ua.QualifiedName("EngineeringUnits"), ua.Variant.from_python(information)
                )
            server.set_attribute_value_callback(node, self._current)
            server.set_attribute_value_setter(node, lambda *_: None)
        server.subscribe_server_callback(CallbackType.PreRead, lambda *_: self._playback.catch_up())
        server.iserver.history_manager.set_storage(self)

    async def notify(self) -> None:
        """Tells subscribers of the current row. The write itself is discarded."""
        self._playback.catch_up()
        for node, value in [(node, self._current(node)) for node in self._columns]:
            await self._server.write_attribute_value(node, value)

    def _current(self, node: ua.NodeId, *_: object) -> ua.DataValue:
        return _data_value(self._playback.row[self._columns[node]], self._playback.time)

    async def stop(self) -> None:
        pass

    async def read_node_history(
        self, node_id: ua.NodeId, start: datetime | None, end: datetime | None, nb_values: int
    ) -> tuple[list[ua.DataValue], datetime | None]:
        """A page, and the time at which the next one starts. A start later than the end reads backwards."""
        stored, unset = list(self._playback.archive), ua.get_win_epoch()
        start, end = start or unset, end or unset
        if start == unset:
            backwards = True
        elif end == unset:
            end, backwards = stored[-1][0], False
        elif backwards := start > end:
            start, end = end, start
        time_of = operator.itemgetter(0)
        stored = stored[
            bisect.bisect_left(stored, start, key=time_of) : bisect.bisect(stored, end, key=time_of)
        ]
        if backwards:
            stored.reverse()
        count, column = min(nb_values or _HISTORY_PAGE, _HISTORY_PAGE), self._columns[node_id]
        page = [_data_value(row[column], time) for time, row in stored[:count]]
        return page, stored[count][0] if len(stored) > count else None


def _data_value(value: float, time: Any) -> ua.DataValue:
    if not math.isfinite(value):
        return ua.DataValue(StatusCode=_NO_VALUE, SourceTimestamp=time)
    return ua.DataValue(ua.Variant(float(value), ua.VariantType.Double), SourceTimestamp=time)
