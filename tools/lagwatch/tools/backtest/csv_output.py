"""Writes a back-test as CSV, a block at a time."""

from typing import BinaryIO

import numpy as np
import polars as pl

from lagwatch.runtime.batch import Diagnosis
from lagwatch.runtime.diagnosis import rank_columns
from lagwatch.shared_format import Model
from lagwatch.shared_format.arrays import Floats, Integers
from lagwatch.shared_format.clock import SECOND
from lagwatch.shared_format.results import STATUS_NAMES
from lagwatch.shared_format.spreadsheet import as_text
from lagwatch.trainer.history import History

_RANKS = ("top_tag", "second_tag", "third_tag")


class CsvOutput:
    def __init__(self, stream: BinaryIO, model: Model, history: History) -> None:
        self._stream, self._model, self._times = stream, model, history.times
        self._names = pl.Series([as_text(name) for name in model.columns])
        self._time_format = _time_format(history.times)

    def __call__(self, start: int, values: Floats, block: Diagnosis) -> None:
        scores, limits, stop = block.scores, self._model.limits, start + len(values)
        times = (
            np.arange(start, stop) if self._times is None else self._times[start:stop].view("datetime64[us]")
        )
        table = pl.DataFrame({"time": times}).with_columns(
            status=pl.Series(STATUS_NAMES, dtype=pl.Enum(STATUS_NAMES)).gather(scores.codes),
            t2=scores.t2,
            spe=scores.spe,
            t2_limit=pl.lit(repr(float(limits.t2))),
            spe_limit=pl.lit(repr(float(limits.spe))),
            exceeds=scores.exceeds.view(np.uint8),
            alarm=scores.alarm.view(np.uint8),
        )
        table = table.hstack(self._blame(values, block))
        table.write_csv(self._stream, include_header=start == 0, datetime_format=self._time_format)

    def _blame(self, values: Floats, block: Diagnosis) -> pl.DataFrame:
        """Filled on the rows that exceed or alarm."""
        flagged = np.flatnonzero((block.scores.exceeds | block.scores.alarm) & ~np.isnan(block.scores.t2))
        contributions = block.contributions[flagged]
        ranked = rank_columns(contributions, len(_RANKS))
        value, expected = values[flagged, ranked[:, 0]], block.expected[flagged, ranked[:, 0]]
        names = {}
        for rank, name in enumerate(_RANKS):
            columns = ranked[:, min(rank, ranked.shape[1] - 1)]
            counts = (contributions[np.arange(len(flagged)), columns] > 0) & (rank < ranked.shape[1])
            names[name] = self._names.gather(columns).set(pl.Series(~counts), None)
        blame = pl.DataFrame(
            {
                "top_tag": names.pop("top_tag"),
                "direction": pl.Series(["low", "high"]).gather((value > expected).view(np.uint8)),
                "value": value,
                "expected": expected,
                **names,
            }
        )
        places = pl.repeat(None, len(values), dtype=pl.UInt32, eager=True)
        return blame.select(pl.all().gather(places.scatter(flagged, np.arange(len(flagged)))))


def _time_format(times: Integers | None) -> str:
    """The fewest decimals that lose nothing."""
    for unit, fraction in ((SECOND, ""), (SECOND // 1000, "%.3f")):
        if times is None or not (times % unit).any():
            return f"%Y-%m-%dT%H:%M:%S{fraction}Z"
    return "%Y-%m-%dT%H:%M:%S%.6fZ"
