"""A real mosquitto on loopback, and a subscriber that misses nothing while it is away."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import uuid
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.serialization import Encoding
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from lagwatch.runtime.certificates import own_identity
from tests.support.plc import free_port, wait_until


def pem_identity(folder, role):
    """The paths of a self-signed certificate for 127.0.0.1 and its key."""
    identity = own_identity(Path(folder), role, ["127.0.0.1"])
    path = identity.certificate_path.with_suffix(".pem")
    path.write_bytes(identity.certificate.public_bytes(Encoding.PEM))
    return path, identity.key_path


def _program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip(
        f"{name} is not installed"
    )


class Mosquitto:
    """`port` is for the gateway, with the options given. Subscribers use a plain, open one."""

    def __init__(self, folder, *, tls=False, login=None, client_certificate=None, acl=None):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port, self.open_port, self.process = free_port(), free_port(), None
        lines = [
            "per_listener_settings true",
            f"user {getpass.getuser()}",
            "persistence true",
            f"persistence_location {self.folder}/",
            f"listener {self.port} 127.0.0.1",
            f"allow_anonymous {'false' if login else 'true'}",
        ]
        if tls:
            self.ca_file, key = pem_identity(folder, "broker")
            lines += [
                f"certfile {self.ca_file}",
                f"keyfile {key}",
                f"cafile {client_certificate or self.ca_file}",
            ]
            lines += ["require_certificate true"] if client_certificate else []
        if login:
            subprocess.run(
                [_program("mosquitto_passwd"), "-c", "-b", self.folder / "users", *login], check=True
            )
            lines.append(f"password_file {self.folder / 'users'}")
        if acl:
            (self.folder / "acl").write_text(acl)
            lines.append(f"acl_file {self.folder / 'acl'}")
        lines += [f"listener {self.open_port} 127.0.0.1", "allow_anonymous true"]
        (self.folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        if self.process:
            self.process.kill()
            self.process.wait()

    def start(self):
        with (self.folder / "log.txt").open("a") as log:
            command = [_program("mosquitto"), "-c", self.folder / "mosquitto.conf"]
            self.process = subprocess.Popen(command, stderr=log)
        wait_until(self._is_listening)

    def stop(self):
        """Politely, so that it saves its subscribers' sessions."""
        self.process.terminate()
        self.process.wait()
        self.process = None

    def _is_listening(self):
        assert self.process.poll() is None, (self.folder / "log.txt").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.open_port)) == 0


class Subscriber:
    """A context manager. It has a lasting session on all topics."""

    def __init__(self, broker):
        self.messages, subscribed = [], []
        self._client = Client(CallbackAPIVersion.VERSION2, uuid.uuid4().hex, clean_session=False)
        self._client.on_message = lambda _client, _data, message: self.messages.append(message)
        self._client.on_subscribe = lambda *_: subscribed.append(True)
        self._client.reconnect_delay_set(1, 1)
        self._client.connect("127.0.0.1", broker.open_port)
        self._client.subscribe("#", qos=1)
        self._client.loop_start()
        wait_until(lambda: subscribed)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()

    def sync(self):
        """Wait until all that the broker had for this subscriber has arrived."""
        topic = f"sync/{uuid.uuid4().hex}"
        self._client.publish(topic, "marker")
        wait_until(lambda: self.texts(topic))

    def texts(self, topic):
        return [message.payload.decode() for message in self.messages if message.topic == topic]

    def records(self, topic):
        return [json.loads(text) for text in self.texts(topic)]
