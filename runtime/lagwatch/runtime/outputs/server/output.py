"""Serves each monitor as an object. A value is made only when a client reads or subscribes to it."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial

from asyncua import Node, ua

from lagwatch.runtime.certificates import own_identity
from lagwatch.runtime.outputs.base import Context
from lagwatch.runtime.outputs.latest import Latest
from lagwatch.runtime.outputs.server.admission import Admission
from lagwatch.runtime.outputs.server.alarms import condition_event
from lagwatch.runtime.outputs.server.endpoint import OPEN, SECURE, listen, make_server
from lagwatch.runtime.outputs.server.variables import VARIABLES, Variable
from lagwatch.runtime.outputs.settings import ServerSettings
from lagwatch.runtime.records import AlarmEvent, Result
from lagwatch.shared_format import InputError

log = logging.getLogger(__name__)

NAMESPACE = "urn:lagwatch:monitors"
_NOTIFY_SECONDS = 0.2
_MAX_QUEUED_EVENTS = 10_000
_ANY_LENGTH = ua.DataValue(ua.Variant([0], ua.VariantType.UInt32))


class ServerOutput:
    def __init__(self, settings: ServerSettings, context: Context) -> None:
        self._settings, self._context = settings, context
        self._admission = Admission(settings, context.config.state_dir)
        self._latest = Latest(context.monitors)
        self._events: deque[AlarmEvent] = deque(maxlen=_MAX_QUEUED_EVENTS)
        self._objects: dict[str, ua.NodeId] = {}
        self._notified: dict[str, Result | None] = {}
        # asyncua's own table of each variable's subscribers, by monitor.
        self._subscribers: dict[str, list[tuple[Variable, dict[int, Callable[..., Awaitable[None]]]]]] = {}

    async def start(self) -> None:
        host, port = self._settings.host, self._settings.port
        identity = own_identity(self._context.config.state_dir, "server", [host, "localhost"])
        policies = OPEN if self._settings.security == "none" else SECURE
        self._server = await make_server("lagwatch", identity, policies, self._admission.admit)
        self._namespace = await self._server.register_namespace(NAMESPACE)
        folder = await self._server.nodes.objects.add_folder_with_id(
            ua.NodeId(1, self._namespace), ua.QualifiedName("Monitors", self._namespace)
        )
        for name in self._context.monitors:
            await self._add_monitor(folder, name)
        # An alarm that outlived a restart must be there for a client's ConditionRefresh.
        with suppress(InputError):
            for name in self._context.monitors:
                self._events.extend(self._context.events.latest(1, name))
        await self._notify()
        log.info("OPC UA server: %s", await listen(self._server, host, port))
        self._task = asyncio.create_task(self._keep_notifying())

    def publish(self, results: Sequence[Result], events: Sequence[AlarmEvent]) -> None:
        self._latest.update(results)
        self._events.extend(events)

    async def stop(self) -> None:
        self._task.cancel()
        await self._server.stop()

    async def _add_monitor(self, folder: Node, name: str) -> None:
        # A variable's id ends in a dot and its name, an object's in a dot: no two names can collide.
        monitor = await folder.add_object_with_id(
            self._node_id(name, ""), ua.QualifiedName(name, self._namespace)
        )
        await monitor.set_event_notifier([ua.EventNotifier.SubscribeToEvents])
        await self._server.nodes.server.add_reference(monitor.nodeid, ua.NodeIds.HasNotifier)
        self._objects[name], self._subscribers[name] = monitor.nodeid, []
        for key, variable in VARIABLES.items():
            blank = ua.Variant([] if variable.is_list else ua.get_default_value(variable.type), variable.type)
            node = await monitor.add_variable_with_id(
                self._node_id(name, key), ua.QualifiedName(key, self._namespace), blank
            )
            if variable.is_list:
                await node.write_value_rank(ua.ValueRank.OneDimension)
                await node.write_attribute(ua.AttributeIds.ArrayDimensions, _ANY_LENGTH)
            self._server.set_attribute_value_callback(node.nodeid, partial(self._read, name, variable))
            attribute = self._server.iserver.aspace[node.nodeid].attributes[ua.AttributeIds.Value]
            self._subscribers[name].append((variable, attribute.datachange_callbacks))

    def _node_id(self, monitor: str, key: str) -> ua.NodeId:
        return ua.NodeId(f"{monitor}.{key}", self._namespace)

    def _read(self, name: str, variable: Variable, *_: object) -> ua.DataValue:
        return variable.data_value(self._latest.current(name))

    async def _keep_notifying(self) -> None:
        while True:
            await asyncio.sleep(_NOTIFY_SECONDS)
            try:
                await self._notify()
            except Exception:
                log.exception("OPC UA server: could not notify a subscriber")

    async def _notify(self) -> None:
        subscriptions = self._server.iserver.subscription_service
        if subscriptions.subscriptions:
            for name in self._objects:
                if (result := self._latest.current(name)) is not self._notified.get(name):
                    self._notified[name] = result
                    await self._notify_subscribers(name, result)
        while self._events:
            event = self._events.popleft()
            if source := self._objects.get(event.monitor):
                # asyncua keeps the last for ConditionRefresh, which clients ask of the Server object.
                for notifier in (source, self._server.nodes.server.nodeid):
                    await subscriptions.trigger_event(condition_event(event, source, notifier))

    async def _notify_subscribers(self, name: str, result: Result | None) -> None:
        for variable, subscribers in self._subscribers[name]:
            for handle, tell in list(subscribers.items()):
                # One client's unsuitable filter, such as a deadband on text, must not silence the others.
                with suppress(Exception):
                    await tell(handle, variable.data_value(result))
