"""Finding a model's tags among the names that a file, frame or server offers."""

import difflib
from collections import defaultdict
from collections.abc import Sequence

from lagwatch.shared_format.errors import InputError


def match_names(wanted: Sequence[str], offered: Sequence[str]) -> list[int]:
    """The place in `offered` of each wanted name. Case and padding count only to tell names apart."""
    alike: defaultdict[str, list[int]] = defaultdict(list)
    for place, name in enumerate(offered):
        alike[fold_name(name)].append(place)
    spellings: defaultdict[str, int] = defaultdict(int)
    for name in wanted:
        spellings[fold_name(name)] += 1
    places, problems = [], []
    for name in wanted:
        loose = alike[fold_name(name)]
        exact = [place for place in loose if offered[place] == name]
        found = exact if exact or spellings[fold_name(name)] > 1 else loose
        if len(found) == 1:
            places.append(found[0])
        elif found:
            problems.append(f"{name} matches {' and '.join(repr(offered[place]) for place in found)}")
        else:
            # Near matches are slow to find, and past the first few nobody reads them.
            hint = near_matches(name, set(offered) - set(wanted)) if len(problems) < 20 else ""
            problems.append(f"{name} is missing{hint}")
    if problems:
        raise InputError("the data does not have the tags needed: " + "; ".join(problems))
    return places


def fold_name(name: str) -> str:
    return name.strip().casefold()


def near_matches(name: str, offered: set[str]) -> str:
    """A hint to put after a message, or nothing."""
    spelt = {fold_name(other): other for other in sorted(offered)}
    near = [spelt[match] for match in difflib.get_close_matches(fold_name(name), spelt)]
    return f" (did you mean {' or '.join(near)}?)" if near else ""


def listing(names: Sequence[str], most: int = 6) -> str:
    """Names for a message."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
