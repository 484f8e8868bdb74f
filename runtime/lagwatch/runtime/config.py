"""The gateway's TOML file as plain data. docs/config.md defines each key."""

import math
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct, field

from lagwatch.runtime.outputs.settings import OutputSettings, Seconds, Text

DEFAULT_STATE_DIR = Path("state")
MIN_PERIOD, MAX_PERIOD = 0.001, 1e7  # seconds
# In TOML, a line added at the end of the file belongs to the last section.
SETTINGS_GO_ABOVE_TAGS = "a setting goes in its own section, above [monitor.tags]"


class OpcUaSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    url: str
    security: Literal["sign-and-encrypt", "none"] = "sign-and-encrypt"
    timeout: Annotated[float, Meta(ge=0.1, le=600)] = 3.0  # seconds for one request
    username: Text | None = None
    password_env: Text | None = None
    password_file: Path | None = None
    user_certificate: Path | None = None
    user_private_key: Path | None = None

    def __post_init__(self) -> None:
        _check_url(self.url)
        passwords = bool(self.password_env) + bool(self.password_file)
        if passwords != bool(self.username):
            raise ValueError("a login needs `username` and one of `password_env` and `password_file`")
        if bool(self.user_certificate) != bool(self.user_private_key):
            raise ValueError("`user_certificate` and `user_private_key` go together")
        if self.username and self.user_certificate:
            raise ValueError("log in with `username` or with `user_certificate`, not both")


def _check_url(url: str) -> None:
    # No message repeats the URL: it may hold a password.
    if "@" in url:
        raise ValueError(
            "keep the login out of the URL: use `username` with `password_env` or `password_file`"
        )
    try:
        parts = urlsplit(url)
        sound = parts.scheme == "opc.tcp" and parts.hostname and parts.hostname.encode("idna") and parts.port
    except ValueError:
        sound = False
    if not sound:
        raise ValueError("the server's URL must look like opc.tcp://HOST:4840")


class RunCondition(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The unit runs while the node's value lies strictly between the bounds."""

    node: Text
    above: float = -math.inf
    below: float = math.inf
    settle: Seconds = 0.0  # how long results stay suppressed after the unit starts

    def __post_init__(self) -> None:
        if math.isinf(self.above) and math.isinf(self.below):
            raise ValueError("give `above`, `below` or both; for a Boolean node, above = 0.5 means true")
        if not self.above < self.below:
            raise ValueError("`above` must be less than `below`")


class ModeSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    node: Text
    models: Annotated[dict[int, Path], Meta(min_length=1)]  # by the node's value


class MonitorSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: Annotated[str, Meta(min_length=1, max_length=100)]
    model: Path | None = None
    mode: ModeSettings | None = None
    period: Annotated[float, Meta(ge=MIN_PERIOD, le=MAX_PERIOD)] | None = None  # for a model that has none
    run_when: RunCondition | None = None
    tags: dict[str, str]  # the model's name for a tag -> its node

    def __post_init__(self) -> None:
        if not self.name.isprintable():
            raise ValueError("`name` cannot hold control characters")
        if (self.model is None) == (self.mode is None):
            raise ValueError("give either `model` or a [monitor.mode] section")

    @property
    def model_paths(self) -> dict[int | None, Path]:
        """By mode; a monitor without modes has the one key None."""
        if self.mode:
            return dict(self.mode.models.items())
        assert self.model
        return {None: self.model}


class JournalSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    max_megabytes: Annotated[float, Meta(ge=1, le=1e7)] = 1024


class Config(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    state_dir: Path
    opcua: OpcUaSettings
    monitors: Annotated[tuple[MonitorSettings, ...], Meta(min_length=1)] = field(name="monitor")
    journal: JournalSettings = JournalSettings()
    outputs: OutputSettings = OutputSettings()

    def __post_init__(self) -> None:
        for name, count in Counter(monitor.name for monitor in self.monitors).items():
            if count > 1:
                raise ValueError(f"two monitors are named {name!r}")

    @property
    def journal_path(self) -> Path:
        return self.state_dir / "journal.sqlite"
