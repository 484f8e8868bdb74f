"""How two versions of a model differ, in what they hold and in what they say about the same data."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from lagwatch.shared_format import Model
from lagwatch.shared_format.arrays import Integers
from lagwatch.tools.backtest.run import Backtest
from lagwatch.tools.backtest.summary import Alarm, Summary, summarise

_NOTABLE_SHIFT = 1.0  # deviations


class Comparison(Struct):
    changes: dict[str, tuple[str, str]]  # what -> old, new
    old: Summary
    new: Summary
    alarms_only_in_old: list[Alarm]
    alarms_only_in_new: list[Alarm]

    @property
    def same_alarms(self) -> bool:
        return not (self.alarms_only_in_old or self.alarms_only_in_new)


def compare(old: Backtest, new: Backtest, faults: Sequence[str], timezone: str | None) -> Comparison:
    before, after = summarise(old, faults, timezone), summarise(new, faults, timezone)
    return Comparison(
        changes=_changes(old.model, new.model),
        old=before,
        new=after,
        alarms_only_in_old=[before.alarms[place] for place in _unmatched(old, new)],
        alarms_only_in_new=[after.alarms[place] for place in _unmatched(new, old)],
    )


def _traits(model: Model, other: Model) -> dict[str, str]:
    alarm = model.alarm
    return {
        "Version": model.provenance.model_version,
        "Method": model.method,
        "Period": "unknown" if model.period is None else f"{model.period:g} s",
        "Tags of its own": ", ".join(sorted(set(model.tags) - set(other.tags))) or "none",
        "Lags": str(model.lags),
        "Components": str(model.components),
        "T2 limit": f"{model.limits.t2:.5g}",
        "SPE limit": f"{model.limits.spe:.5g}",
        "Alarm": f"on {alarm.on_delay}, off {alarm.off_delay}, deadband {alarm.deadband:.0%}",
    }


def _changes(old: Model, new: Model) -> dict[str, tuple[str, str]]:
    before, after = _traits(old, new), _traits(new, old)
    changes = {name: (before[name], after[name]) for name in before if before[name] != after[name]}
    new_means = dict(zip(new.tags, new.profile.mean, strict=True))
    for tag, mean, deviation in zip(old.tags, old.profile.mean, old.profile.deviation, strict=True):
        if tag in new_means and abs(new_means[tag] - mean) > _NOTABLE_SHIFT * deviation:
            changes[f"Mean of {tag}"] = (f"{mean:.5g}", f"{new_means[tag]:.5g}")
    return changes


def _spans(test: Backtest) -> Integers:
    """First and last instants, so that models with different periods compare."""
    rows = np.array([(episode.start, episode.stop - 1) for episode in test.episodes], np.int64).reshape(-1, 2)
    return rows if test.history.times is None else test.history.times[rows]


def _unmatched(test: Backtest, other: Backtest) -> list[int]:
    """The episodes that overlap none of the other's."""
    ours, theirs = _spans(test), _spans(other)
    ended_before = theirs[:, 1].searchsorted(ours[:, 0], "left")
    begun_by_the_end = theirs[:, 0].searchsorted(ours[:, 1], "right")
    return [int(place) for place in np.flatnonzero(begun_by_the_end <= ended_before)]
