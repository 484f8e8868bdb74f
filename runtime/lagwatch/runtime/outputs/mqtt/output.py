"""Publishes results as they come, and every alarm event at least once and in order."""

import hashlib
import logging
import math
import re
import socket
import ssl
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import closing

import msgspec

from lagwatch.runtime.outputs.base import Context
from lagwatch.runtime.outputs.health import Trouble
from lagwatch.runtime.outputs.latest import Latest, shelf_life
from lagwatch.runtime.outputs.listening import address
from lagwatch.runtime.outputs.mqtt.link import Broker, Link
from lagwatch.runtime.outputs.mqtt.outbox import Outbox
from lagwatch.runtime.outputs.payloads import event_fields, result_fields
from lagwatch.runtime.outputs.settings import MqttSettings
from lagwatch.runtime.records import AlarmEvent, Result
from lagwatch.shared_format import InputError

log = logging.getLogger(__name__)

_MAX_QUEUED_RESULTS = 2000
_RETRY_SECONDS = 2.0
_REFUSED_RETRY_SECONDS = 10.0  # hurrying would only lock the account or fill the broker's log
_STOP_SECONDS = 2.0


def topic_level(name: str) -> str:
    """A name as one level of a topic. Percent-decoding gives it back."""
    return re.sub(r"[%/+#]", lambda found: f"%{ord(found[0]):02X}", name)


class MqttOutput:
    """paho's calls block, so they run on a thread that the gateway need not wait for when it stops."""

    def __init__(self, settings: MqttSettings, context: Context) -> None:
        self.trouble = Trouble("MQTT")
        self._context = context
        self._broker = Broker.load(settings)
        self._prefix = (settings.topic or f"lagwatch/{topic_level(socket.gethostname())}").removesuffix("/")
        self._latest = Latest(context.monitors)
        self._last_queued: dict[str, Result] = {}
        self._queue: deque[Result] = deque(maxlen=_MAX_QUEUED_RESULTS)
        self._events_due = 0.0  # when to look in the outbox, by the monotonic clock
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)

    async def start(self) -> None:
        self._outbox = Outbox(self._context.events, self._context.config.state_dir / "mqtt-confirmed")
        self._thread.start()

    def publish(self, results: Sequence[Result], events: Sequence[AlarmEvent]) -> None:
        self._latest.update(results)
        interval = self._broker.settings.interval * 1e6
        for result in results:
            last = self._last_queued.get(result.monitor)
            same = last and last.code == result.code and last.alarm == result.alarm
            if not (last and same and 0 <= result.time - last.time < interval):
                self._last_queued[result.monitor] = result
                self._queue.append(result)
        if events:
            self._events_due = 0.0

    async def stop(self) -> None:
        self._stopping.set()
        self._thread.join(_STOP_SECONDS)

    def _run(self) -> None:
        where = address(self._broker.settings.host, self._broker.port)
        while not self._stopping.is_set():
            try:
                with closing(Link(self._broker, self._client_id(), f"{self._prefix}/status")) as link:
                    link.open()
                    log.info("MQTT: publishing to %s under %s/", where, self._prefix)
                    self._serve(link)
            except Exception as error:
                self.trouble.report(f"{where}: {_explain(error)}")
                self._stopping.wait(
                    _REFUSED_RETRY_SECONDS if type(error) is PermissionError else _RETRY_SECONDS
                )

    def _client_id(self) -> str:
        """The same after a restart, so that the broker ends the old connection and its will comes first."""
        # Gateways made from one disk image differ in their topic alone, and would throw each other off.
        gateway = f"{socket.gethostname()} {self._context.config.state_dir} {self._prefix}"
        return (
            self._broker.settings.client_id or f"lagwatch{hashlib.sha256(gateway.encode()).hexdigest()[:15]}"
        )

    def _serve(self, link: Link) -> None:
        # Results from the outage are no longer news; each monitor's present state is.
        self._queue.clear()
        for name in self._context.monitors:
            if result := self._latest.current(name):
                self._send_result(link, result)
        self._events_due = 0.0
        while True:
            is_last_round = self._stopping.is_set()
            if time.monotonic() >= self._events_due:
                self._send_events(link)
            while self._queue and not link.is_congested():
                self._send_result(link, self._queue.popleft())
            if is_last_round:
                return link.sign_off()
            link.poll()

    def _send_result(self, link: Link, result: Result) -> None:
        lifetime = self._broker.settings.interval + shelf_life(self._context.monitors[result.monitor].period)
        payload = msgspec.json.encode(result_fields(result))
        link.offer(self._topic(result.monitor, "result"), payload, math.ceil(lifetime))

    def _send_events(self, link: Link) -> None:
        self._events_due = time.monotonic() + _REFUSED_RETRY_SECONDS
        try:
            self.trouble.report(self._deliver(link, self._outbox.waiting()))
        except InputError as error:  # the journal cannot be read; results need not wait for it
            self.trouble.report(str(error))
        finally:
            self._outbox.save()

    def _deliver(self, link: Link, events: list[AlarmEvent]) -> str:
        """Gives what went wrong, if anything."""
        for event in events:
            topic = self._topic(event.monitor, "event")
            if refusal := link.deliver(topic, msgspec.json.encode(event_fields(event))):
                return f"the broker refused {topic} ({refusal}); check its access rules"
            self._outbox.confirm(event)
            self._events_due = 0.0  # more may be waiting
        return ""

    def _topic(self, monitor: str, kind: str) -> str:
        return f"{self._prefix}/{topic_level(monitor)}/{kind}"


def _explain(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"the broker's certificate is not trusted ({error.verify_message}); check `ca_file` and `host`"
    if isinstance(error, ssl.SSLError | ConnectionResetError):
        return "the TLS handshake failed; check `port`, `security` and the client certificate"
    if isinstance(error, ConnectionRefusedError):
        return "connection refused; check `port`, and that the broker is running"
    return str(error)
