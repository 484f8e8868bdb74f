"""What the user says about a file where the file itself leaves doubt, and what a model asks of it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from lagwatch.shared_format.errors import InputError
from lagwatch.trainer.history.instants import find_zone

_NAMED = ("dmy", "mdy", "ymd", "excel", "h", "min", "s", "ms", "us", "ns")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each field is the command-line option of the same name."""

    encoding: str = "utf-8"
    timezone: str | None = None  # of times that carry no offset; None is UTC
    time_format: str | None = None  # strftime, an order such as dmy, or the unit of a number
    time_column: str | None = None  # "none" says that there is none
    decimal: Literal["point", "comma"] | None = None
    period: float | None = None  # seconds
    hold: float | None = None  # seconds for which a value of an irregular log stands
    good_quality: str | None = None  # codes or words, with commas between
    sheet: str | None = None

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding)
        except LookupError:
            raise InputError(f"--encoding {self.encoding!r} is unknown; try cp1252 or utf-16") from None
        find_zone(self.timezone)
        if self.time_format is not None and "%" not in self.time_format and self.time_format not in _NAMED:
            raise InputError(
                f"--time-format {self.time_format!r} is unknown; give a format such as '%d/%m/%Y %H:%M', "
                f"or one of {', '.join(_NAMED)}"
            )
        if self.decimal not in (None, "point", "comma"):
            raise InputError(f"--decimal is {self.decimal!r}; give point or comma")
        if self.period is not None and not 1e-6 <= self.period <= 1e9:
            raise InputError(f"--period is {self.period}; give the seconds between samples, above zero")
        if self.hold is not None and not 0 <= self.hold <= 1e9:
            raise InputError(f"--hold is {self.hold}; give seconds, zero or more")


@dataclass(frozen=True)
class Wanted:
    """What a model asks of the data."""

    tags: Sequence[str] | None = None
    optional: Collection[str] = ()  # tags that may be absent, and are then NaN
    switches: Collection[str] = ()  # tags known to be 0 or 1, so that Off is 0 even if they are never On
    period: float | None = None
