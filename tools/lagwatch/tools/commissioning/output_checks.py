"""Checking the config's outputs as far as that can be done without sending or writing anything."""

import errno
import importlib
import socket
from collections.abc import Iterator

from lagwatch.runtime.config import Config
from lagwatch.runtime.opcua.connection import Connection
from lagwatch.runtime.outputs.listening import address, cannot_listen
from lagwatch.runtime.outputs.server.admission import Admission
from lagwatch.runtime.outputs.settings import MqttSettings
from lagwatch.runtime.outputs.writeback.targets import find_targets
from lagwatch.shared_format import InputError
from lagwatch.tools.commissioning.findings import Finding


def judge_outputs(config: Config) -> Iterator[Finding]:
    """An output whose extra is missing ends the command with the install line, as it would `run`."""
    outputs = config.outputs
    if outputs.metrics:
        importlib.import_module("prometheus_client")
    for name, listener in outputs.listeners.items():
        yield _port(name, listener.host, listener.port)
    if outputs.server:
        try:
            Admission(outputs.server, config.state_dir)
        except (InputError, OSError) as error:
            yield Finding("server", "fail", str(error), "Correct `trusted_clients` in [outputs.server].")
    if outputs.mqtt:
        yield _mqtt(outputs.mqtt)


def _port(name: str, host: str, port: int) -> Finding:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            advice = (
                f"That is fine if this gateway is running now. If not, change `port` in [outputs.{name}]."
            )
            return Finding(name, "warn", f"{address(host, port)} is in use", advice)
        return Finding(name, "fail", str(cannot_listen(host, port, error)))
    return Finding(name, "pass", f"{address(host, port)} is free")


def _mqtt(settings: MqttSettings) -> Finding:
    from lagwatch.runtime.outputs.mqtt.link import Broker

    try:
        Broker.load(settings)
    except (InputError, OSError) as error:
        return Finding("mqtt", "fail", str(error), "Correct [outputs.mqtt].")
    if settings.protocol != "5":
        detail = "MQTT 3.1.1 cannot report that the broker's access rules have dropped an alarm event"
        advice = "Remove `protocol` if the broker speaks MQTT 5. If not, let this login write all its topics."
        return Finding("mqtt", "warn", detail, advice)
    return Finding("mqtt", "pass", "its files and secrets are in order; the broker was not tried")


async def judge_writeback(connection: Connection, config: Config) -> list[Finding]:
    if config.outputs.writeback is None:
        return []
    try:
        targets, problems = await find_targets(connection, config)
    except InputError as error:
        return [Finding("write-back", "fail", str(error), "Correct [outputs.writeback].")]
    failures = [Finding("write-back", "fail", problem) for problem in problems]
    return failures or [Finding("write-back", "pass", f"{len(targets)} nodes can be written; none was")]
