"""Races training against scikit-learn, and with --memory measures it on ten million rows."""

import argparse
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from bench import training_peer
from bench.race import plant_like_rows, race
from lagwatch.shared_format import load
from lagwatch.tools.console import print_table
from lagwatch.trainer import fit

_TAGS, _LAGS = 50, 4
_TRAIN = (sys.executable, "-m", "lagwatch.tools", "train")
_PART_ROWS = 250_000


def race_fit(rows: int, rounds: int) -> list[str]:
    values = plant_like_rows(rows, _TAGS)
    ours = partial(fit, values, method="classic", lags=_LAGS)
    peer = partial(training_peer.fit_pipeline, values, _LAGS, ours().components)
    with threadpool_limits(1):
        seconds = race({"lagwatch": ours, "peer": peer}, rounds)
    return _line(f"fit, classic, {_LAGS} lags, {rows:,} x {_TAGS}, one thread", seconds)


def race_command(rows: int, rounds: int, folder: Path) -> list[str]:
    """Both sides start a new Python, and may use every core."""
    data, output = write_history(folder / "history.csv", rows), folder / "model.lwm"
    ours = partial(subprocess.run, [*_TRAIN, str(data), "-o", str(output)], check=True, capture_output=True)
    ours()
    components = load(output).components
    words = [sys.executable, training_peer.__file__, str(data), str(_LAGS), str(components)]
    seconds = race({"lagwatch": ours, "peer": partial(subprocess.run, words, check=True)}, rounds)
    return _line(f"lagwatch train, defaults, {rows:,} x {_TAGS}, CSV", seconds)


def measure_memory(rows: int, suffix: str, folder: Path) -> list[str]:
    data, start = write_history(folder / f"history{suffix}", rows), time.perf_counter()
    # A child's peak starts at its parent's, so a small Python in between does the measuring.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak = int(
        subprocess.check_output([sys.executable, "-c", measure, *_TRAIN, data, "-o", folder / "m.lwm"])
    )
    return [
        f"{rows:,} x {_TAGS}, {suffix}",
        f"{time.perf_counter() - start:.1f}",
        f"{peak * 1024 / 1e6:,.0f}",
    ]


def write_history(path: Path, rows: int) -> Path:
    parts = []
    for start in range(0, rows, _PART_ROWS):
        values = plant_like_rows(min(_PART_ROWS, rows - start), _TAGS, seed=start).round(4)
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


def _line(work: str, seconds: dict[str, float]) -> list[str]:
    ours, peer = seconds["lagwatch"], seconds["peer"]
    return [work, f"{ours:.3g}", f"{peer:.3g}", f"{peer / ours:.1f}x"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--memory", action="store_true", help="needs about 15 GB of temporary disk space")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        lines = [race_fit(rows, args.rounds) for rows in (2_000, 30_000, 300_000)]
        lines += [race_command(rows, args.rounds, folder) for rows in (2_000, 500_000)]
        print_table(lines, ("work", "lagwatch, s", "scikit-learn, s", "ratio"))
        if args.memory:
            sizes = [(rows, suffix) for suffix in (".parquet", ".csv") for rows in (2_500_000, 10_000_000)]
            print()
            print_table([measure_memory(*size, folder) for size in sizes], ("lagwatch train", "s", "peak MB"))


if __name__ == "__main__":
    main()
