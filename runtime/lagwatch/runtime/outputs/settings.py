"""The config's `[outputs.*]` sections. An output runs only if its section is there."""

import re
from itertools import combinations
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

LOOPBACK = "127.0.0.1"

Port = Annotated[int, Meta(ge=1, le=65_535)]
Seconds = Annotated[float, Meta(ge=0, le=86_400)]
Text = Annotated[str, Meta(min_length=1)]


def _check_host(host: str) -> None:
    # The message leaves the text out: a URL typed here may hold a password.
    if not re.fullmatch(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?|([0-9a-fA-F.]*:){2,7}[0-9a-fA-F.]*", host):
        raise ValueError("a host is a name or an IP address alone, without a scheme or a port")


class HttpSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    host: Text = LOOPBACK
    port: Port
    allowed_hosts: tuple[Text, ...] = ()  # what clients may call it, besides `host` and localhost

    def __post_init__(self) -> None:
        for host in (self.host, *self.allowed_hosts):
            _check_host(host)


class PageSettings(HttpSettings, frozen=True, kw_only=True):
    port: Port = 8080


class MetricsSettings(HttpSettings, frozen=True, kw_only=True):
    port: Port = 9464


class ServerSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    host: Text = LOOPBACK
    port: Port = 4841
    security: Literal["sign-and-encrypt", "none"] = "sign-and-encrypt"
    trusted_clients: tuple[Path, ...] = ()  # certificate files

    def __post_init__(self) -> None:
        _check_host(self.host)
        if self.security == "none" and self.trusted_clients:
            raise ValueError('`trusted_clients` keeps nobody out with security = "none": remove one of them')


class MqttSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    host: Text
    port: Port | None = None  # 8883, or 1883 without TLS
    security: Literal["tls", "none"] = "tls"
    protocol: Literal["5", "3.1.1"] = "5"
    ca_file: Path | None = None  # left out: the system's certificate authorities
    certificate: Path | None = None
    private_key: Path | None = None
    username: Text | None = None
    password_env: Text | None = None
    password_file: Path | None = None
    client_id: Text | None = None
    topic: Text | None = None  # the prefix of all topics; left out: lagwatch/HOSTNAME
    interval: Seconds = 1.0  # between two results of one monitor, unless its status or alarm changes

    def __post_init__(self) -> None:
        has_password = self.password_env or self.password_file
        _check_host(self.host)
        if self.password_env and self.password_file:
            raise ValueError("give `password_env` or `password_file`, not both")
        if has_password and not self.username:
            raise ValueError("a password needs a `username`")
        if self.security == "none" and has_password:
            raise ValueError('the password would travel in clear: remove security = "none"')
        if self.security == "none" and (self.ca_file or self.certificate):
            raise ValueError('certificates need TLS: remove security = "none"')
        if self.private_key and not self.certificate:
            raise ValueError("`private_key` needs its `certificate`")
        if self.topic and (set(self.topic) & set("+#") or not self.topic.isprintable()):
            raise ValueError("`topic` cannot hold +, # or control characters")


class WrittenNodes(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The PLC node that takes each value of one monitor. What is left out is not written."""

    alarm: Text | None = None
    valid: Text | None = None
    healthy: Text | None = None
    status: Text | None = None
    t2: Text | None = None
    spe: Text | None = None
    t2_limit: Text | None = None
    spe_limit: Text | None = None
    top_tag: Text | None = None

    def __post_init__(self) -> None:
        if not (self.valid or self.healthy or self.status):
            raise ValueError(
                "add `valid`, `healthy` or `status`, or the PLC takes lost data for a calm process"
            )


class WritebackSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    heartbeat: Text  # required: without it a PLC cannot tell a calm process from a dead gateway
    interval: Annotated[float, Meta(ge=0.01, le=3600)] = 1.0
    monitors: Annotated[dict[str, WrittenNodes], Meta(min_length=1)]


class OutputSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    page: PageSettings | None = None
    metrics: MetricsSettings | None = None
    server: ServerSettings | None = None
    mqtt: MqttSettings | None = None
    writeback: WritebackSettings | None = None

    def __post_init__(self) -> None:
        for (one, first), (other, second) in combinations(self.listeners.items(), 2):
            hosts = {first.host, second.host}
            if first.port == second.port and (len(hosts) == 1 or "0.0.0.0" in hosts):
                raise ValueError(f"`{one}` and `{other}` both listen on port {first.port}; give each its own")

    @property
    def listeners(self) -> dict[str, HttpSettings | ServerSettings]:
        sections = {"page": self.page, "server": self.server, "metrics": self.metrics}
        return {name: section for name, section in sections.items() if section}
