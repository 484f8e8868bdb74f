import os
import subprocess
import sys
from pathlib import Path

MODEL = Path(__file__).parents[1] / "fixtures/v1/classic.lwm"
# The child leaves nothing in the cache, as on a full disk.
SCRIPT = """
import sys
from pathlib import Path
from unittest.mock import patch

from lagwatch.runtime import Scorer
from lagwatch.runtime.gateway.warm_up import load_kernel
from lagwatch.shared_format import load

with patch("lagwatch.runtime.gateway.warm_up.subprocess") as child:
    load_kernel(Path())
scorer = Scorer(load(sys.argv[1]))
print(child.run.call_count, scorer.status)
"""


def test_with_half_the_kernel_in_the_cache_the_gateway_can_compile_the_rest_itself(tmp_path):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    step_only = "from lagwatch.runtime.kernel.direct_call import compiled_step; compiled_step()"
    subprocess.run([sys.executable, "-c", step_only], env=env, check=True)
    done = subprocess.run([sys.executable, "-c", SCRIPT, MODEL], env=env, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("1 warming\n", "")
