"""The gateway as a process: a quick start, signals, and a log that cannot block it."""

import asyncio
import gc
import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import QueueHandler, QueueListener
from queue import SimpleQueue

from lagwatch.runtime.config import Config

log = logging.getLogger(__name__)

MAX_LOG_BACKLOG = 2000  # lines


def run_gateway(config: Config, *, jsonl: bool, samples: int | None) -> None:
    with _queued_log():
        asyncio.run(_serve_until_signal(config, jsonl, samples))


async def _serve_until_signal(config: Config, jsonl: bool, samples: int | None) -> None:
    with _starting():
        from lagwatch.runtime.gateway.json_lines import JsonLines
        from lagwatch.runtime.gateway.service import make_state_folder, serve
        from lagwatch.runtime.gateway.warm_up import load_kernel
        from lagwatch.runtime.health import Health

        make_state_folder(config.state_dir)  # first, as compiling may take a while
        load_kernel(config.state_dir)
    loop, stop, health = asyncio.get_running_loop(), asyncio.Event(), Health()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop.set)
    # People send it to make a service reload, and must not end the gateway by that.
    loop.add_signal_handler(signal.SIGHUP, log.info, "Model files are watched; a new config takes a restart")
    failures: list[OSError] = []

    def stdout_failed(error: OSError) -> None:
        failures.append(error)
        loop.call_soon_threadsafe(stop.set)

    outputs = [JsonLines(stdout_failed)] if jsonl else []
    await serve(config, outputs=outputs, samples=samples, stop=stop, health=health)
    log.info("Stopped after %d ticks, %d of them missed", health.ticks, health.missed_ticks)
    if failures:
        raise failures[0]


@contextmanager
def _starting() -> Iterator[None]:
    """For the slow imports. There is nothing to tidy yet on SIGTERM, and no garbage to look for."""
    handler = signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        signal.signal(signal.SIGTERM, handler)


@contextmanager
def _queued_log() -> Iterator[None]:
    """A terminal on hold, or a full pipe, then stops the log alone."""
    root = logging.getLogger()
    queue: SimpleQueue[logging.LogRecord] = SimpleQueue()
    inlet = QueueHandler(queue)
    inlet.addFilter(lambda _: queue.qsize() < MAX_LOG_BACKLOG)
    handlers, root.handlers = root.handlers, [inlet]
    listener = QueueListener(queue, *handlers, respect_handler_level=True)
    listener.start()
    try:
        yield
    finally:
        root.handlers = handlers
        listener.stop()
