"""Time cells to microseconds. The order of day and month stays open until every row has been seen."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from lagwatch.shared_format.arrays import Integers
from lagwatch.shared_format.clock import DAY, HOUR, MINUTE, SECOND
from lagwatch.shared_format.errors import InputError
from lagwatch.trainer.history.cells.days import CLOCK, MIDNIGHT, ORDERS, OTHER_CLOCKS, Day, read_day
from lagwatch.trainer.history.sources.source import PADDING

UNREAD, LOCAL, ZONED = range(3)  # the first entries of Clock.days, for times that need no date added

# Microseconds in one count, and the count at the start of 1970.
COUNTS: dict[str, tuple[float, int]] = {
    "excel": (DAY, 25_569),
    "wincc": (DAY / 1e6, 25_569_000_000),
    "filetime": (0.1, 116_444_736_000_000_000),
    "ticks": (0.1, 621_355_968_000_000_000),
    "h": (HOUR, 0),
    "min": (MINUTE, 0),
    "s": (SECOND, 0),
    "ms": (1000, 0),
    "us": (1, 0),
    "ns": (0.001, 0),
}
_WALL_CLOCK_COUNTS = ("excel", "wincc", "ticks")
_FIRST, _LAST = -62_000_000_000 * SECOND, 253_000_000_000 * SECOND  # about the years 1 and 9999
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)?")


def count_unit(number: float) -> str | None:
    """The unit in which a number is a time from 1990 to 2100."""
    # Nanoseconds in 1990 have the size of .NET ticks, but no historian wrote any then.
    for unit in ("excel", "s", "wincc", "ms", "us", "filetime", "ticks", "ns"):
        size, origin = COUNTS[unit]
        if 631e6 < (number - origin) * size / SECOND < 4103e6:
            return unit
    return None


def order_in(time_format: str | None) -> str | None:
    """The order of day, month and year that --time-format states."""
    if time_format in ORDERS:
        return time_format
    order = "".join(re.findall(r"%-?([dmyY])", time_format or "")).lower()
    return order if order in ORDERS else None


class Clock:
    """Reads one file's times. Each comes as microseconds after the start of an entry in `days`."""

    def __init__(self, time_format: str | None) -> None:
        self._format = time_format
        anchor = dict.fromkeys(ORDERS, 0)
        self.days = [Day("", anchor), Day("", anchor), Day("", anchor, offset=0)]
        self._keys: dict[str | None, int] = {None: UNREAD}

    def read(self, columns: Sequence[pl.Series]) -> tuple[Integers, Integers]:
        """One column, or a date column and a time column."""
        cells = columns[0]
        if len(columns) == 2:
            cells = self._joined(*columns)
        if isinstance(cells.dtype, pl.Datetime | pl.Date):
            return _typed(cells)
        if self._format in COUNTS:
            return _counted(_as_count(cells), self._format)
        cells = cells.cast(pl.String)
        if cells.head(100).rle().len() > 50:
            return self._read_text(cells)
        lengths, distinct = cells.rle().struct.unnest()  # a long table has each time once for every tag
        micros, keys = self._read_text(distinct)
        return micros.repeat(lengths.to_numpy()), keys.repeat(lengths.to_numpy())

    def _joined(self, date: pl.Series, clock: pl.Series) -> pl.Series:
        clock = clock.cast(pl.String)
        if self._format != "excel":
            return date.cast(pl.String).str.replace(MIDNIGHT, "") + " " + clock
        micros, keys = self._read_freely("1970-01-01 " + clock)
        fractions = pl.Series(np.where(keys == UNREAD, np.nan, micros / DAY))
        return _as_count(date) + _as_count(clock).cast(pl.Float64).fill_null(fractions)

    def _read_text(self, cells: pl.Series) -> tuple[Integers, Integers]:
        micros, keys = np.zeros(len(cells), np.int64), np.full(len(cells), UNREAD)
        if layout := self._strftime(cells):
            if layout.endswith("%H"):  # polars takes no hour without its minute
                cells, layout = cells + "00", layout + "%M"
            try:
                parsed = cells.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
            except pl.exceptions.PolarsError as error:
                raise InputError(f"--time-format {self._format!r}: {str(error).splitlines()[0]}") from None
            micros, keys = _typed(parsed)
            keys[micros < -50_000_000_000 * SECOND] = UNREAD  # %Y took a year of two digits as it stood
        rest = np.flatnonzero(keys == UNREAD)
        if len(rest):
            micros[rest], keys[rest] = self._read_freely(cells.gather(rest).str.strip_chars(PADDING + "\"'="))
        return micros, keys

    def _strftime(self, cells: pl.Series) -> str | None:
        """A format for the bulk of the cells, which is several times faster than reading them freely."""
        if self._format and "%" in self._format:
            return self._format.replace(".%f", "%.f")
        if len(cells) and (iso := _ISO.fullmatch(cells[len(cells) // 2] or "")):
            return f"%Y-%m-%d{iso[1]}%H:%M:%S{'%.f' if iso[2] else ''}{'%#z' if iso[3] else ''}"
        return None

    def _read_freely(self, cells: pl.Series) -> tuple[Integers, Integers]:
        if not cells.str.contains("[ T][0-9]{1,2}:").all():
            for pattern in OTHER_CLOCKS:
                cells = cells.str.replace(pattern, "${1} ${2}:${3}:${4}")
        before, *numbers, fraction, after = cells.str.extract_groups(CLOCK).struct.unnest()
        around = (before + "\0" + after).fill_null(cells)
        known = {text: self._key(text) for text in around.unique(maintain_order=True).drop_nulls()}
        keys = np.full(len(cells), UNREAD)
        if known:
            keys[:] = around.replace_strict(known, default=UNREAD, return_dtype=pl.Int64).to_numpy()
        fraction = fraction.str.pad_end(6, "0").str.slice(0, 6)
        hour, minute, second, micro = (
            part.cast(pl.Int64).fill_null(0).to_numpy() for part in (*numbers, fraction)
        )
        half = np.array([-1 if day.half is None else day.half for day in self.days])[keys]
        keys[(hour > 24) | (minute > 59) | (second > 60) | ((half == 0) & (hour > 12))] = UNREAD
        hour = np.where(half < 0, hour, hour % 12 + half)
        return ((hour * 60 + minute) * 60 + second) * SECOND + micro, keys

    def _key(self, text: str) -> int:
        if text not in self._keys:
            before, _, after = text.partition("\0")
            day = read_day(before, after) if len(text) <= 80 else None
            order = order_in(self._format)
            if day is None or (order and order not in day.readings):
                return UNREAD
            self._keys[text] = len(self.days)
            self.days.append(day)
        return self._keys[text]


def _typed(cells: pl.Series) -> tuple[Integers, Integers]:
    zoned = isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone is not None
    return _keyed(cells.dt.epoch("us"), ZONED if zoned else LOCAL)


def _keyed(micros: pl.Series, key: int) -> tuple[Integers, Integers]:
    values = (micros.fill_null(_FIRST) if micros.has_nulls() else micros).to_numpy(writable=True)
    return values, np.where((values > _FIRST) & (values < _LAST), key, UNREAD)


def _as_count(cells: pl.Series) -> pl.Series:
    """Integers if they all are: a float cannot hold nanoseconds since 1970."""
    if cells.dtype != pl.String:
        return cells
    whole = cells.cast(pl.Int64, strict=False)
    if whole.null_count() == cells.null_count():
        return whole
    # Thousands separators come two or more at a time, or before a decimal mark.
    cells = cells.str.replace_all(r"[\s'\"]", "").str.replace_all(",", ".", literal=True)
    grouped = cells.str.contains(r"^[0-9]{1,3}(\.[0-9]{3}){3,}$")
    cells = cells.str.replace_all(".", "", literal=True).zip_with(grouped, cells)
    return cells.str.replace(r"^([0-9]+)\.([0-9]{3}\.)", "${1}${2}").cast(pl.Float64, strict=False)


def _counted(counts: pl.Series, unit: str) -> tuple[Integers, Integers]:
    size, origin = COUNTS[unit]
    if unit in _WALL_CLOCK_COUNTS:  # a fraction of a day is good to about a millisecond
        millis = ((counts.cast(pl.Float64) - origin) * (size / 1000)).round()
        return _keyed((millis * 1000).cast(pl.Int64, strict=False), LOCAL)
    if counts.dtype.is_integer() and size < 1:
        return _keyed((counts.cast(pl.Int64, strict=False) - origin) // round(1 / size), ZONED)
    return _keyed(((counts.cast(pl.Float64) - origin) * size).round().cast(pl.Int64, strict=False), ZONED)
