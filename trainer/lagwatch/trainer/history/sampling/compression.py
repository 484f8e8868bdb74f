"""Spots tags that a historian compressed so hard that most samples were filled in afterwards."""

import numpy as np

from lagwatch.trainer.history.table import History
from lagwatch.trainer.history.words import listing

_ROWS = 2000


def compression_notes(history: History) -> list[str]:
    """Filled-in samples lie on straight lines, level or sloping. The middle of the history is the sample."""
    start = max((len(history) - _ROWS) // 2, 0)
    steps = np.diff(history.values[start : start + _ROWS], axis=0)
    earlier, later = steps[:-1], steps[1:]
    known = np.count_nonzero(~np.isnan(earlier + later), axis=0)
    straight = np.count_nonzero(np.abs(later - earlier) <= 0.05 * np.abs(later), axis=0)
    # A set point or a switch is level too, but it seldom moves, or always by the same step.
    sizes = np.sort(np.abs(steps), axis=0)
    is_varied = np.count_nonzero(sizes[1:] > 1.001 * sizes[:-1], axis=0) >= 8
    found = np.flatnonzero(is_varied & (straight > 0.7 * known))
    if not len(found):
        return []
    names = listing([f"{history.tags[at]} ({straight[at] / known[at]:.0%})" for at in found])
    return [
        f"these tags look heavily compressed, with most samples held or interpolated: {names}. Live values "
        "will be noisier and may raise false alarms; export raw values, or use a longer --period"
    ]
