"""What the steps between times say about the sampling. All lengths are microseconds."""

from dataclasses import dataclass

import numpy as np

from lagwatch.shared_format.arrays import Integers
from lagwatch.shared_format.clock import DAY, HOUR, MINUTE, SECOND, format_length
from lagwatch.shared_format.errors import InputError

_ROUND = np.array(
    [
        *(step * 10**power for power in range(6) for step in (1, 2, 5)),
        *(step * unit for unit in (SECOND, MINUTE) for step in (1, 2, 5, 10, 15, 20, 30)),
        *(step * HOUR for step in (1, 2, 4, 6, 8, 12)),
        DAY,
    ]
)
_NEAR = 0.45  # of a period: the most that jitter may change a step
_SAME = 0.02


@dataclass(frozen=True)
class Steady:
    period: int
    share: float  # of steps that are one period long
    longest: int  # of those steps

    @property
    def is_sampled(self) -> bool:
        """A log of changes may have a usual step too, but many of its steps are longer."""
        return self.share >= 0.9


def is_same(period: int, other: int) -> bool:
    return abs(period - other) <= _SAME * other


def check_not_slower(period: int, wanted: int | None) -> None:
    if wanted and period > wanted and not is_same(period, wanted):
        raise InputError(
            f"the data has a sample every {format_length(period)}, but a period of {format_length(wanted)} "
            "is needed, and the samples between cannot be made up; export at that period, or train a model "
            f"with --period {format_length(period)}"
        )


def quantile(steps: Integers, share: float) -> int:
    return int(np.quantile(steps, share, method="lower"))


def round_below(step: int) -> int:
    """The longest everyday period that is not much over `step`."""
    return int(_ROUND[max(int(np.searchsorted(_ROUND, step * 1.1, side="right")) - 1, 0)])


def steady_step(times: Integers) -> Steady | None:
    """None unless most steps are alike and hardly any is shorter."""
    steps = np.diff(times)
    if not len(steps):
        return None
    if (steps == steps[0]).all():
        return Steady(int(steps[0]), 1.0, int(steps[0]))
    typical = quantile(steps, 0.5)
    near = steps[np.abs(steps - typical) <= _NEAR * typical]
    if len(near) < len(steps) / 2 or np.count_nonzero(steps < near.min()) > len(steps) / 10:
        return None
    exact = np.count_nonzero(near == typical) > 0.9 * len(near)
    doubt = 3 * near.std() / np.sqrt(len(near))
    period = typical if exact and typical % 1000 == 0 else _rounded(float(near.mean()), doubt)
    return Steady(period, len(near) / len(steps), int(near.max()))


def _rounded(step: float, doubt: float) -> int:
    """The roundest period that the measured one allows."""
    everyday = int(_ROUND[np.abs(_ROUND - step).argmin()])
    if abs(everyday - step) <= max(doubt, step / 200):
        return everyday
    for unit in (MINUTE, *(10**power for power in range(7, 0, -1))):
        if step > unit / 2 and abs(round(step / unit) * unit - step) <= doubt:
            return round(step / unit) * unit
    return round(step)


def changing_periods(times: Integers, window: int = 24) -> tuple[int, int] | None:
    """The fastest and slowest period of a log that is regular throughout, but not at one period."""
    steps = np.diff(times)
    if len(steps) < 2 * window or steps.max() < 1.2 * steps.min():
        return None
    windows = np.sort(steps[: len(steps) // window * window].reshape(-1, window))
    even = windows[windows[:, -3] - windows[:, 2] <= windows[:, 2] // 10, window // 2]
    if len(even) < max(0.7 * len(windows), 2) or even.max() < 1.2 * even.min():
        return None
    return _rounded(even.min(), even.min() / 20), _rounded(even.max(), even.max() / 20)
