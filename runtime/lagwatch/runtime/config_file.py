"""Reading a config file, and the secrets that it points to."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

import msgspec

from lagwatch.runtime.config import DEFAULT_STATE_DIR, SETTINGS_GO_ABOVE_TAGS, Config
from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.names import near_matches

MAX_CONFIG_BYTES = 16 * 2**20
_BACKSLASH_CURE = "put text with backslashes in 'single quotes'"
# What a line that is not TOML may look like, and its cure. The line is never shown: it may hold a password.
_SYNTAX_CURES = {
    r"\\": _BACKSLASH_CURE,
    r"[\u2018-\u201e]": "use straight quotes, not a word processor's",
    r"""^\s*+(?![\w.-]+\s*=)[^"'\[#=][^=]*=""": 'a name with a space or another sign needs "quotes"',
    r'=\s*"[^"]*"[^\s#,}\]]': "put text that holds double quotes in 'single quotes'",
    r"^[^=]*=\s*(?!true|false)[a-z]": 'text needs "quotes"',
}


def load_config(path: str | os.PathLike[str]) -> Config:
    """Every path in the result is absolute: those in the file count from its folder."""
    folder = Path(path).absolute().parent

    def to_path(_type: type, text: object) -> Path:
        if not isinstance(text, str) or not text:
            raise TypeError("Expected a path in quotes")
        if re.search(r"[\0-\x1f]", text):
            raise ValueError(f"the path holds a control character; {_BACKSLASH_CURE}")
        return folder / text

    plain = {"state_dir": str(DEFAULT_STATE_DIR)} | _read_toml(Path(path))
    try:
        return msgspec.convert(plain, Config, dec_hook=to_path, str_keys=True)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: {_explain(str(error))}") from None


def _read_toml(path: Path) -> dict[str, Any]:
    with path.open("rb") as stream:
        content = stream.read(MAX_CONFIG_BYTES + 1)
    if len(content) > MAX_CONFIG_BYTES:
        raise InputError(f"{path}: too large for a config; the limit is {MAX_CONFIG_BYTES:,} bytes")
    try:
        return tomllib.loads(text := content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save the config as UTF-8") from None
    except RecursionError:
        raise InputError(f"{path}: not valid TOML: nested too deeply") from None
    except ValueError as error:
        raise InputError(f"{path}: not valid TOML: {error}{_syntax_cure(text, str(error))}") from None


def _syntax_cure(text: str, complaint: str) -> str:
    number = re.search(r"at line (\d+)", complaint)
    line = text.split("\n")[int(number[1]) - 1 if number else -1][:1000]
    cures = (cure for looks, cure in _SYNTAX_CURES.items() if re.search(looks, line, re.ASCII))
    return next((f"; {cure}" for cure in cures), "")


def _explain(message: str) -> str:
    """Put msgspec's complaint in the terms of a TOML file."""
    problem, _, place = message.partition(" - at `")
    place = place.removeprefix("key` in `").strip("$.`")
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        known = {field.encode_name for field in _type_at(place).fields}
        problem = f"unknown key `{unknown[1]}`{near_matches(unknown[1], known)}"
    elif problem.startswith("Invalid enum value"):
        problem += f"; use {' or '.join(map(repr, _type_at(place).values))}"
    elif place.endswith("tags[...]") and "got `object`" in problem:
        problem = 'a tag name with a dot needs quotes, as in "FI101.PV" = "nsu=urn:plc;s=FI101"'
    elif place.endswith("tags[...]"):
        problem = f"each entry must be a node id in quotes; {SETTINGS_GO_ABOVE_TAGS}"
    elif place == "monitor" and "got `object`" in problem:
        problem = "write [[monitor]], with double brackets"
    problem = problem.replace("Object missing required field", "missing key").replace(" | null", "")
    place = re.sub(r"\[(\d+)]", lambda index: f" {int(index[1]) + 1}", place.replace("[...]", ""))
    return f"in {place}: {problem}" if place else problem


def _type_at(place: str) -> Any:
    """What belongs there; for a list, a table of tables or an optional section, what is inside."""
    kind: Any = msgspec.inspect.type_info(Config)
    for key in re.findall(r"[a-z_]+", place):
        kind = next(field.type for field in kind.fields if field.encode_name == key)
        while not isinstance(kind, msgspec.inspect.StructType | msgspec.inspect.LiteralType):
            kind = getattr(kind, "item_type", None) or getattr(kind, "value_type", None) or kind.types[0]
    return kind


def read_secret(variable: str | None, path: Path | None) -> str | None:
    """From the environment variable or the file, whichever is given."""
    if variable:
        # The message leaves the name out, in case the password itself was typed there.
        if not (secret := os.environ.get(variable)):
            raise InputError("the environment variable that `password_env` names is not set, or is empty")
        return secret
    if path is None:
        return None
    try:
        secret = path.read_text("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save the password as UTF-8") from None
    if not secret:
        raise InputError(f"{path}: the password file is empty")
    return secret
