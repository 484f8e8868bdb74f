"""Races training against scikit-learn."""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from bench import training_peer
from bench.history_files import TAGS, write_history
from bench.race import plant_like_rows, race
from lagwatch.shared_format import load
from lagwatch.tools.console import print_table
from lagwatch.trainer import fit

_LAGS = 4
_TRAIN = (sys.executable, "-m", "lagwatch.tools", "train")


def race_fit(rows: int, rounds: int, threads: int | None) -> list[str]:
    values = plant_like_rows(rows, TAGS)
    ours = partial(fit, values, method="classic", lags=_LAGS)
    peer = partial(training_peer.fit_pipeline, values, _LAGS, ours().components)
    with threadpool_limits(threads):
        seconds = race({"lagwatch": ours, "peer": peer}, rounds)
    cores = "one thread" if threads else "all cores"
    return _line(f"fit, classic, {_LAGS} lags, {rows:,} x {TAGS}, {cores}", seconds)


def race_command(rows: int, rounds: int, folder: Path) -> list[str]:
    """Both sides start a new Python, and may use every core."""
    data, output = write_history(folder / "history.csv", rows), folder / "model.lwm"
    ours = partial(subprocess.run, [*_TRAIN, str(data), "-o", str(output)], check=True, capture_output=True)
    ours()
    components = load(output).components
    words = [sys.executable, training_peer.__file__, str(data), str(_LAGS), str(components)]
    seconds = race({"lagwatch": ours, "peer": partial(subprocess.run, words, check=True)}, rounds)
    return _line(f"lagwatch train, defaults, {rows:,} x {TAGS}, CSV", seconds)


def _line(work: str, seconds: dict[str, float]) -> list[str]:
    ours, peer = seconds["lagwatch"], seconds["peer"]
    return [work, f"{ours:.3g}", f"{peer:.3g}", f"{peer / ours:.1f}x"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        lines = [race_fit(rows, args.rounds, None) for rows in (2_000, 30_000, 300_000)]
        lines.append(race_fit(300_000, args.rounds, 1))
        lines += [race_command(rows, args.rounds, folder) for rows in (2_000, 500_000)]
        print_table(lines, ("work", "lagwatch, s", "scikit-learn, s", "ratio"))


if __name__ == "__main__":
    main()
