"""The kernel checks no bounds and clears no scratch. Here a stray access crashes, and stale scratch shows."""

import ctypes
import math
import mmap
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from lagwatch.runtime import Scorer
from lagwatch.runtime.workspace import Workspace
from lagwatch.shared_format import Scores
from lagwatch.trainer.reference import Reference
from tests.support.models import make_model, process_rows

FENCE = 2**20
# Tags, lags, parts, max_missing and dropped columns.
SHAPES = [
    (1, 0, 1, 0, ()),
    (1, 200, 1, 0, (0,)),
    (2, 2, 1, 1, ()),
    (2, 3, 1, 0, ()),
    (3, 29, 6, 2, ()),
    (5, 21, 11, 1, ()),
    (7, 1, 2, 6, (1, 8)),
    (8, 2, 3, 0, ()),
    (9, 7, 4, 8, ()),
    (17, 4, 5, 3, (0,)),
    (33, 6, 7, 2, ()),
]
SCRATCH = ("operands", "z", "staging", "lengths", "row_estimates", "gap_pull", "gap_fill")


@pytest.fixture(params=["start", "end"])
def fenced(request, monkeypatch):
    """Copies an array to lie against inaccessible pages. All that the kernel is given lies so."""
    protect = ctypes.CDLL(None).mprotect
    protect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int

    def copy(array):
        inside = math.ceil(array.nbytes / mmap.PAGESIZE) * mmap.PAGESIZE
        memory = mmap.mmap(-1, FENCE + inside + FENCE)
        address = np.frombuffer(memory, np.uint8).ctypes.data
        assert protect(address, FENCE, 0) == protect(address + FENCE + inside, FENCE, 0) == 0
        start = FENCE + (inside - array.nbytes if request.param == "end" else 0)
        result = np.ndarray(array.shape, array.dtype, memory, start)
        result[...] = array
        return result

    def bind(workspace, fields, bind=Workspace._bind):
        # The series is a slice, and the room before it is the kernel's too.
        arrays = [name for name in fields if isinstance(fields[name], np.ndarray) and name != "series"]
        bind(workspace, fields | {name: copy(fields[name]) for name in arrays})

    def scores(count, empty=Scores.empty):
        return Scores(**{name: copy(column) for name, column in vars(empty(count)).items()})

    monkeypatch.setattr("lagwatch.runtime.workspace.aligned_zeros", lambda *shape: copy(np.zeros(shape)))
    numpy = SimpleNamespace(**vars(np) | {"empty": lambda shape: copy(np.empty(shape))})
    for module in ("batch", "scorer"):  # they make the tables of a diagnosis
        monkeypatch.setattr(f"lagwatch.runtime.{module}.np", numpy)
    monkeypatch.setattr(Workspace, "_bind", bind)
    monkeypatch.setattr(Scores, "empty", scores)
    return copy


def spoil_scratch(scorer):
    for workspace in (scorer._live, *scorer._batch._idle):
        for name in SCRATCH:
            workspace._buffers[name].fill(np.nan)
    for workspace in scorer._batch._idle:
        workspace._buffers["products"].fill(np.nan)
        workspace._buffers["series"].fill(1e30)


def troubled_rows(model, count, rng):
    rows = process_rows(count, len(model.columns), seed=rng.integers(2**32))
    spike, gap, loss = rng.integers(2 * count, size=3)  # each is there half of the time
    rows[spike : spike + 1, model.used[0]] = 1e29
    rows[gap : gap + 1] = np.nan
    rows[loss : loss + model.lags + 9, model.used[: model.max_missing]] = np.nan
    return rows


@pytest.mark.parametrize("method", ["classic", "predictive"])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_calls_in_any_order_keep_to_their_buffers_and_equal_the_reference(shape, method, fenced):
    tags, lags, parts, max_missing, dropped = shape
    model = make_model(tags, lags, 11, method, dropped, parts=parts, max_missing=max_missing)
    scorer, reference, rng = Scorer(model), Reference(model), np.random.default_rng(tags + lags)
    calls = [scorer.step_through, scorer.extend, lambda rows: scorer.diagnose(rows).scores]
    for _ in range(24):
        spoil_scratch(scorer)
        rows = fenced(troubled_rows(model, rng.integers(1, rng.choice([3, 2 * lags + 9, 800])), rng))
        assert rng.choice(calls)(rows).first_difference(reference.extend(rows)) is None
        spoil_scratch(scorer)
        match rng.choice(["explain", "explain", "restore", "suppress", "nothing"]):
            case "explain":
                assert np.isfinite(scorer.contributions()).all() == (scorer.status in ("ok", "degraded"))
            case "restore":
                scorer.reset(scorer.state)
            case "suppress":
                scorer.suppress()
                reference.suppress()
        assert scorer.state.to_bytes() == reference.state.to_bytes()


@pytest.mark.parametrize("parts", [1, 3])
def test_a_tile_may_start_in_the_last_row_of_a_block(parts, fenced):
    model = make_model(9, parts=parts)
    scorer = Scorer(model)
    rows = process_rows(scorer._batch._cycles * model.cycle, 9)
    rows[-1, 0] = np.nan
    assert scorer.score(fenced(rows)).first_difference(Reference(model).extend(rows)) is None


@pytest.mark.parametrize("method", ["classic", "predictive"])
def test_the_longer_blocks_of_a_large_model_keep_to_their_buffers(method, fenced):
    model = make_model(110, 4, 67, method, parts=5, max_missing=2)
    scorer, reference, rng = Scorer(model), Reference(model), np.random.default_rng(0)
    assert scorer._batch._cycles > Scorer(make_model(9, 4, parts=5))._batch._cycles
    block = scorer._batch._cycles * model.cycle
    for count in (block - 1, block, block + 1, 3 * block + 7):
        spoil_scratch(scorer)
        rows = fenced(troubled_rows(model, count, rng))
        assert scorer.extend(rows).first_difference(reference.extend(rows)) is None


def test_threads_that_score_at_once_share_no_scratch():
    model, rng = make_model(9, 5, method="predictive"), np.random.default_rng(0)
    histories = [troubled_rows(model, 3000 + extra, rng) for extra in range(12)]
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(Scorer(model).score, histories)
    for rows, found in zip(histories, results, strict=True):
        assert found.first_difference(Reference(model).extend(rows)) is None


def test_rows_that_change_during_a_call_leave_a_sound_state():
    model, rows = make_model(40, 3, max_missing=1), process_rows(1920, 40)
    scorer, clean, done = Scorer(model), rows.copy(), threading.Event()

    def flicker():
        while not done.is_set():
            rows[...] = np.nan
            rows[...] = clean

    with ThreadPoolExecutor(1) as pool:
        pool.submit(flicker)
        try:
            for _ in range(2000):
                scorer.extend(rows, threads=1)
                scorer.state.check_fits(model)
        finally:
            done.set()
