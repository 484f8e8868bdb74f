"""Plant history on a regular time grid: what the reader gives and the trainer takes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

from lagwatch.shared_format.arrays import Floats, Integers

BLOCK_CELLS = 2**21


class Rows(Protocol):
    """A float64 table that may be larger than memory. A C-ordered numpy array is one."""

    def __len__(self) -> int: ...

    def __getitem__(self, span: slice, /) -> Floats: ...


@dataclass(frozen=True, eq=False)
class History:
    """Rows in time order, one for each period; NaN is missing. A drifting clock's rows keep their own times.

    A gap of any length is one row of NaN, timed at the first absent tick. So no lag window spans a gap,
    and files that lie years apart cost nothing.
    """

    tags: tuple[str, ...]
    units: tuple[str, ...]
    values: Rows
    times: Integers | None = None  # microseconds since 1970 UTC, one for each row
    period: float | None = None  # seconds
    notes: tuple[str, ...] = ()  # what the reader did that the user should know
    missing: dict[str, int] = field(default_factory=dict)  # cells by tag, gap rows not counted

    def __len__(self) -> int:
        return len(self.values)

    def blocks(self) -> Iterator[tuple[int, Floats]]:
        """Each with the number of its first row."""
        for span in spans(len(self), len(self.tags)):
            yield span.start, self.values[span]


def spans(length: int, width: int) -> Iterator[slice]:
    """Cuts a table into blocks of a size that is cheap to hold."""
    rows = max(BLOCK_CELLS // max(width, 1), 1)
    return (slice(start, min(start + rows, length)) for start in range(0, length, rows))
