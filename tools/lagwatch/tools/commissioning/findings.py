"""One line of the go/no-go list."""

from typing import Literal

from msgspec import Struct

Verdict = Literal["pass", "warn", "fail", "skip"]


class Finding(Struct, frozen=True):
    check: str
    verdict: Verdict
    detail: str
    advice: str = ""  # what to do about it
    tags: tuple[str, ...] = ()
    monitor: str | None = None
