"""Puts the gateway together, runs it, and takes it apart in order."""

import asyncio
import fcntl
import gc
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path

from lagwatch.runtime.config import Config
from lagwatch.runtime.gateway import systemd
from lagwatch.runtime.gateway.dispatch import running_outputs
from lagwatch.runtime.gateway.group import Group
from lagwatch.runtime.gateway.models import load_fitted, shared_reader
from lagwatch.runtime.gateway.monitor import Monitor
from lagwatch.runtime.gateway.reload import follow_model_files, stamps
from lagwatch.runtime.gateway.tasks import first_to_end
from lagwatch.runtime.health import Health
from lagwatch.runtime.journal.writer import JournalWriter
from lagwatch.runtime.opcua.link import Link
from lagwatch.runtime.outputs.base import Context, Output
from lagwatch.runtime.outputs.settings import OutputSettings
from lagwatch.shared_format import InputError

log = logging.getLogger(__name__)


async def serve(
    config: Config,
    *,
    outputs: Sequence[Output] = (),
    samples: int | None = None,
    stop: asyncio.Event | None = None,
    health: Health | None = None,
) -> None:
    """Until `stop` is set, or each monitor has had `samples` ticks. `outputs` get each tick at once."""
    stop, health = stop or asyncio.Event(), health or Health()
    async with AsyncExitStack() as stack:
        stack.enter_context(_sole_use(config.state_dir))
        link = Link(config.opcua, config.state_dir, health)
        seen = stamps(path for each in config.monitors for path in each.model_paths.values())
        monitors = _load_monitors(config)
        periods = dict.fromkeys(monitor.period for monitor in monitors)
        max_bytes = int(config.journal.max_megabytes * 1e6)
        journal = stack.enter_context(JournalWriter(config.journal_path, max_bytes, len(periods), health))
        for monitor in monitors:
            monitor.resume(alarm=monitor.name in journal.alarms_at_start)
        context = Context(config, {each.name: each for each in monitors}, health, journal.events, link)
        # Registered now, so that the session closes after the outputs, which may write to it as they stop.
        session = await stack.enter_async_context(AsyncExitStack())
        publish = await stack.enter_async_context(
            running_outputs(_configured(context), outputs, health, stop)
        )
        groups = [
            Group([monitor for monitor in monitors if monitor.period == period], link, journal, publish)
            for period in periods
        ]
        # A full collection over all that is loaded by now would take longer than a short period.
        gc.freeze()
        stack.callback(gc.unfreeze)
        systemd.notify("READY=1")
        stack.callback(systemd.notify, "STOPPING=1")

        async def sample() -> None:
            await session.enter_async_context(link)
            await asyncio.gather(*(group.sampler.run(samples) for group in groups))

        await first_to_end(
            sample(), stop.wait(), follow_model_files(groups, seen, health), systemd.feed_watchdog()
        )


def make_state_folder(state_dir: Path) -> None:
    try:
        state_dir.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{state_dir}: cannot make the state folder: {error.strerror}") from None
    if not os.access(state_dir, os.W_OK | os.X_OK):
        raise InputError(f"{state_dir}: this user may not write there; choose another `state_dir` or user")


@contextmanager
def _sole_use(state_dir: Path) -> Iterator[None]:
    make_state_folder(state_dir)
    # The lock is on the folder itself: it needs no room on the disk, and dies with the process.
    folder = os.open(state_dir, os.O_RDONLY)
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"{state_dir} is in use by another gateway; stop it, or give this one its own `state_dir`"
            ) from None
        yield
    finally:
        os.close(folder)


def _load_monitors(config: Config) -> list[Monitor]:
    read, monitors = shared_reader(), []
    for settings in config.monitors:
        choices = {mode: load_fitted(settings, path, read) for mode, path in settings.model_paths.items()}
        monitors.append(monitor := Monitor(settings, choices))
        log.info(
            "%s: model %s, %d tags every %g s",
            *(monitor.name, monitor.checksum[:12], len(monitor.model.used), monitor.period),
        )
    return monitors


def _configured(context: Context) -> list[Output]:
    if context.config.outputs == OutputSettings():
        return []
    from lagwatch.runtime.outputs.registry import build_outputs

    return build_outputs(context)
