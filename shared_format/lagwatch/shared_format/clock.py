"""Times, as microseconds since 1970 UTC, for the trainer and the runtime alike."""

from datetime import UTC, datetime, timedelta

import numpy as np

from lagwatch.shared_format.arrays import Integers

SECOND = 1_000_000
MICROSECOND = timedelta(microseconds=1)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def to_datetime(time: int) -> datetime:
    return EPOCH + int(time) * MICROSECOND


def format_instant(time: int) -> str:
    """ISO 8601 UTC, with a fraction only if there is one."""
    return to_datetime(time).isoformat().replace("+00:00", "Z")


def skips_seconds(times: Integers) -> bool:
    """A logger that takes a little over a second and writes whole seconds skips one at even intervals.

    No row is absent then. Rows that were lost leave steps at uneven intervals.
    """
    apart = np.diff(np.flatnonzero(np.diff(times) == 2 * SECOND))
    if len(apart) < 4 or (times % SECOND).any():
        return False
    usual = np.quantile(apart, 0.5, method="lower")
    is_even = np.abs(apart - usual) <= 0.3 * usual
    return bool(4 <= usual <= 50 and is_even.mean() > 0.55 and usual * len(apart) > len(times) / 2)
