"""Times, as microseconds since 1970 UTC, for the trainer and the runtime alike."""

from datetime import UTC, datetime, timedelta

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
MICROSECOND = timedelta(microseconds=1)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def to_datetime(time: int) -> datetime:
    return EPOCH + int(time) * MICROSECOND


def format_instant(time: int) -> str:
    """ISO 8601 UTC, with a fraction only if there is one."""
    return to_datetime(time).isoformat().replace("+00:00", "Z")


def format_length(microseconds: int) -> str:
    """As --period takes it."""
    for unit, size in (("h", HOUR), ("min", MINUTE)):
        if microseconds >= size - 1 and min(microseconds % size, -microseconds % size) <= 1:
            return f"{round(microseconds / size)}{unit}"
    return f"{microseconds / SECOND:g}s"


def to_microseconds(seconds: float) -> int:
    return round(seconds * SECOND)
