"""The manifest: a TOML file that gives each unit the options of the command line."""

import argparse
import copy
import glob
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Literal, NoReturn

import msgspec

from lagwatch.shared_format import InputError
from lagwatch.shared_format.names import fold_name, near_matches
from lagwatch.shared_format.paths import is_present

Command = Literal["train", "score"]

_NOT_FOR_A_UNIT = {"help", "json", "output", "manifest", "jobs", "scheduler"}
_UNIT_EXAMPLE = 'name = "reactor" and train = { data = "reactor.csv" }'
_BACKSLASHES = "put a path that has backslashes in single quotes"
_FILE_NAME = re.compile(r'(?![.\s])[^<>:"/\\|?*\x00-\x1f]{1,100}')


class _Unit(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    train: dict[str, Any] = {}
    score: dict[str, Any] = {}


class _Manifest(msgspec.Struct, forbid_unknown_fields=True):
    unit: list[_Unit]
    models: str = "models"
    scores: str = "scores"
    train: dict[str, Any] = {}
    score: dict[str, Any] = {}


@dataclass(frozen=True)
class Site:
    arguments: dict[str, argparse.Namespace]  # by unit
    refused: dict[str, str]  # unit -> why its entry cannot be used


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def read_site(
    command: Command, add_arguments: Callable[[argparse.ArgumentParser], None], given: argparse.Namespace
) -> Site:
    """A unit's options go over the manifest's common ones, and those over the command line's."""
    path = Path(given.manifest).absolute()
    manifest, parser, site = _load(path), _Parser(allow_abbrev=False), Site({}, {})
    add_arguments(parser)
    models = path.parent / manifest.models
    outputs = models if command == "train" else path.parent / manifest.scores
    outputs.mkdir(parents=True, exist_ok=True)
    for unit in manifest.unit:
        options = getattr(manifest, command) | getattr(unit, command)
        try:
            data, report = _data_files(path.parent, options.pop("data", [])), options.pop("report", False)
            if not isinstance(report, bool):
                raise InputError("report must be true or false")
            args = _overlaid(given, parser, options)
        except InputError as error:
            site.refused[unit.name] = str(error)
            continue
        args.data, args.model = data, models / f"{unit.name}.lwm"
        args.output = args.model if command == "train" else outputs / f"{unit.name}.csv"
        args.report = outputs / f"{unit.name}.html" if report else None
        site.arguments[unit.name] = args
    return site


def _load(path: Path) -> _Manifest:
    try:
        manifest = msgspec.toml.decode(path.read_text("utf-8-sig"), type=_Manifest)
    except msgspec.ValidationError as error:
        raise InputError(f"{path.name}: {error}. Each unit is a [[unit]] with {_UNIT_EXAMPLE}") from error
    except ValueError as error:
        hint = f"; {_BACKSLASHES}" if b"\\" in path.read_bytes() else ""
        raise InputError(f"{path.name}: {error}{hint}") from error
    if not manifest.unit:
        raise InputError(f"{path.name} lists no unit")
    seen = set()
    for unit in manifest.unit:
        if not _FILE_NAME.fullmatch(unit.name):
            raise InputError(f"{path.name}: the unit name {unit.name!r} cannot be a file name")
        if fold_name(unit.name) in seen:
            raise InputError(f"{path.name}: two units are named {unit.name!r}")
        seen.add(fold_name(unit.name))
    return manifest


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _data_files(folder: Path, patterns: object) -> list[Path]:
    files = []
    for pattern in map(str, _listed(patterns)):
        try:
            # Path.glob takes no absolute pattern.
            found = [pattern] if is_present(folder / pattern) else glob.glob(pattern, root_dir=folder)  # noqa: PTH207
        except (OSError, ValueError) as error:
            raise InputError(f"{pattern}: {getattr(error, 'strerror', error)}") from error
        if not found:
            raise InputError(
                f"no file matches {pattern}" + ("" if pattern.isprintable() else f"; {_BACKSLASHES}")
            )
        files += [folder / name for name in sorted(found)]
    if not files:
        raise InputError('it lists no data; add data = "FILE"')
    return files


def _overlaid(
    given: argparse.Namespace, parser: argparse.ArgumentParser, options: dict[str, Any]
) -> argparse.Namespace:
    actions = {
        flag[2:].replace("-", "_"): action
        for action in parser._actions
        for flag in action.option_strings
        if flag.startswith("--") and action.dest not in _NOT_FOR_A_UNIT
    }
    args, words = copy.deepcopy(given), []
    for key, values in options.items():
        if (action := actions.get(key.replace("-", "_"))) is None:
            raise InputError(f"unknown option {key}{near_matches(key, set(actions))}")
        setattr(args, action.dest, action.default)  # or a list would be added to the command line's
        for value in _listed(values):
            words.append(
                f"{action.option_strings[-1]}={value.isoformat() if isinstance(value, date) else value}"
            )
    return parser.parse_args(words, args)
