"""How often a model will cry wolf, judged from its out-of-fold statistics.

`levels` are each held-out sample's larger statistic, as a share of its limit, in time order.
"""

from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from lagwatch.shared_format.arrays import Flags, Floats, Integers
from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.model import AlarmSettings
from lagwatch.trainer.blocks import runs
from lagwatch.trainer.settings import Settings

# The default deadband: this share of the limits, but at most this share of the way down to the normal level.
_DEADBAND, _OF_HEADROOM = 0.1, 0.25
_RECURRING = 3  # trimmed events
_BEARABLE_AN_HOUR = 1
# The prior has excursions grow rarer with this power of their length, far more slowly than by pure chance.
_RARER_WITH_LENGTH = 2.5


def alarm_settings(levels: Floats, settings: Settings) -> AlarmSettings:
    """With many tags, normal values lie just under the limits, and a fixed deadband would never clear."""
    headroom = max(1 - float(np.median(levels)), 0)
    deadband = (
        round(min(_DEADBAND, _OF_HEADROOM * headroom), 3) if settings.deadband is None else settings.deadband
    )
    if settings.deadband and deadband > headroom:
        raise InputError(
            f"with a deadband of {100 * deadband:g}% an alarm would never clear: normal operation lies only "
            f"{headroom:.0%} under the limits. Give a smaller --deadband, or none"
        )
    return AlarmSettings(on_delay=settings.on_delay, off_delay=settings.off_delay, deadband=float(deadband))


def exceed_rate(levels: Floats, alpha: float) -> float:
    """At least alpha, since limits that were fitted to these levels flatter them."""
    return max(float(np.mean(levels > 1)), alpha)


def episode_rate(levels: Floats, alpha: float, alarm: AlarmSettings) -> float:
    """False alarms for each sample.

    A history can show that alarms are rare, but not that there are none. So to the counted rate comes the
    posterior rate of alarms that it was too short to show: never more than half an alarm over its length.
    """
    prior: float = exceed_rate(levels, alpha) / alarm.on_delay**_RARER_WITH_LENGTH
    return count_episodes(levels, alarm) / len(levels) + 0.5 / (len(levels) + 0.5 / prior)


def rate_warnings(levels: Floats, alpha: float, alarm: AlarmSettings, period: float | None) -> Iterator[str]:
    """With fast sampling, even rare alarms for each sample are too many for an operator."""
    if period is None:
        return
    longer = alarm
    while episode_rate(levels, alpha, longer) * 3600 / period > _BEARABLE_AN_HOUR:
        longer = msgspec.structs.replace(longer, on_delay=2 * longer.on_delay)
    if longer is not alarm:
        yield (
            f"Too many alarms for an operator: at a sample every {period:g} s, expect more than one false "
            f"alarm an hour. Use --on-delay {longer.on_delay}, which is {longer.on_delay * period:g} s, "
            "or a longer --period."
        )


def recurring_upsets(upsets: Sequence[Integers], usable: Flags, alarm: AlarmSettings) -> tuple[float, float]:
    """Samples over a limit, and alarms, for each sample: what was trimmed again and again will come again."""
    if len(upsets) < _RECURRING:
        return 0, 0
    lengths, rows = np.array([len(upset) for upset in upsets]), int(usable.sum())
    return int(lengths.sum()) / rows, int(np.sum(lengths >= alarm.on_delay)) / rows


def count_episodes(levels: Floats, alarm: AlarmSettings) -> int:
    """A long enough excursion raises a new alarm only if a long enough calm has cleared the last."""
    raising = _long_runs(levels > 1, alarm.on_delay)
    clearing = _long_runs(levels <= 1 - alarm.deadband, alarm.off_delay)
    return len(np.unique(clearing.searchsorted(raising)))


def _long_runs(flags: Flags, length: int) -> Integers:
    starts, stops = runs(flags)
    return starts[stops - starts >= length]
