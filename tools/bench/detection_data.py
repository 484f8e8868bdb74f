"""The public benchmark sets, split as their protocols say. docs/detection.md credits them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lagwatch.shared_format.arrays import Flags, Floats

TEP_ONSET = 160


@dataclass(frozen=True, eq=False)
class Tep:
    train: Floats
    normal: Floats
    faults: list[Floats]
    runs: Floats  # normal runs from other seeds

    @classmethod
    def read(cls, data: Path) -> Tep:
        names = ["train", "normal", *(f"fault{number:02}" for number in range(1, 22))]
        train, normal, *faults = (
            _values(pd.read_csv(data / f"tep/{name}.csv", index_col=0)) for name in names
        )
        return cls(train, normal, faults, np.load(data / "tep/long_normal.npz")["runs"].astype(float))

    def split(self, pair: int) -> tuple[Floats, Floats]:
        """Two runs to train on, with a gap between them, and all the other runs."""
        first, second = self.runs[2 * pair : 2 * pair + 2]
        gap = np.full(first.shape[1], np.nan)
        return np.vstack([first, gap, second]), np.delete(self.runs, [2 * pair, 2 * pair + 1], axis=0)


def read_skab(data: Path) -> list[tuple[Floats, Flags]]:
    """The tags and the labels of each labelled file."""
    paths = sorted(path for path in data.glob("skab/*/*.csv") if path.parent.name != "anomaly-free")
    tables = (pd.read_csv(path, sep=";", index_col=0) for path in paths)
    return [
        (_values(table.drop(columns=["anomaly", "changepoint"])), table["anomaly"].to_numpy() > 0)
        for table in tables
    ]


def read_skab_normal(data: Path) -> Floats:
    return _values(pd.read_csv(data / "skab/anomaly-free/anomaly-free.csv", sep=";", index_col=0))


@dataclass(frozen=True, eq=False)
class Plant:
    rows: Floats
    times: pd.DatetimeIndex

    @classmethod
    def read(cls, data: Path) -> Plant:
        table = pd.read_csv(data / "plant/plant.csv", index_col=0, parse_dates=True)
        return cls(_values(table.apply(pd.to_numeric, errors="coerce")), table.index)

    def between(self, first: str, last: str, hours: tuple[int, int] = (0, 0)) -> Flags:
        """`hours` moves the two ends."""
        start, end = (
            pd.Timestamp(at) + pd.Timedelta(hours=by) for at, by in zip((first, last), hours, strict=True)
        )
        inside: Flags = (self.times >= start) & (self.times <= end)
        return inside


def _values(table: pd.DataFrame) -> Floats:
    return np.ascontiguousarray(table.to_numpy(float))
