"""One connection to the broker. It never reconnects, so paho has nothing to queue up between connections."""

import ssl
import time
from dataclasses import dataclass, field
from functools import cache
from typing import Self

from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from lagwatch.runtime.config_file import read_secret
from lagwatch.runtime.outputs.settings import MqttSettings
from lagwatch.shared_format import InputError

KEEPALIVE_SECONDS = 15
_POLL_SECONDS = 0.1
_CONNECT, _NOTHING = 0, -1  # what is awaited, when it is not a message's receipt
_CURES = {
    "Not authorized": "; check `username` and the password, or the client certificate",
    "Bad user name or password": "; check `username` and the password",
    "Unsupported protocol version": '; try protocol = "3.1.1"',
}


@dataclass(frozen=True)
class Broker:
    """The settings, with their files and secrets read: a mistake in them stops the gateway at once."""

    settings: MqttSettings
    port: int
    tls: ssl.SSLContext | None
    password: str | None = field(repr=False)

    @classmethod
    def load(cls, settings: MqttSettings) -> Self:
        tls = _tls_context(settings) if settings.security == "tls" else None
        password = read_secret(settings.password_env, settings.password_file)
        return cls(settings, settings.port or (8883 if tls else 1883), tls, password)


def _tls_context(settings: MqttSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except OSError:
        raise InputError(
            f"{settings.ca_file}: `ca_file` must be a readable certificate in PEM form"
        ) from None
    if settings.certificate:
        try:
            # Without a password to try, OpenSSL would prompt for one.
            context.load_cert_chain(settings.certificate, settings.private_key, password="")
        except OSError:
            raise InputError(
                f"{settings.certificate}: `certificate` and `private_key` must be readable PEM files "
                "that belong together, without a passphrase"
            ) from None
    return context


@cache  # paho is slow to make these
def _expiring(seconds: int) -> Properties:
    properties = Properties(PacketTypes.PUBLISH)
    properties.MessageExpiryInterval = seconds
    return properties


class Link:
    """For one thread. Every method raises OSError once the connection has failed."""

    def __init__(self, broker: Broker, client_id: str, status_topic: str) -> None:
        self._broker, self._status_topic = broker, status_topic
        self._has_expiry = broker.settings.protocol == "5"
        self._awaited = _CONNECT
        self._verdict: ReasonCode | None = None
        client = self._client = Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            protocol=MQTTv5 if self._has_expiry else MQTTv311,
            reconnect_on_failure=False,
        )
        client.on_connect = lambda _client, _data, _flags, verdict, _: self._note(_CONNECT, verdict)
        client.on_publish = lambda _client, _data, message, verdict, _: self._note(message, verdict)
        client.username_pw_set(broker.settings.username, broker.password)
        client.will_set(status_topic, "offline", qos=1, retain=True)
        if broker.tls:
            client.tls_set_context(broker.tls)

    def open(self) -> None:
        self._client.connect(self._broker.settings.host, self._broker.port, KEEPALIVE_SECONDS)
        if refusal := self._await_verdict():
            raise PermissionError(f"the broker refused the connection ({refusal}){_CURES.get(refusal, '')}")
        self._set_status("online")

    def sign_off(self) -> None:
        """A polite disconnect cancels the last will."""
        self._set_status("offline")
        self._client.disconnect()

    def close(self) -> None:
        if connection := self._client.socket():
            connection.close()

    def poll(self) -> None:
        if self._client.loop(_POLL_SECONDS) != MQTTErrorCode.MQTT_ERR_SUCCESS and self._verdict is None:
            hint = "; check `port`, `security`, `protocol` and the client certificate"
            raise ConnectionError(
                f"the broker closed the connection{hint if self._awaited == _CONNECT else ''}"
            )

    def is_congested(self) -> bool:
        return self._client.want_write()

    def offer(self, topic: str, payload: bytes, lifetime: int) -> None:
        """At most once. Retained only where the broker can be told when to forget it."""
        properties = _expiring(lifetime) if self._has_expiry else None
        self._client.publish(topic, payload, retain=self._has_expiry, properties=properties)

    def deliver(self, topic: str, payload: bytes | str, retain: bool = False) -> str:
        """Wait for the broker's receipt. Gives its reason if it refuses the message, else nothing."""
        self._awaited = self._client.publish(topic, payload, qos=1, retain=retain).mid
        return self._await_verdict()

    def _set_status(self, status: str) -> None:
        if refusal := self.deliver(self._status_topic, status, retain=True):
            raise PermissionError(
                f"the broker refused {self._status_topic} ({refusal}); check its access rules"
            )

    def _note(self, message: int, verdict: ReasonCode) -> None:
        if message == self._awaited:
            self._verdict = verdict

    def _await_verdict(self) -> str:
        deadline = time.monotonic() + KEEPALIVE_SECONDS
        while self._verdict is None:
            if time.monotonic() > deadline:
                raise TimeoutError("the broker does not answer")
            self.poll()
        verdict, self._verdict, self._awaited = self._verdict, None, _NOTHING
        return str(verdict) if verdict.is_failure else ""
