"""Gathers the rows of a long table (tag, time, value) and deals them out by tag."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import polars as pl

from lagwatch.shared_format.arrays import Floats, Integers
from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.spreadsheet import from_text
from lagwatch.trainer.history import words
from lagwatch.trainer.history.limits import MAX_FILE_COLUMNS, check_size
from lagwatch.trainer.history.logs import BAD, Log, Series, single_log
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
        self._numbers: dict[tuple[str, ...], int] = {}
        self._units: dict[tuple[str, ...], str] = {}
        self._series: list[Series] = []
        self._values: list[Floats] = []

    def append(self, chunk: Chunk, values: Floats) -> None:
        parts = pl.nth(self._keys).cast(pl.String).fill_null("")
        keys = chunk.cells.select(
            pl.concat_str(parts, separator=_JOINT) if self._keys[1:] else parts
        ).to_series()
        is_first = np.zeros(len(keys), bool)
        is_first[keys.arg_unique().to_numpy()] = True
        numbers = self._register(chunk.only(is_first))
        self._series.append(numbers[keys.cast(pl.Enum(keys.filter(is_first))).to_physical().to_numpy()])
        self._values.append(values[:, 0])

    def _register(self, chunk: Chunk) -> Series:
        """The number of each row's tag. This is slow, so it gets one row for each spelling."""
        numbers = []
        units = [""] * len(chunk.lines) if self._unit is None else chunk.text(self._unit).to_list()
        keys = zip(*(chunk.text(place).to_list() for place in self._keys), strict=True)
        for line, key, unit in zip(chunk.lines, keys, units, strict=True):
            if not any(key):
                raise InputError(f"line {line} has a time but no tag; fill in the name")
            numbers.append(self._numbers.setdefault(key, len(self._numbers)))
            self._units[key] = self._units.get(key) or unit
        check_size(len(self._numbers), MAX_FILE_COLUMNS, "tags", "is the right column named tag?")
        return np.array(numbers, np.uint16)

    @cached_property
    def series(self) -> Series:
        return np.concatenate(self._series)

    def logs(self, source: str, times: Integers) -> Iterator[Log]:
        values = np.concatenate(self._values)
        groups = np.split(np.argsort(self.series, kind="stable"), np.cumsum(np.bincount(self.series))[:-1])
        for tag, unit, rows in zip(self._tags(), self._units.values(), groups, strict=True):
            if not tag.startswith("$RT_"):  # WinCC's marks for runtime events
                yield single_log(source, tag, unit, times[rows], values[rows])

    def _tags(self) -> list[str]:
        """One key column if it tells all tags apart, else all those that vary, as in pump1.flow."""
        columns = list(zip(*self._numbers, strict=True))
        for names in columns:
            if len(set(names)) == len(names) and all(names) and words.squeeze(names[0]) not in words.VALUE:
                return [from_text(name) for name in names]
        varying = [names for names in (*columns[1:], columns[0]) if len(set(names)) > 1] or columns[:1]
        return [".".join(filter(None, parts)) for parts in zip(*varying, strict=True)]
