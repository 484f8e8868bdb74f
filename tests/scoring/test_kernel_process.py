"""What needs a process of its own: numba's counters and its cache."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def python(code, **env):
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT, env=os.environ | env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


COUNT_ALLOCATIONS = """
import tracemalloc
import numba, numpy as np
from numba.core.runtime import rtsys
from lagwatch.runtime import Scorer
from tests.support.models import make_model, process_rows

def allocations(work):
    before = rtsys.get_allocation_stats()
    work()
    after = rtsys.get_allocation_stats()
    return after.alloc - before.alloc + after.mi_alloc - before.mi_alloc

allocating = numba.njit(lambda: np.ones(4).sum())
allocating()
assert allocations(allocating) > 0, "the counter is blind"

table = process_rows(1000, 8)
table[100:150, 2] += 30
table[300:400, 5] = table[600] = np.nan
rows = list(table)
for method in ("classic", "predictive"):
    scorer = Scorer(make_model(8, 2, 4, method), watch_frozen=True)
    def steps(rounds):
        for _ in range(rounds):
            for row in rows:
                scorer.step(row)
    assert allocations(lambda: steps(1000)) == 0
    tracemalloc.start()
    steps(20)
    assert tracemalloc.get_traced_memory()[1] < 1000
    tracemalloc.stop()
"""


def test_a_million_steps_allocate_nothing():
    python(COUNT_ALLOCATIONS, NUMBA_NRT_STATS="1")


START = """
from lagwatch.runtime import Scorer
from lagwatch.runtime.kernel.direct_call import compiled_step
from tests.support.models import make_model
Scorer(make_model())
print(compiled_step().cache_hits)
"""


def test_the_kernel_is_cached_and_starts_with_a_damaged_cache(tmp_path):
    hits = [python(START, NUMBA_CACHE_DIR=str(tmp_path)).stdout.strip() for _ in range(2)]
    assert hits == ["0", "1"]
    for cached in tmp_path.rglob("*.nb?"):
        cached.write_bytes(cached.read_bytes()[:20])
    assert "without numba's cache" in python(START, NUMBA_CACHE_DIR=str(tmp_path)).stderr
