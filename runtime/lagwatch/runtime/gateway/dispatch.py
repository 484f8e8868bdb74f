"""Runs each output on a thread of its own, behind a bounded queue, so that none can hold up sampling."""

import asyncio
import logging
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress

from lagwatch.runtime.gateway.tasks import first_to_end
from lagwatch.runtime.gateway.trouble import Throttle
from lagwatch.runtime.health import Health
from lagwatch.runtime.outputs.base import Output
from lagwatch.runtime.records import AlarmEvent, Result

log = logging.getLogger(__name__)

MAX_BACKLOG = 50_000  # results; about 10 MiB
_PAUSE_SECONDS = 0.25
_STOP_SECONDS = 3.0

type Publish = Callable[[Sequence[Result], Sequence[AlarmEvent]], None]


class OutputThread:
    """Results are gathered for `pause` seconds after each delivery, to save wake-ups. Events never wait."""

    def __init__(self, output: Output, health: Health, pause: float) -> None:
        self._pause = pause
        self._timer: asyncio.TimerHandle | None = None
        self._delivery_due = False
        self._output, self._health, self._name = output, health, type(output).__name__
        self._results: deque[Result] = deque(maxlen=MAX_BACKLOG)
        self._events: deque[AlarmEvent] = deque(maxlen=MAX_BACKLOG)
        self._lock = threading.Lock()
        self._throttle = Throttle()
        self._started: Future[None] = Future()
        self._ended: Future[None] = Future()
        self._loop = asyncio.new_event_loop()
        self._stopping = asyncio.Event()

    async def start(self) -> None:
        # A daemon, so that a write which never returns cannot keep the process alive.
        threading.Thread(target=self._run, name=self._name, daemon=True).start()
        await asyncio.shield(asyncio.wrap_future(self._started))

    def offer(self, results: Sequence[Result], events: Sequence[AlarmEvent]) -> None:
        with self._lock:
            waiting = len(self._results)
            self._results.extend(results)
            self._events.extend(events)
            wake, self._delivery_due = events or not self._delivery_due, True
        if wake:
            self._loop.call_soon_threadsafe(self._deliver)
        if (lost := waiting + len(results) - MAX_BACKLOG) > 0:
            self._health.dropped_results += lost
            if self._throttle.allows("behind"):
                log.warning("%s has fallen behind and loses results; the journal still has them", self._name)

    async def stop(self) -> None:
        """Waits until the output has had everything."""
        with suppress(RuntimeError):  # its loop has closed already
            self._loop.call_soon_threadsafe(self._stopping.set)
        await asyncio.shield(asyncio.wrap_future(self._ended))

    def _run(self) -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._serve())
        except Exception:
            log.exception("%s did not stop cleanly", self._name)
        finally:
            self._ended.set_result(None)

    async def _serve(self) -> None:
        try:
            await self._output.start()
        except Exception as error:
            self._started.set_exception(error)
            return
        self._started.set_result(None)
        await self._stopping.wait()
        self._deliver()
        await self._output.stop()

    def _deliver(self) -> None:
        with self._lock:
            results, events = list(self._results), list(self._events)
            self._results.clear()
            self._events.clear()
            self._delivery_due = pausing = bool(results and self._pause)
        if self._timer:
            self._timer.cancel()
        if pausing:
            self._timer = self._loop.call_later(self._pause, self._deliver)
        if not results:
            return
        try:
            self._output.publish(results, events)
        except Exception:
            if self._throttle.allows("failed"):
                log.exception("%s failed; sampling goes on", self._name)


@asynccontextmanager
async def running_outputs(
    paced: Sequence[Output], prompt: Sequence[Output], health: Health, stop: asyncio.Event
) -> AsyncIterator[Publish | None]:
    """Gives the way to feed them all, or None if there are none. `prompt` ones get each tick at once."""
    threads: list[OutputThread] = []

    def publish(results: Sequence[Result], events: Sequence[AlarmEvent]) -> None:
        for thread in threads:
            thread.offer(results, events)

    async def patience_ends() -> None:
        await stop.wait()
        await asyncio.sleep(_STOP_SECONDS)
        log.warning("An output did not finish in time")

    try:
        for outputs, pause in ((paced, _PAUSE_SECONDS), (prompt, 0.0)):
            for output in outputs:
                threads.append(OutputThread(output, health, pause))
                await threads[-1].start()
        yield publish if threads else None
    except BaseException:
        stop.set()
        raise
    finally:
        # After the last tick of a counted run, a slow reader gets all the time that it needs.
        await first_to_end(asyncio.gather(*(thread.stop() for thread in threads)), patience_ends())
