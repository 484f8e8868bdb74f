"""Finds the tags that would make a monitor blind or jumpy, and says why in the engineer's terms."""

import numpy as np

from lagwatch.trainer.survey import Survey

# A spread this small beside the value is rounding in the export, not the process.
_ROUNDING = 1e-13
_TINY = 1e-100
_LEAST_COVERAGE = 0.5


def screen(found: Survey, insisted: set[int]) -> dict[int, str]:
    """Column -> why it is dropped."""
    reasons = {}
    for tag, column in enumerate(found.columns.tolist()):
        if reason := _unusable(found, tag) or (column not in insisted and _unwise(found, tag)):
            reasons[column] = reason
    return reasons


def _unusable(found: Survey, tag: int) -> str | None:
    profile = found.profile
    if found.readings[tag] == 0:
        return "no readings"
    if profile.deviation[tag] <= max(_ROUNDING * abs(profile.mean[tag]), _TINY):
        return f"dead: it stays at {profile.mean[tag]:g}"
    return None


def _unwise(found: Survey, tag: int) -> str | None:
    coverage = found.readings[tag] / np.count_nonzero(found.holes < len(found.columns))
    if coverage < _LEAST_COVERAGE:
        return f"mostly missing: it has readings in {coverage:.0%} of the rows"
    return None
