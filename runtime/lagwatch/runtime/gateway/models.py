"""A model file, checked and made ready for one monitor."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lagwatch.runtime.config import MIN_PERIOD, SETTINGS_GO_ABOVE_TAGS, MonitorSettings
from lagwatch.runtime.opcua.nodes import parse_node
from lagwatch.runtime.scorer import Scorer
from lagwatch.shared_format import InputError, Model, ModelError
from lagwatch.shared_format.model_file import checksum, load
from lagwatch.shared_format.names import match_names


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Model
    checksum: str
    scorer: Scorer
    period: float
    nodes: tuple[str, ...]  # one for each of the model's used tags


def read_model(path: Path) -> tuple[Model, str]:
    model = load(path)
    return model, checksum(model)


def shared_reader() -> Callable[[Path], tuple[Model, str]]:
    """Reads each file once, and gives like units the same model in memory."""
    models: dict[str, Model] = {}

    @cache
    def read(path: Path) -> tuple[Model, str]:
        model, digest = read_model(path)
        return models.setdefault(digest, model), digest

    return read


def load_fitted(
    settings: MonitorSettings, path: Path, read: Callable[[Path], tuple[Model, str]] = read_model
) -> Fitted:
    """Checksum, tags, period and self-test."""
    model, digest = read(path)
    try:
        period, nodes = _period(settings, model), _nodes(settings, model)
    except InputError as error:
        raise InputError(f"monitor {settings.name}, {path.name}: {error}") from None
    try:
        scorer = Scorer(model, watch_frozen=True)
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None
    scorer.contributions()  # builds what diagnosis needs, which would otherwise delay the first alarm
    return Fitted(model, digest, scorer, period, nodes)


def _period(settings: MonitorSettings, model: Model) -> float:
    period = model.period or settings.period
    if period is None:
        raise InputError(
            "the model has no sample period; train with --period, or add `period` under [[monitor]]"
        )
    if settings.period and not math.isclose(settings.period, period):
        raise InputError(f"`period` is {settings.period:g} s, but the model holds for {period:g} s alone")
    if period < MIN_PERIOD:
        raise InputError(f"the model's period of {period:g} s is under the limit of {MIN_PERIOD:g} s")
    return period


def _nodes(settings: MonitorSettings, model: Model) -> tuple[str, ...]:
    try:
        places = match_names(model.tags, list(settings.tags))
    except InputError as error:
        problems = str(error).partition(": ")[2]
        raise InputError(f"[monitor.tags] needs a node for each tag of the model: {problems}") from None
    offered = list(settings.tags.values())
    nodes = tuple(offered[place] for place in places)
    tag_at: dict[object, str] = {}
    for tag, node in zip(model.tags, nodes, strict=True):
        try:
            address = parse_node(node)
        except InputError as error:
            raise InputError(f"tag {tag}: {error}") from None
        if (other := tag_at.setdefault(address, tag)) != tag:
            raise InputError(f"{other} and {tag} are both read from {node}; give each its own node")
    _check_spare_entries(settings, model)
    return nodes


def _check_spare_entries(settings: MonitorSettings, model: Model) -> None:
    """They are not read, so a setting that strayed among them would be lost without a word."""
    for name in sorted(settings.tags.keys() - set(model.columns)):
        try:
            parse_node(settings.tags[name])
        except InputError:
            # The value is left out, as it may be a password.
            raise InputError(f"`{name}` in [monitor.tags] has no node id; {SETTINGS_GO_ABOVE_TAGS}") from None
