"""Swaps in a model whose file has changed. A bad file is refused, and the old model goes on."""

import asyncio
import logging
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path

from lagwatch.runtime.gateway.group import Group
from lagwatch.runtime.gateway.models import Fitted, load_fitted, shared_reader
from lagwatch.runtime.gateway.monitor import Monitor
from lagwatch.runtime.health import Health
from lagwatch.shared_format import InputError

log = logging.getLogger(__name__)

_POLL_SECONDS = 1.0

type Stamp = tuple[int, int, int] | None


def stamps(paths: Iterable[Path]) -> dict[Path, Stamp]:
    return {path: _stamp(path) for path in paths}


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    # The change time also moves with a copy that keeps its dates, and when permissions are mended.
    return status.st_ino, status.st_size, status.st_ctime_ns


async def follow_model_files(groups: Sequence[Group], seen: dict[Path, Stamp], health: Health) -> None:
    """`seen` has the files' stamps from just before they were loaded."""
    refusals: dict[tuple[str, int | None], str] = {}
    while True:
        before, seen = seen, await _next_change(seen)
        read = shared_reader()
        for group, monitor, mode, path in _uses(groups):
            if seen[path] == before[path]:
                continue
            try:
                fitted = await asyncio.to_thread(load_fitted, monitor.settings, path, read)
                _swap(group, monitor, mode, fitted)
                refusals.pop((monitor.name, mode), None)
            except Exception as error:  # even too little memory for it must not end the old model's watch
                cause = str(error) if isinstance(error, InputError) else f"{path}: {error!r}"
                refusals[monitor.name, mode] = cause
                log.error("%s: new model refused, the old one goes on: %s", monitor.name, cause)
        health.model_problem = "; ".join(dict.fromkeys(refusals.values()))


async def _next_change(seen: dict[Path, Stamp]) -> dict[Path, Stamp]:
    """Looks from a thread: the files may lie on a share that hangs, and sampling need not wake for it."""
    given_up = threading.Event()

    def watch() -> dict[Path, Stamp]:
        while not given_up.wait(_POLL_SECONDS):
            if (now := stamps(seen)) != seen:
                return now
        return seen

    try:
        return await asyncio.to_thread(watch)
    finally:
        given_up.set()


def _uses(groups: Sequence[Group]) -> list[tuple[Group, Monitor, int | None, Path]]:
    return [
        (group, monitor, mode, path)
        for group in groups
        for monitor in group.monitors
        for mode, path in monitor.settings.model_paths.items()
    ]


def _swap(group: Group, monitor: Monitor, mode: int | None, fitted: Fitted) -> None:
    if fitted.period != monitor.period:
        raise InputError(f"its period is {fitted.period:g} s, not {monitor.period:g} s; that takes a restart")
    if fitted.checksum != monitor.choices[mode].checksum:
        group.replace_model(monitor, mode, fitted)
        log.info("%s: new model %s taken up", monitor.name, fitted.checksum[:12])
