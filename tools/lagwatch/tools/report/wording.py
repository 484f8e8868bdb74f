"""Numbers, times and names as the reports write them."""

import math
import re
from itertools import pairwise

from lagwatch.tools.console import printable

_LONGEST_NAME = 64
_DURATIONS = (("d", 86_400), ("h", 3_600), ("min", 60), ("s", 1))


def number(value: float, digits: int = 3) -> str:
    """To this many significant digits, but with no exponent for whole numbers under ten million."""
    whole = 10 ** (digits - 1) <= abs(value) < 1e7
    return f"{value:,.0f}" if whole else f"{value + 0.0:.{digits}g}"


def digits_to_show(value: float, difference: float) -> int:
    """The significant digits of a value that reach down to the first digit of a difference from it."""
    size = abs(difference) or 1
    return math.floor(math.log10(max(abs(value), size))) - math.floor(math.log10(size)) + 1


def reading(value: float, difference: float) -> str:
    """Fine enough to show a difference that is small beside the tag's level."""
    return number(value, min(max(digits_to_show(value, difference) + 1, 4), 15))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(samples: int, period: float | None) -> str:
    if period is None:
        return counted(samples, "sample")
    seconds = samples * period
    for (unit, size), (smaller_unit, smaller) in pairwise(_DURATIONS):
        if seconds >= size:
            whole, rest = divmod(round(seconds / smaller), size // smaller)
            return f"{whole:,} {unit}" + (f" {rest} {smaller_unit}" if rest else "")
    return f"{number(seconds)} s"


def moment(text: str) -> str:
    """From an ISO 8601 UTC time or a row number, as summaries give them."""
    if text.isdecimal():
        return f"row {int(text):,}"
    return re.sub(r"(\.\d+?)0*Z|Z", r"\1", text).replace("T", " ")


def short_name(name: str, longest: int = _LONGEST_NAME) -> str:
    """Long names mostly differ at the end, so more of that is kept."""
    name = printable(name)
    head = longest // 3
    return name if len(name) <= longest else f"{name[:head]}…{name[head + 1 - longest :]}"
