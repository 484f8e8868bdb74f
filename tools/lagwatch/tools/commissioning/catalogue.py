"""A server's numeric tags as plain data: their names, and searching among them."""

import fnmatch
import re
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from lagwatch.shared_format import InputError
from lagwatch.shared_format.names import fold_name, near_matches

TIME_HEADING = "time"


class ServerTag(Struct, frozen=True, kw_only=True):
    name: str  # the shortest end of the path that no other tag has
    path: tuple[str, ...]
    node: str  # as a config spells it
    type: str
    value: float | None  # None unless the quality is good
    quality: str
    unit: str
    description: str
    history: bool


def path_endings(path: Sequence[str]) -> list[str]:
    """Shortest first: PV, FIC101.PV, Unit1.FIC101.PV."""
    return [".".join(path[start:]) for start in reversed(range(len(path)))]


def unique_names(paths: Sequence[Sequence[str]], nodes: Sequence[str]) -> list[str]:
    """Names that stay apart as column headings, whose case and padding readers ignore."""
    counts = Counter(fold_name(ending) for path in paths for ending in path_endings(path))
    counts[""] = counts[TIME_HEADING] = 2
    return [
        next((ending.strip() for ending in path_endings(path) if counts[fold_name(ending)] == 1), node)
        for path, node in zip(paths, nodes, strict=True)
    ]


def search(tags: Sequence[ServerTag], words: Sequence[str]) -> list[ServerTag]:
    """The tags that any of the words names, or in whose path or description it stands."""
    folded, named = [word.casefold() for word in words], set(_named(tags, words))
    return [
        tag
        for tag in tags
        if not words
        or tag in named
        or any(word in f"{'.'.join(tag.path)}\n{tag.description}".casefold() for word in folded)
    ]


def select(tags: Sequence[ServerTag], words: Sequence[str]) -> list[ServerTag]:
    """The tags that the words name, in the words' order. No word means all."""
    chosen = []
    for word in words:
        if not (named := _named(tags, [word])):
            hint = near_matches(word, {tag.name for tag in tags})
            raise InputError(f"the server has no numeric tag {word!r}{hint}; `lagwatch browse` lists them")
        chosen += named
    return list(dict.fromkeys(chosen if words else tags))


def _named(tags: Sequence[ServerTag], words: Sequence[str]) -> list[ServerTag]:
    """A word is a node id, or a whole name in which * and ? are wild."""
    # Brackets are common in tag names, so they stand for themselves.
    pattern = re.compile(
        "|".join(fnmatch.translate(word.replace("[", "[[]")) for word in words), re.IGNORECASE
    )
    return [tag for tag in tags if tag.node in words or any(map(pattern.fullmatch, path_endings(tag.path)))]
