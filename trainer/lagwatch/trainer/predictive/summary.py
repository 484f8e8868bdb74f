"""The predictive method's lines in the training summary."""

from collections.abc import Iterator
from itertools import compress

from lagwatch.shared_format.arrays import Flags, Integers
from lagwatch.shared_format.names import listing
from lagwatch.trainer.blocks import extent
from lagwatch.trainer.data import TrainingData
from lagwatch.trainer.folds import FOLDS
from lagwatch.trainer.predictive.drift import LIMIT, DriftChart
from lagwatch.trainer.predictive.trimming import Trimmed, events
from lagwatch.trainer.predictive.wandering import Wandering
from lagwatch.trainer.selection import describe_period, describe_row
from lagwatch.trainer.settings import Settings

_MOST_LISTED = 20


def describe(
    data: TrainingData,
    trimmed: Trimmed,
    drifts: DriftChart,
    lag_choices: range,
    components: str,
    settings: Settings,
) -> dict[str, str]:
    return {
        "lags": f"{trimmed.structure.lags}: {_why_lags(lag_choices, settings)}",
        "components": components,
        "limits": f"for {100 * settings.alpha:g}% false alarms in all, from {FOLDS} parts of the history, "
        "each held out in turn",
        "trimmed": _trimmed(data, trimmed.rows),
        "wandering": "; ".join(_wandering(data.tags, trimmed.structure.wandering, drifts)) or "no tag",
    }


def _why_lags(choices: range, settings: Settings) -> str:
    if isinstance(settings.lags, int):
        return "as given"
    if len(choices) == 1:
        return "the rows are too few, or the tags too many, for any"
    return f"the best of 0 to {choices[-1]} at predicting held-out history"


def _trimmed(data: TrainingData, rows: Integers) -> str:
    if not len(rows):
        return "no row"
    periods = [describe_period(data.history, event[0], event[-1]) for event in events(rows)]
    count = f"{len(rows):,} rows look" if len(rows) > 1 else "1 row looks"
    return f"{count} like a fault, not normal operation: {listing(periods, _MOST_LISTED)}"


def ending_warnings(data: TrainingData, trimmed: Integers) -> Iterator[str]:
    if len(trimmed) and trimmed[-1] == extent(data.usable)[-1]:
        start = describe_row(data.history, int(events(trimmed)[-1][0]))
        yield (
            f"Ends in an upset: from {start} on the history looks like a fault, and the monitor will alarm "
            "as long as the plant stays so. If that state is normal, train again when there is more of it."
        )


def _wandering(tags: tuple[str, ...], wandering: Wandering, drifts: DriftChart) -> Iterator[str]:
    shift = LIMIT / drifts.level_gains[wandering.free].min(initial=LIMIT)
    groups: dict[str, Flags] = {
        f"a lasting shift alarms from {shift:.2g} deviations": wandering.free,
        "the level is judged against the other tags": wandering.wanders & ~wandering.free,
        "slow movement against the other tags is allowed for": wandering.strays & ~wandering.wanders,
    }
    for consequence, members in groups.items():
        if members.any():
            yield f"{listing(list(compress(tags, members)), _MOST_LISTED)} ({consequence})"
