"""Runs one job for each unit, in local processes or on a Dask cluster. No failure stops the others."""

import argparse
import logging
import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field, replace
from logging.handlers import BufferingHandler

from lagwatch.shared_format import InputError, JobError

_CONNECT_SECONDS = 10
_THREAD_SETTINGS = ("OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "POLARS_MAX_THREADS")


@dataclass(frozen=True)
class Standing:
    """A unit's place in the site's summary."""

    doubt: tuple[float, ...] = ()  # the lowest is the most trusted
    figures: dict[str, str] = field(default_factory=dict)
    details: object = None  # what --json prints for one unit
    error: str | None = None
    notes: tuple[str, ...] = ()  # what the job logged


type Job = Callable[[argparse.Namespace], Standing]
Units = Mapping[str, argparse.Namespace]


def run_locally(job: Job, units: Units, processes: int | None) -> Iterator[tuple[str, Standing]]:
    cores = os.process_cpu_count() or 1
    processes = max(min(processes or cores, len(units)), 1)
    threads, context = max(cores // processes, 1), multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(processes, context, _limit_threads, (threads,)) as pool:
        names = {pool.submit(_attempt, job, args): name for name, args in units.items()}
        for future in as_completed(names):
            name = names[future]
            if not isinstance(future.exception(), BrokenProcessPool):
                yield name, future.result()
            elif len(units) == 1:
                yield name, Standing(error="its process died, perhaps for lack of memory")
            else:
                # One dead process fails every unfinished job. Running each alone shows whose it was.
                yield from run_locally(job, {name: units[name]}, 1)


def run_on_cluster(job: Job, units: Units, scheduler: str) -> Iterator[tuple[str, Standing]]:
    import distributed

    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise JobError(f"cannot reach the Dask scheduler at {scheduler}: {error}") from error
    with client:
        if not client.nthreads():
            logging.getLogger(__name__).warning("Waiting for the cluster to gain a worker")
        names = {client.submit(_attempt, job, args, pure=False): name for name, args in units.items()}
        for future in distributed.as_completed(names, loop=client.loop):
            try:
                standing = future.result()
            except Exception as error:
                standing = Standing(error=f"the cluster failed it: {error}")
            yield names[future], standing


def _limit_threads(threads: int) -> None:
    from threadpoolctl import threadpool_limits

    os.environ.update(dict.fromkeys(_THREAD_SETTINGS, str(threads)))
    threadpool_limits(threads)  # numpy has read its setting already


def _attempt(job: Job, args: argparse.Namespace) -> Standing:
    """A worker's log reaches nobody, so it goes back with the result."""
    log, kept, thread = logging.getLogger("lagwatch"), BufferingHandler(sys.maxsize), threading.get_ident()
    kept.addFilter(lambda record: record.thread == thread)  # a Dask worker runs several jobs at once
    log.setLevel(logging.INFO)
    log.addHandler(kept)
    try:
        standing = job(args)
    except (InputError, JobError, OSError) as error:
        standing = Standing(error=str(error))
    except Exception as error:
        log.exception("this is a fault in lagwatch")
        standing = Standing(error=f"{type(error).__name__}: {error}")
    finally:
        log.removeHandler(kept)
    return replace(
        standing, notes=tuple(line for record in kept.buffer for line in kept.format(record).split("\n"))
    )
