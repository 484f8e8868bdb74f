"""Run on another CPU: scores each FOLDER/NAME.lwm on NAME.npy, live and in batch, into NAME.out.npy."""

import platform
import sys
from pathlib import Path

import numpy as np

from lagwatch.runtime import Scorer
from lagwatch.runtime.kernel.shapes import SHAPES
from lagwatch.shared_format import load

for path in Path(sys.argv[1]).glob("*.lwm"):
    scorer, rows = Scorer(load(path)), np.load(path.with_suffix(".npy"))
    np.save(path.with_suffix(".out.npy"), [scorer.step_through(rows).table(), scorer.score(rows).table()])
print(platform.machine(), SHAPES.block_rows, SHAPES.block_strips, SHAPES.short_of_adders)
