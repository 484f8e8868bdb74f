"""Filling a recording: live, with the gateway's own sampler, or from the server's history."""

import logging
from pathlib import Path

import numpy as np

from lagwatch.runtime.config import OpcUaSettings
from lagwatch.runtime.gateway.sampler import Sampler
from lagwatch.runtime.opcua.connection import connect
from lagwatch.runtime.opcua.link import Link
from lagwatch.runtime.reading import Reading
from lagwatch.shared_format.progress import OnProgress
from lagwatch.tools.commissioning.recording import Recording
from lagwatch.tools.commissioning.server_history import history_rows

log = logging.getLogger(__name__)


async def record_live(
    settings: OpcUaSettings,
    state_dir: Path,
    recording: Recording,
    period: float,
    rows: int | None,
    progress: OnProgress,
) -> None:
    """While the server is away the rows are empty, and the link keeps trying."""
    reported = {""}

    def write(time: int, reading: Reading, problem: str) -> None:
        if link.connection and problem not in reported:  # the link reports outages itself
            reported.add(problem)
            log.warning("A row is empty: %s. If that happens often, choose a longer --period.", problem)
        recording.write(np.array([time]), reading.values[None])
        if rows:
            progress("recording", recording.rows / rows)

    async with Link(settings, state_dir) as link:
        log.info(
            "Recording %d tags every %g s. Ctrl-C ends it and keeps every row.", len(recording.tags), period
        )
        try:
            await Sampler(link, period, [tag.node for tag in recording.tags], write).run(rows)
        except* OSError as failures:  # such as a full disk
            raise failures.exceptions[0] from None


async def record_history(
    settings: OpcUaSettings,
    state_dir: Path,
    recording: Recording,
    span: tuple[int, int],
    period: float | None,
    progress: OnProgress,
) -> None:
    start, end = span
    if recording.last_time is not None:
        start = max(start, recording.last_time + 1)
    if start < end:
        async with connect(settings, state_dir) as connection:
            async for times, rows in history_rows(connection, recording.tags, (start, end), period, progress):
                recording.write(times, rows)
