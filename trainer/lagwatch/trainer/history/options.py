"""What the user may say about a file where the file itself leaves doubt."""

import math
from dataclasses import dataclass
from typing import Literal

from lagwatch.shared_format.errors import InputError


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each field is the command-line option of the same name."""

    encoding: str = "utf-8"
    timezone: str | None = None  # of times that carry no offset; None is UTC
    time_format: str | None = None  # strftime, or one of excel, s, ms, us, ns for numbers
    time_column: str | None = None  # "none" says that there is none
    decimal: Literal["point", "comma"] | None = None
    period: float | None = None  # seconds
    hold: float | None = None  # seconds for which a value of an irregular log stands
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.period is not None and not 1e-6 <= self.period <= 1e9:
            raise InputError(f"--period is {self.period}; give the seconds between samples, above zero")
        if self.hold is not None and not (math.isfinite(self.hold) and self.hold >= 0):
            raise InputError(f"--hold is {self.hold}; give seconds, zero or more")
