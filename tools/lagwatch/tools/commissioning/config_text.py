"""The commented config that `init` writes."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from lagwatch.runtime.config import OpcUaSettings
from lagwatch.shared_format import Model
from lagwatch.tools.commissioning.matching import Match
from lagwatch.tools.console import printable

_MOST_CANDIDATES = 20

_TEMPLATE = """\
# A lagwatch gateway. Try it with `lagwatch check`, then start it with `lagwatch run`.
# Paths count from this file's folder. docs/config.md explains every key.

state_dir = {state_dir}  # holds the journal and the certificates

[opcua]
{connection}

[[monitor]]
name = {name}
model = {model}
{period}

# To keep quiet while the unit is stopped, name a node that shows it running:
# [monitor.run_when]
# node = "nsu=urn:plc;s=FeedFlow"
# above = 5.0

# The model's name for each tag, and its node on the server.
[monitor.tags]
{tags}

# Results always go to the journal. Remove the # marks for more; docs/outputs.md has MQTT and write-back.

# [outputs.page]  # the live page, at http://127.0.0.1:8080
# port = 8080

# [outputs.server]  # an OPC UA server of the results, for the control system to read
# port = 4841

# [outputs.metrics]  # Prometheus metrics and a health check
# port = 9464
"""


def config_text(
    *,
    folder: Path,
    state_dir: Path,
    settings: OpcUaSettings,
    name: str,
    model_path: Path,
    model: Model,
    period: float | None,
    matches: Sequence[Match],
) -> str:
    """`folder` is where the config will lie. `period` is for a model that has none."""
    return _TEMPLATE.format(
        state_dir=_value(state_dir, folder),
        connection="\n".join(_connection_lines(settings, folder)),
        name=_quoted(name),
        model=_value(model_path, folder),
        period=f"# The model is sampled every {model.period:g} s."
        if model.period
        else f"period = {period!r}  # seconds between samples, as in the training data",
        tags="\n".join(line for match in matches for line in _tag_lines(match)),
    )


def _connection_lines(settings: OpcUaSettings, folder: Path) -> list[str]:
    lines = [
        f"{field.name} = {_value(value, folder)}"
        for field in msgspec.structs.fields(settings)
        if (value := getattr(settings, field.name)) != field.default
    ]
    if settings.security != "none":
        lines.append("# Signed and encrypted, with the server certificate that `lagwatch trust` accepted.")
    if not (settings.username or settings.user_certificate):
        lines += ['# username = "monitor"', '# password_env = "PLC_PASSWORD"  # the variable that holds it']
    return lines


def _tag_lines(match: Match) -> list[str]:
    key = match.tag if re.fullmatch(r"[A-Za-z0-9_-]+", match.tag) else _quoted(match.tag)
    entries = []
    for tag in match.candidates[:_MOST_CANDIDATES]:
        notes = ["" if match.exact and not match.problem else ".".join(tag.path), tag.description, tag.unit]
        note = ", ".join(filter(None, notes))
        entries.append(f"{key} = {_quoted(tag.node)}" + (f"  # {printable(note)}" if note else ""))
    if not match.problem:
        return entries
    task = "Remove the # before the right line" if entries else "Fill in its node and remove the #"
    lines = [printable(f"TO DO: {match.tag}: {match.problem}. {task}."), *(entries or [f'{key} = ""'])]
    return [f"# {line}" for line in lines]


def _value(value: object, folder: Path) -> str:
    if isinstance(value, Path):
        near = not value.is_absolute() or value.resolve().is_relative_to(folder.resolve())
        return _quoted(
            os.path.relpath(value.parent.resolve() / value.name, folder.resolve()) if near else str(value)
        )
    return _quoted(value) if isinstance(value, str) else repr(value)


def _quoted(text: str) -> str:
    """A JSON string is a TOML string, once DEL is escaped too."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
