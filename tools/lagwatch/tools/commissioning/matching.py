"""Finding the node of each of a model's tags. Where there is doubt, nothing is guessed."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

from msgspec import Struct

from lagwatch.shared_format.names import fold_name, near_matches
from lagwatch.tools.commissioning.catalogue import ServerTag, path_endings

_VALUE_MEMBERS = {"pv", "cv", "value", "val"}
_MOST_HINTS = 20  # near matches are slow to find


class Match(Struct, frozen=True):
    tag: str
    candidates: tuple[ServerTag, ...]
    exact: bool = False
    problem: str = ""  # empty if the one candidate is the tag's node


def match_tags(wanted: Sequence[str], offered: Sequence[ServerTag]) -> list[Match]:
    indexes = [_Index(offered, *way) for way in _WAYS]
    found = [_candidates(name, indexes) for name in wanted]
    claims = Counter(tags[0].node for tags, _ in found if len(tags) == 1)
    exact_claims = Counter(tags[0].node for tags, exact in found if len(tags) == 1 and exact)
    spare = {tag.name for tag in offered if tag.node not in claims}
    matches, hints = [], 0
    for name, (tags, exact) in zip(wanted, found, strict=True):
        problem = ""
        if not tags:
            hints += 1
            problem = "not found" + (near_matches(name, spare) if hints <= _MOST_HINTS else "")
        elif len(tags) > 1:
            problem = f"matches {len(tags)} nodes"
        elif (exact_claims if exact else claims)[tags[0].node] > 1:
            problem = "its node matches another of the model's tags too"
        matches.append(Match(name, tags, exact, problem))
    return matches


def _names(tag: ServerTag) -> list[str]:
    _, is_text, identifier = tag.node.partition(";s=")
    return [tag.node, *path_endings(tag.path), *([identifier] if is_text else [])]


def _owner_names(tag: ServerTag) -> list[str]:
    """Historians often say FIC101 for what the PLC calls FIC101.PV."""
    return [
        owner
        for owner, _, member in (name.rpartition(".") for name in _names(tag))
        if fold_name(member) in _VALUE_MEMBERS
    ]


def _without_punctuation(name: str) -> str:
    """FI-101 and fi_101 come out alike. TI1.11 and TI11.1 do not."""
    return " ".join(re.findall(r"\d+|[^\W\d_]+", name.casefold()))


# From strict to loose. The first way that finds anything settles the matter.
_WAYS = (
    (_names, str),
    (_names, fold_name),
    (_names, _without_punctuation),
    (_owner_names, _without_punctuation),
)


class _Index:
    def __init__(
        self, tags: Sequence[ServerTag], names: Callable[[ServerTag], list[str]], fold: Callable[[str], str]
    ) -> None:
        self._tags, self._names, self._fold = tags, names, fold

    @cached_property
    def _by_name(self) -> dict[str, list[ServerTag]]:
        by_name = defaultdict(list)
        for tag in self._tags:
            for name in set(map(self._fold, self._names(tag))) - {""}:
                by_name[name].append(tag)
        return by_name

    def find(self, name: str) -> tuple[ServerTag, ...]:
        return tuple(self._by_name.get(self._fold(name), ()))


def _candidates(name: str, indexes: Sequence[_Index]) -> tuple[tuple[ServerTag, ...], bool]:
    for index in indexes:
        if tags := index.find(name):
            return tags, index is indexes[0]
    return (), False
