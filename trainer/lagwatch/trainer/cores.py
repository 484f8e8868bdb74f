"""Spreads the work over the cores, with one BLAS thread each.

The matrices are too small for BLAS's own threads to pay, and numpy's and scipy's pools fight each other. This
way the model also does not depend on the number of cores.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from threading import Lock
from typing import Any

from lagwatch.shared_format.progress import OnProgress

_MOST_THREADS = 4  # each holds a fold's matrices
_limiting = Lock()
_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def sharing_cores() -> Iterator[None]:
    """Takes as many threads as BLAS was allowed. Import scipy.linalg first, or its BLAS is overlooked."""
    with _limiting:
        allowed = [library["num_threads"] for library in _blas().info()] or [1]
        # A fit that overlaps another finds the limit set. Restoring what it found would make that last.
        limit, threads = _blas().limit(limits=1) if max(allowed) > 1 else nullcontext(), min(allowed)
    with limit, ThreadPoolExecutor(min(threads, _MOST_THREADS)) as pool:
        token = _pool.set(pool if threads > 1 else None)
        try:
            yield
        finally:
            _pool.reset(token)


def side_by_side[Item, Outcome](
    work: Callable[[Item], Outcome], items: Iterable[Item], progress: OnProgress, stage: str
) -> list[Outcome]:
    items, outcomes, pool = list(items), [], _pool.get()
    for outcome in pool.map(work, items) if pool else map(work, items):
        outcomes.append(outcome)
        progress(stage, len(outcomes) / len(items))
    return outcomes
