"""A server's numeric tags as plain data: their names, and searching among them."""

import fnmatch
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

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
    if not words:
        return list(tags)
    folded, named = [word.casefold() for word in words], set().union(*_named(tags, words))
    texts = (f"{'.'.join(tag.path)}\n{tag.description}".casefold() for tag in tags)
    return [
        tag
        for place, (tag, text) in enumerate(zip(tags, texts, strict=True))
        if place in named or any(word in text for word in folded)
    ]


def select(tags: Sequence[ServerTag], words: Sequence[str]) -> list[ServerTag]:
    """The tags that the words name, in the words' order. No word means all."""
    chosen = []
    for word, places in zip(words, _named(tags, words), strict=True):
        if not places:
            hint = near_matches(word, {tag.name for tag in tags})
            raise InputError(f"the server has no numeric tag {word!r}{hint}; `lagwatch browse` lists them")
        chosen += sorted(places)
    return [tags[place] for place in dict.fromkeys(chosen)] if words else list(tags)


def _named(tags: Sequence[ServerTag], words: Sequence[str]) -> Iterator[set[int]]:
    """The places of each word's tags. A word is a node id, or a whole name in which * and ? are wild."""
    by_node, by_name = {tag.node: [place] for place, tag in enumerate(tags)}, defaultdict(list)
    for place, tag in enumerate(tags):
        for ending in path_endings(tag.path):
            by_name[ending.casefold()].append(place)
    for word in words:
        names = [word.casefold()]
        if "*" in word or "?" in word:
            # Brackets are common in tag names, so they stand for themselves.
            names = fnmatch.filter(by_name, names[0].replace("[", "[[]"))
        yield {*by_node.get(word, ()), *(place for name in names for place in by_name.get(name, ()))}
