"""Gathers the rows of a long table (tag, time, value) and deals them out by tag."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import polars as pl

from lagwatch.shared_format.arrays import Floats, Integers
from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.period import steady_step
from lagwatch.shared_format.readings import is_reading
from lagwatch.shared_format.spreadsheet import from_text
from lagwatch.trainer.history import words
from lagwatch.trainer.history.limits import MAX_FILE_COLUMNS, check_size
from lagwatch.trainer.history.logs import BAD, Log, Series, single_log
from lagwatch.trainer.history.sources.source import Chunk
from lagwatch.trainer.history.structure.layout import Layout

type Key = tuple[str, ...]  # the cells that name a tag

_JOINT = "\x1f"
_NO_UNIT = ("-", "null", "none", "nan", "n/a", "#n/a")


def first_filled(values: Floats) -> Floats:
    """One column from several, such as Ignition's intvalue and floatvalue. A record with none is bad."""
    merged = values[:, :1]
    for at in range(1, values.shape[1]):
        other = values[:, at : at + 1]
        is_padding = (merged == 0) & is_reading(other)  # some databases write zeros for the other types
        merged = np.where(np.isnan(merged) | is_padding, other, merged)
    return np.where(np.isnan(merged), BAD, merged)


class Records:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._places = [column.place for column in (*layout.keys, *filter(None, [layout.unit]))]
        # A tag in two units is two series, so that joining them meets the check on units.
        self._numbers: dict[tuple[Key, str], int] = {}
        self._series: list[Series] = []
        self._values: list[Floats] = []

    def append(self, chunk: Chunk, values: Floats) -> None:
        parts = pl.nth(self._places).cast(pl.String).fill_null("")
        joined = pl.concat_str(parts, separator=_JOINT) if len(self._places) > 1 else parts
        keys = chunk.cells.select(joined).to_series()
        is_first = np.zeros(len(keys), bool)
        is_first[keys.arg_unique().to_numpy()] = True
        numbers = self._register(chunk.only(is_first))
        self._series.append(numbers[keys.cast(pl.Enum(keys.filter(is_first))).to_physical().to_numpy()])
        self._values.append(values[:, 0])

    def _register(self, chunk: Chunk) -> Series:
        """The number of each row's tag. This is slow, so it gets one row for each spelling."""
        numbers = []
        cells = [chunk.text(place).to_list() for place in self._places]
        keys = zip(*cells[: len(self._layout.keys)], strict=True)
        units = cells[-1] if self._layout.unit else [""] * len(chunk.lines)
        for line, key, unit in zip(chunk.lines, keys, units, strict=True):
            if not any(key):
                raise InputError(f"line {line} has a time but no tag; fill in the name")
            stated = "" if unit.casefold() in _NO_UNIT else unit
            numbers.append(self._numbers.setdefault((key, stated), len(self._numbers)))
        check_size(len(self._numbers), MAX_FILE_COLUMNS, "tags", "is the right column named tag?")
        return np.array(numbers, np.uint16)

    @cached_property
    def series(self) -> Series:
        return np.concatenate(self._series)

    def logs(self, source: str, times: Integers) -> Iterator[Log]:
        values = np.concatenate(self._values)
        if self._layout.tags and self._is_labelled_tag(times):
            yield single_log(source, self._layout.tags[0], self._layout.values[0].unit, times, values)
            return
        groups = np.split(np.argsort(self.series, kind="stable"), np.cumsum(np.bincount(self.series))[:-1])
        tags = _tags(list(dict.fromkeys(key for key, _ in self._numbers)))
        for (key, unit), rows in zip(self._numbers, groups, strict=True):
            if not tags[key].startswith("$RT_"):  # WinCC's marks for runtime events
                yield single_log(source, tags[key], unit, times[rows], values[rows])

    def _is_labelled_tag(self, times: Integers) -> bool:
        """One steady series beside a text that seldom changes, such as the product, is a wide table."""
        if not 0 < np.count_nonzero(np.diff(self.series)) < len(times) / 10:
            return False
        rising = times if times[0] < times[-1] else times[::-1]
        steady = steady_step(rising) if (np.diff(rising) > 0).all() else None
        return steady is not None and steady.is_sampled


def _tags(keys: list[Key]) -> dict[Key, str]:
    """One key column if it tells all tags apart, else all those that vary, as in pump1.flow."""
    columns = list(zip(*keys, strict=True))
    for names in columns:
        if len(set(names)) == len(names) and all(names) and words.squeeze(names[0]) not in words.VALUE:
            return dict(zip(keys, map(from_text, names), strict=True))
    varying = [names for names in (*columns[1:], columns[0]) if len(set(names)) > 1] or columns[:1]
    return {key: ".".join(filter(None, parts)) for key, *parts in zip(keys, *varying, strict=True)}
