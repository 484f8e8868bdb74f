"""What the commands print: tables and JSON to stdout, progress to stderr."""

import sys
import time
import unicodedata
from collections.abc import Iterable, Sequence

import msgspec


def print_json(value: object) -> None:
    """NaN becomes null."""
    print(msgspec.json.format(msgspec.json.encode(value)).decode())


def printable(text: object) -> str:
    """Names come from files and servers: their control characters must not reach the terminal."""
    return "".join(
        repr(letter)[1:-1] if unicodedata.category(letter) == "Cc" else letter for letter in str(text)
    )


def print_table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> None:
    lines = [[printable(cell) for cell in row] for row in ([header, *rows] if header else rows)]
    widths = [max(map(_display_width, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (
            cell + " " * (width - _display_width(cell)) for cell, width in zip(line, widths, strict=True)
        )
        print("  ".join(cells).rstrip())


def _display_width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


class Progress:
    """Call it with a stage and the share done. It says nothing about work that ends soon."""

    def __init__(self, every_seconds: float = 3.0) -> None:
        self._every = every_seconds
        self._last = time.monotonic()

    def __call__(self, stage: str, share: float) -> None:
        if time.monotonic() - self._last >= self._every:
            self._last = time.monotonic()
            print(f"{printable(stage)}: {share:.0%}", file=sys.stderr)
