"""Numbers, times and names as the reports write them."""

from lagwatch.tools.console import printable

_LONGEST_NAME = 64
_DURATIONS = (("days", 86_400), ("h", 3_600), ("min", 60))


def number(value: float, digits: int = 3) -> str:
    """With at least this many significant digits, and an exponent only where it is shorter by far."""
    if 1000 <= abs(value) < 1e7 and abs(value) >= 10 ** (digits - 1):
        return f"{value:,.0f}"
    return f"{value + 0.0:.{max(digits, 3)}g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(samples: int, period: float | None) -> str:
    if period is None:
        return counted(samples, "sample")
    seconds = samples * period
    unit, size = next(((unit, size) for unit, size in _DURATIONS if seconds >= 2 * size), ("s", 1))
    return f"{number(seconds / size)} {unit}"


def moment(text: str) -> str:
    """From an ISO 8601 UTC time or a row number, as summaries give them."""
    return f"row {int(text):,}" if text.isdecimal() else text.replace("T", " ").removesuffix("Z")


def short_name(name: str, longest: int = _LONGEST_NAME) -> str:
    """Long names mostly differ at the end, so more of that is kept."""
    name = printable(name)
    head = longest // 3
    return name if len(name) <= longest else f"{name[:head]}…{name[head + 1 - longest :]}"
