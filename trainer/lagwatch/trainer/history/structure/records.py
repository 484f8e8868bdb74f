"""Gathers the rows of a long table (tag, time, value) and deals them out by tag."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from lagwatch.shared_format.arrays import Floats, Integers
from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.spreadsheet import from_text
from lagwatch.trainer.history import words
from lagwatch.trainer.history.limits import MAX_FILE_COLUMNS, check_size
from lagwatch.trainer.history.logs import BAD, Log, single_log
from lagwatch.trainer.history.sources.source import Chunk
from lagwatch.trainer.history.structure.layout import Layout

_JOINT = "\x1f"


def first_filled(values: Floats) -> Floats:
    """One column from several, such as Ignition's intvalue and floatvalue. A record with none is bad."""
    merged = values[:, :1]
    for at in range(1, values.shape[1]):
        merged = np.where(np.isnan(merged), values[:, at : at + 1], merged)
    return np.where(np.isnan(merged), BAD, merged)


class Records:
    def __init__(self, layout: Layout) -> None:
        self._keys = [column.place for column in layout.keys]
        self._unit = layout.unit.place if layout.unit else None
        self._numbers: dict[str, int] = {}
        self._units: dict[int, str] = {}
        self._series: list[Integers] = []
        self._values: list[Floats] = []

    def append(self, chunk: Chunk, values: Floats) -> None:
        parts = [chunk.text(place) for place in self._keys]
        keys = pl.select(pl.concat_str(parts, separator=_JOINT)).to_series()
        if len(nameless := (keys == "").arg_true()):
            raise InputError(f"line {chunk.lines[nameless[0]]} has a time but no tag; fill in the name")
        for at in keys.arg_unique():
            number = self._numbers.setdefault(keys[at], len(self._numbers))
            if self._unit is not None and not self._units.get(number):
                self._units[number] = str(chunk.cells[at, self._unit] or "").strip()
        check_size(len(self._numbers), MAX_FILE_COLUMNS, "tags", "is the right column named tag?")
        self._series.append(keys.replace_strict(self._numbers, return_dtype=pl.Int32).to_numpy())
        self._values.append(values[:, 0])

    def series(self) -> Integers:
        """The number of each record's tag."""
        return np.concatenate(self._series)

    def logs(self, source: str, times: Integers) -> Iterator[Log]:
        series, values = self.series(), np.concatenate(self._values)
        order = np.argsort(series.astype(np.uint16), kind="stable")  # numpy sorts 16 bits in linear time
        groups = np.split(order, np.cumsum(np.bincount(series))[:-1])
        for number, (tag, rows) in enumerate(zip(self._tags(), groups, strict=True)):
            if not tag.startswith("$RT_"):  # WinCC's marks for runtime events
                yield single_log(source, tag, self._units.get(number, ""), times[rows], values[rows])

    def _tags(self) -> list[str]:
        """One key column if it tells all tags apart, else all those that vary, as in pump1.flow."""
        columns = list(zip(*(key.split(_JOINT) for key in self._numbers), strict=True))
        for names in columns:
            if len(set(names)) == len(names) and all(names) and words.squeeze(names[0]) not in words.VALUE:
                return [from_text(name) for name in names]
        varying = [names for names in (*columns[1:], columns[0]) if len(set(names)) > 1] or columns[:1]
        return [".".join(filter(None, parts)) for parts in zip(*varying, strict=True)]
