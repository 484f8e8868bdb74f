"""One table's times as the file gave them, until the order of day and month is known."""

from dataclasses import dataclass

import numpy as np

from lagwatch.shared_format.arrays import Integers
from lagwatch.shared_format.clock import DAY, SECOND
from lagwatch.shared_format.errors import InputError
from lagwatch.trainer.history.cells.clock import ZONED
from lagwatch.trainer.history.cells.days import Day
from lagwatch.trainer.history.cells.zones import to_utc
from lagwatch.trainer.history.logs import NO_TIME, Series


@dataclass(frozen=True)
class Stamps:
    micros: Integers  # after the start of each row's day
    keys: Integers  # of each row's day
    days: list[Day]
    zone: str | None  # from --timezone or the heading
    unitless: bool

    def dates(self) -> list[Day]:
        """Those that rows of data have. `days` also has those of titles and footers."""
        if len(self.days) <= ZONED + 1:
            return []
        return [self.days[key] for key in np.flatnonzero(np.bincount(self.keys)) if key > ZONED]

    def resolve(self, order: str, series: Series | None, notes: list[str]) -> Integers:
        """Microseconds since 1970 UTC. `series` numbers the tag of each row of a long table."""
        zone = self.zone
        if zone is None and (unknown := [day.unknown_zone for day in self.dates() if day.unknown_zone]):
            raise InputError(
                f"{unknown[0]} is not one zone worldwide; give --timezone, as in America/Chicago"
            )
        starts = np.array(
            [day.readings.get(order, 0) * DAY - (day.offset or 0) * SECOND for day in self.days]
        )
        times: Integers = self.micros + starts[self.keys] if starts.any() else self.micros
        local = np.array([day.offset is None for day in self.days])[self.keys]
        if not local.any():
            return times
        if local.all():
            times = to_utc(times, zone, series)
        elif zone is None:
            raise InputError("some times have an offset and some have none; give --timezone for those")
        else:
            times[local] = to_utc(times[local], zone, None if series is None else series[local])
        if lost := np.count_nonzero(times == NO_TIME):
            notes.append(f"left out {lost} rows in an hour that {zone} has twice and the file only once")
        return times
