"""What scoring gives, from the runtime and from the trainer's reference alike."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lagwatch.shared_format.arrays import Codes, Flags, Floats


class Status(IntEnum):
    """The numbers are stored in models and journals."""

    OK = 0
    WARMING = 1
    DEGRADED = 2
    INVALID = 3
    SUPPRESSED = 4


STATUS_NAMES = tuple(status.name.lower() for status in Status)
# The statuses that come with statistics. With any other, they are NaN.
SCORED = (Status.OK, Status.DEGRADED)
SCORED_NAMES = tuple(STATUS_NAMES[status] for status in SCORED)


@dataclass(frozen=True, eq=False)
class Scores:
    """One result for each row."""

    t2: Floats
    spe: Floats
    codes: Codes
    exceeds: Flags
    alarm: Flags

    @classmethod
    def empty(cls, rows: int) -> Self:
        return cls(
            np.empty(rows),
            np.empty(rows),
            np.empty(rows, np.uint8),
            np.empty(rows, bool),
            np.empty(rows, bool),
        )

    @classmethod
    def from_table(cls, table: Floats) -> Self:
        t2, spe, codes, exceeds, alarm = table.T
        return cls(t2, spe, codes.astype(np.uint8), exceeds != 0, alarm != 0)

    def __len__(self) -> int:
        return len(self.t2)

    @cached_property
    def status(self) -> NDArray[np.str_]:
        names: NDArray[np.str_] = np.array(STATUS_NAMES)[self.codes]
        return names

    @cached_property
    def scored(self) -> Flags:
        """The rows that have statistics."""
        return np.isin(self.codes, SCORED, kind="sort")

    def table(self) -> Floats:
        """Columns t2, spe, status number, exceeds, alarm."""
        return np.column_stack([self.t2, self.spe, self.codes, self.exceeds, self.alarm])

    def describe(self, row: int) -> str:
        return (
            f"{STATUS_NAMES[self.codes[row]]}, T2 {float(self.t2[row])!r}, SPE {float(self.spe[row])!r}, "
            f"exceeds {self.exceeds[row]:d}, alarm {self.alarm[row]:d}"
        )

    def first_difference(self, other: Scores) -> int | None:
        """The first row that differs in any bit. NaNs are all alike: their payload depends on the CPU."""
        ours, theirs = self.table(), other.table()
        same = (ours.view(np.uint64) == theirs.view(np.uint64)) | (np.isnan(ours) & np.isnan(theirs))
        differing = np.flatnonzero(~same.all(axis=1))
        return int(differing[0]) if len(differing) else None
