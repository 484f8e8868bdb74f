"""Single times, as users type them in options."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from lagwatch.shared_format.clock import EPOCH, MICROSECOND
from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.names import near_matches


def find_zone(name: str | None) -> tzinfo:
    """A zone such as Europe/Berlin, or a fixed offset such as +01:00 or UTC+1."""
    if name is None or name.upper() in ("UTC", "Z"):
        return UTC
    if offset := re.fullmatch(r"(?:UTC|GMT)?([+-])(1[0-4]|0?\d)(?::?([0-5]\d))?", name, re.IGNORECASE):
        shift = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-shift if offset[1] == "-" else shift)
    try:
        if name != "localtime":  # the machine's own zone must never matter
            return ZoneInfo(name)
    except KeyError, ValueError, OSError:
        pass
    hint = near_matches(name, available_timezones() - {"localtime"})
    raise InputError(f"--timezone {name!r} is unknown{hint}; give a name such as Europe/Berlin, or +01:00")


def parse_instant(text: str, timezone: str | None = None) -> int:
    """An ISO 8601 date or time as microseconds since 1970 UTC."""
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError(f"{text!r} is not a time; write it as 2025-03-14 or 2025-03-14T10:00") from None
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=find_zone(timezone))
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise InputError(
                f"the clocks change at {text!r} in {timezone}; add the offset, as in {moment.isoformat()}"
            )
    return (moment - EPOCH) // MICROSECOND


def end_of(text: str) -> str:
    """As the end of a period, a bare date takes in that whole day."""
    return f"{text.strip()}T23:59:59.999999" if re.fullmatch(r"\s*\d{4}-\d\d-\d\d\s*", text) else text.strip()
