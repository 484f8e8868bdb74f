"""Writes histories of any length in bounded memory."""

from pathlib import Path

import numpy as np
import polars as pl

from bench.race import plant_like_rows

TAGS = 50
_PART_ROWS = 250_000


def write_history(path: Path, rows: int) -> Path:
    parts = []
    for start in range(0, rows, _PART_ROWS):
        values = plant_like_rows(min(_PART_ROWS, rows - start), TAGS, seed=start).round(4)
        times = np.datetime64("2025-01-01", "ms") + 1000 * np.arange(start, start + len(values))
        parts.append(path.with_name(f"part{start}.arrow"))
        pl.DataFrame(values).insert_column(0, pl.Series("time", times)).write_ipc(parts[-1])
    table = pl.scan_ipc(parts)
    if path.suffix == ".csv":
        table.sink_csv(path)
    else:
        table.sink_parquet(path)
    for part in parts:
        part.unlink()
    return path
