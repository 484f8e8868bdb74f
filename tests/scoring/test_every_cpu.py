"""The same bits from code compiled for other CPUs."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core.codegen import get_host_cpu_features

from lagwatch.shared_format import Scores, save
from lagwatch.trainer import fit
from lagwatch.trainer.reference import Reference
from tests.support.models import make_model, process_rows

ROOT = Path(__file__).parents[2]
SOURCES = os.pathsep.join(str(ROOT / part) for part in ("shared_format", "runtime"))


def assert_same_bits_from(python, folder, **env):
    history = process_rows(2500, 37)
    models = {
        "classic": fit(history, method="classic", lags=3, components=45),
        "nested_cut": fit(history, method="classic", lags=5, components=45),
        "made_early": make_model(9, 4, 11, "predictive"),
        "most_parts": make_model(5, 10, 19),
        "predictive": fit(history, lags=2),
        "tiny_residual": make_model(3, 1, 6, dropped=(1,)),
    }
    expected = {}
    for name, model in models.items():
        rows = process_rows(400, len(model.columns), seed=1)
        rows[100:150, 0] += 9
        rows[200:260, 2] = rows[300] = np.nan
        rows[320:][np.random.default_rng(0).random(rows[320:].shape) < 0.05] = np.inf
        save(model, folder / f"{name}.lwm")
        np.save(folder / f"{name}.npy", rows)
        expected[name] = Reference(model).extend(rows)
        assert {"ok", "degraded", "invalid", "warming"} == set(expected[name].status)
    env = os.environ | env | {"PYTHONPATH": SOURCES, "NUMBA_CACHE_DIR": str(folder)}
    done = subprocess.run(
        [python, ROOT / "tests/support/score_cases.py", folder], env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    for name, scores in expected.items():
        for table in np.load(folder / f"{name}.out.npy"):
            assert Scores.from_table(table).first_difference(scores) is None, name
    return done.stdout.strip()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 host")
def test_sse2(tmp_path):
    found = assert_same_bits_from(sys.executable, tmp_path, NUMBA_CPU_NAME="x86-64", NUMBA_CPU_FEATURES="")
    assert found.startswith("x86_64 2")


@pytest.mark.skipif("+avx2" not in get_host_cpu_features(), reason="needs a host with AVX2")
def test_avx2_where_fused_multiply_add_is_on_offer(tmp_path):
    env = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"}
    assert assert_same_bits_from(sys.executable, tmp_path, **env) == "x86_64 6 1 False"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 host")
@pytest.mark.parametrize(("name", "tile"), [("skylake-avx512", "8 3 False"), ("znver4", "8 3 True")])
def test_the_tiles_of_avx512(tmp_path, name, tile):
    # LLVM obeys the last mention of a feature, so the host need not have this one.
    env = {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": f"+avx512f,{get_host_cpu_features()}"}
    assert assert_same_bits_from(sys.executable, tmp_path, **env) == f"x86_64 {tile}"


@pytest.mark.timeout(600)
@pytest.mark.skipif("LAGWATCH_ARM64_PYTHON" not in os.environ, reason="needs the Python of .ci/arm64-python")
def test_aarch64(tmp_path):
    assert assert_same_bits_from(os.environ["LAGWATCH_ARM64_PYTHON"], tmp_path) == "aarch64 4 1 False"
