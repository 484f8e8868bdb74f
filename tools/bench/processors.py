"""The kernel compiled for SSE2, AVX2 and this CPU, against what each can multiply and add at best."""

import os
import subprocess
import sys
from functools import partial

import numba
import numpy as np

from bench.race import plant_like_rows, race
from bench.scoring import SIZES, classic_model, stepping
from lagwatch.runtime import Scorer
from lagwatch.runtime.kernel.lanes import splat, total
from lagwatch.runtime.kernel.memory import doubles_at, load
from lagwatch.runtime.kernel.plan import plan
from lagwatch.runtime.kernel.projection import EXACT, project_block, whole_matrix
from lagwatch.runtime.kernel.views import Rows
from lagwatch.runtime.strips import aligned_zeros
from lagwatch.shared_format.model import LANES
from lagwatch.tools.console import print_table

TARGETS = {
    "SSE2": {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": ""},
    "AVX2": {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"},
    "this CPU": {},
}
_REPEATS = 1000


def _multiply(address: int, rows: int, cells: int, strips: int) -> None:
    memory = doubles_at(address)
    for _ in range(_REPEATS):
        project_block(
            EXACT,
            Rows(memory, 0),
            rows,
            whole_matrix(memory, cells, strips * LANES),
            Rows(memory, 0),
            Rows(memory, 0),
        )


def _read(address: int, count: int) -> float:
    memory = doubles_at(address)
    first = second = third = fourth = splat(0.0)
    for _ in range(_REPEATS):
        for at in range(0, count, 4 * LANES):
            first, second = first + load(memory, at), second + load(memory, at + LANES)
            third, fourth = third + load(memory, at + 2 * LANES), fourth + load(memory, at + 3 * LANES)
    result: float = total(first + second + third + fourth)
    return result


def _measure() -> None:
    memory, read = aligned_zeros(2**12), numba.njit(_read)
    rows, cells, strips = 24, 128, 3  # all in the nearest cache
    multiply = partial(numba.njit(_multiply), memory.ctypes.data, rows, cells, strips)
    weights = aligned_zeros(2**20)
    weights.fill(1.0)  # untouched pages would all share one frame of memory
    table, peaks = [], []
    for tags, lags, components in SIZES:
        model = classic_model(tags, lags, components)
        products, scorer = model.width * components, Scorer(model)
        share_made = len(plan(model.parts).products) / model.parts**2
        data = plant_like_rows(int(np.clip(3e8 // products, 1000, 100_000)), tags, seed=1)
        seconds = race(
            {
                "step": stepping(scorer.step, list(data[:1000])),
                "sweep": partial(read, weights.ctypes.data, products),
                "score": partial(scorer.score, data, threads=1),
                "peak": multiply,
            },
            repeats=2,
        )
        step, score, sweep = seconds["step"] / 1000, seconds["score"] / len(data), seconds["sweep"] / _REPEATS
        peaks.append(peak := _REPEATS * rows * cells * strips * LANES / seconds["peak"])
        figures = (
            f"{step * 1e6:.3g}",
            f"{step / sweep:.1f}",
            f"{score * 1e6:.3g}",
            f"{share_made:.0%}",
            f"{share_made * products / score / peak:.0%}",
        )
        table.append([f"{tags}, {lags}, {components}", *figures])
    print(f"{max(peaks) / 1e9:.1f} billion multiplies and adds a second with no memory traffic")
    print_table(
        table,
        (
            "tags, lags, components",
            "step us",
            "in reads of the weights",
            "score us",
            "products made",
            "of peak",
        ),
    )


def main() -> None:
    if sys.argv[1:] == ["--here"]:
        _measure()
        return
    for name, settings in TARGETS.items():
        print(f"\n{name}: ", end="", flush=True)
        subprocess.run(
            [sys.executable, "-m", "bench.processors", "--here"], env=os.environ | settings, check=True
        )


if __name__ == "__main__":
    main()
