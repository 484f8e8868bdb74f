"""Time and peak memory of `train`, `score` and `replay` on long histories. Needs 15 GB of temporary disk."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.history_files import TAGS, write_history
from lagwatch.tools.console import print_table

# A child's peak starts at its parent's, so a small Python in between does the measuring.
_MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def measure(*words: object) -> str:
    start = time.perf_counter()
    command = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "lagwatch.tools", *map(str, words)]
    kibibytes = int(subprocess.check_output(command))
    return f"{time.perf_counter() - start:.1f} s, {kibibytes * 1024 / 1e6:,.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 1_000_000, 10_000_000])
    table = []
    for rows in parser.parse_args().rows:
        for suffix in (".parquet", ".csv"):
            with tempfile.TemporaryDirectory() as name:
                data, model = write_history(Path(name, f"history{suffix}"), rows), Path(name, "m.lwm")
                figures = [
                    measure("train", data, "-o", model),
                    measure("score", model, data, "-o", Path(name, "scores.csv")),
                    measure("replay", model, data),
                ]
            table.append([f"{rows:,} x {TAGS}, {suffix}", *figures])
    print_table(table, ("history", "train", "score -o", "replay"))


if __name__ == "__main__":
    main()
