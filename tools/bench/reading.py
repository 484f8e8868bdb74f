"""The history reader against a bare polars.read_csv, which parses no times and makes no grid."""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from bench.race import plant_like_rows, race
from lagwatch.tools.console import print_table
from lagwatch.trainer.history import read_history

TAGS = 50
_BYTES_A_ROW = 20 + 8.4 * TAGS


def plant_frame(rows: int) -> pl.DataFrame:
    frame = pl.DataFrame(plant_like_rows(rows, TAGS).round(4), schema=[f"TI{tag}" for tag in range(TAGS)])
    times = np.datetime64("2025-01-13", "ms") + np.arange(rows) * 1000
    return frame.insert_column(0, pl.Series("time", times))


def clean(frame: pl.DataFrame, path: Path) -> None:
    frame.write_csv(path, datetime_format="%F %T")


def state_words(frame: pl.DataFrame, path: Path) -> None:
    holed = pl.when(pl.int_range(pl.len()) % 1000 != 999).then(pl.col("TI7"))
    frame.with_columns(holed).write_csv(path, datetime_format="%F %T", null_value="Bad Input")


def german(frame: pl.DataFrame, path: Path) -> None:
    frame.write_csv(path, separator=";", decimal_comma=True, datetime_format="%d.%m.%Y %T")


def long(frame: pl.DataFrame, path: Path) -> None:
    records = frame.head(len(frame) // 4).unpivot(index="time", variable_name="tag").sort("time")
    records.with_columns(quality=192).write_csv(path, datetime_format="%F %T")


# The least that polars needs to get numbers from each form.
_PEER_OPTIONS: dict[object, dict[str, Any]] = {
    state_words: {"null_values": "Bad Input"},
    german: {"separator": ";", "decimal_comma": True},
}


def measure(name: str, path: Path, rounds: int, options: dict[str, Any]) -> list[str]:
    best = race({"ours": partial(read_history, path), "bare": partial(pl.read_csv, path, **options)}, rounds)
    size, ours, bare = path.stat().st_size / 1e6, best["ours"], best["bare"]
    return [name, f"{size:.1f}", f"{ours:.3f}", f"{bare:.3f}", f"{ours / bare:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=500)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    frame = plant_frame(int(args.megabytes * 1e6 / _BYTES_A_ROW))
    forms: list[tuple[str, Callable[[pl.DataFrame, Path], None], pl.DataFrame]] = [
        ("clean", clean, frame),
        ("clean, 1,000 rows", clean, frame.head(1000)),
        ("state words", state_words, frame),
        ("semicolons, decimal commas", german, frame),
        ("long, with quality", long, frame),
    ]
    results = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "history.csv"
        for name, write, rows in forms:
            write(rows, path)
            results.append(measure(name, path, args.rounds, _PEER_OPTIONS.get(write, {})))
    print_table(results, ["file", "MB", "lagwatch s", "polars s", "ratio"])


if __name__ == "__main__":
    main()
