"""Values as they were logged, before they are put in order and on a grid."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lagwatch.shared_format.arrays import Floats, Integers
from lagwatch.shared_format.model import MAX_MAGNITUDE
from lagwatch.shared_format.readings import is_reading
from lagwatch.trainer.history.store import RowWriter, blocks_in_memory, take
from lagwatch.trainer.history.table import Rows, spans

# The number of each record's tag in a long table. numpy sorts 16 bits in linear time.
type Series = NDArray[np.uint16]

NO_TIME = np.iinfo(np.int64).min

# An empty cell is NaN: in an on-change log it means "as before". A state word means that the value is gone.
BAD = np.inf
# Whether Off is a zero or a state word depends on the rest of its column, so it is stored as a marker.
ON = 1.1102230246e301
OFF = -ON

BLANKS, WORDS, ONS, OFFS = range(4)


@dataclass(frozen=True)
class Log:
    """Tags that share their times."""

    source: str
    tags: tuple[str, ...]
    units: tuple[str, ...]
    times: Integers | None
    table: Rows
    columns: tuple[int, ...]  # of the table, one for each tag
    counts: Integers  # of BLANKS, WORDS, ONS and OFFS, by column of the table
    switches: frozenset[str] = frozenset()

    def __len__(self) -> int:
        return len(self.table)

    @property
    def width(self) -> int:
        """Of the table, which may have more columns than the log has tags."""
        return int(self.counts.shape[1])

    def count(self, kind: int) -> Integers:
        return self.counts[kind, list(self.columns)]

    @property
    def is_plain(self) -> bool:
        """The table is just these tags, as numbers or NaN."""
        return self.columns == tuple(range(self.width)) and not self.counts[WORDS:].any()

    def with_words_blanked(self) -> Self:
        """In place, which saves copying the table. One that is on disk or has switches is left as it is."""
        blocks = blocks_in_memory(self.table)
        if not blocks or self.switches or not self.counts[WORDS:].any():
            return self
        for block in blocks:
            block[np.abs(block) > MAX_MAGNITUDE] = np.nan
        counts = np.zeros_like(self.counts)
        counts[BLANKS] = self.counts.sum(axis=0)
        return replace(self, counts=counts)

    def select(self, places: list[int]) -> Self:
        if places == list(range(len(self.tags))):
            return self
        return replace(
            self,
            tags=tuple(self.tags[place] for place in places),
            units=tuple(self.units[place] for place in places),
            columns=tuple(self.columns[place] for place in places),
        )

    def read(self, rows: Integers) -> Floats:
        """Numbers, NaN and BAD."""
        block = take(self.table, rows)
        if self.columns != tuple(range(block.shape[1])):
            block = block.take(self.columns, axis=1)
        for at in np.flatnonzero(self.counts[WORDS:, self.columns].any(axis=0)):
            column = block[:, at]
            if self.tags[at] in self.switches:
                column[column == ON], column[column == OFF] = 1, 0
            column[np.abs(column) > MAX_MAGNITUDE] = BAD
        return block

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        for span in spans(len(self), self.width):
            yield span, self.read(np.arange(span.start, span.stop))


class LogWriter:
    def __init__(self, width: int) -> None:
        self._rows = RowWriter(width)
        self._counts = np.zeros((4, width), np.int64)

    def allow(self, room: int) -> None:
        """Lets that many bytes stay in memory."""
        self._rows.room = max(self._rows.room, room)

    def append(self, block: Floats) -> None:
        if not len(block):
            return
        if not -MAX_MAGNITUDE <= block.min() <= block.max() <= MAX_MAGNITUDE:
            odd = np.flatnonzero(~is_reading(block))
            cells = block.take(odd)
            kinds = np.select([np.isnan(cells), cells == ON, cells == OFF], [BLANKS, ONS, OFFS], WORDS)
            slots = kinds * block.shape[1] + odd % block.shape[1]
            self._counts += np.bincount(slots, minlength=self._counts.size).reshape(self._counts.shape)
        self._rows.append(block)

    def finish(
        self, source: str, tags: tuple[str, ...], units: tuple[str, ...], times: Integers | None
    ) -> Log:
        return Log(source, tags, units, times, self._rows.finish(), tuple(range(len(tags))), self._counts)


def single_log(source: str, tag: str, unit: str, times: Integers, values: Floats) -> Log:
    writer = LogWriter(1)
    writer.append(values[:, None])
    return writer.finish(source, (tag,), (unit,), times)
