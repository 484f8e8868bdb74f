"""The go/no-go list. It uses the gateway's own parts, and writes to neither the journal nor the PLC."""

import asyncio
import os
from collections.abc import Iterable
from pathlib import Path

import msgspec
import numpy as np

from lagwatch.runtime.config import Config, MonitorSettings
from lagwatch.runtime.gateway.models import Fitted, load_fitted
from lagwatch.runtime.gateway.monitor import Monitor
from lagwatch.runtime.gateway.warm_up import choose_cache
from lagwatch.runtime.opcua.connection import Connection, connect
from lagwatch.runtime.opcua.pins import Pins
from lagwatch.shared_format import InputError, JobError, ModelError
from lagwatch.shared_format.progress import OnProgress
from lagwatch.tools.commissioning.browsing import units_of
from lagwatch.tools.commissioning.findings import Finding
from lagwatch.tools.commissioning.output_checks import judge_outputs, judge_writeback
from lagwatch.tools.commissioning.tag_checks import judge_quality, judge_read_time, judge_units
from lagwatch.tools.commissioning.values import judge_values
from lagwatch.tools.commissioning.watching import Watch, watch_nodes


async def run_checks(config: Config, seconds: float | None, progress: OnProgress) -> list[Finding]:
    """Findings about the whole gateway come first, and then each monitor's."""
    choose_cache(config.state_dir)
    general, own, monitors = [_state_folder(config.state_dir), *judge_outputs(config)], {}, []
    for settings in config.monitors:
        monitor, own[settings.name] = _load(settings)
        monitors += [monitor] if monitor else []
    try:
        async with connect(config.opcua, config.state_dir) as connection:
            general.append(_security(config))
            connection.pins = Pins(config.state_dir, config.opcua.url)
            watches = await _watch(connection, monitors, seconds, progress)
            general += [judge_read_time(watch) for watch in watches.values()]
            general += await judge_writeback(connection, config)
            for monitor in monitors:
                own[monitor.name] += await _judge(connection, monitor, watches[monitor.period])
    except (JobError, InputError, OSError) as error:
        general.append(Finding("connection", "fail", str(error)))
        for monitor in monitors:
            own[monitor.name].append(Finding("values", "skip", "needs a working connection"))
    return general + [
        msgspec.structs.replace(finding, monitor=name)
        for name, findings in own.items()
        for finding in findings
    ]


def _state_folder(folder: Path) -> Finding:
    nearest = next(place for place in (folder, *folder.parents) if os.access(place, os.F_OK))
    if nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK):
        return Finding("state", "pass", f"{folder} can be written")
    advice = "Set `state_dir` to a folder that the gateway's user may write to, and check as that user."
    return Finding("state", "fail", f"{folder} cannot be written", advice)


def _load(settings: MonitorSettings) -> tuple[Monitor | None, list[Finding]]:
    try:
        choices = {mode: load_fitted(settings, path) for mode, path in settings.model_paths.items()}
        monitor = Monitor(settings, choices)
    except ModelError as error:
        return None, [
            Finding("model", "fail", str(error), "Check the path; copy the file again or train anew.")
        ]
    except InputError as error:
        return None, [Finding("config", "fail", str(error), "Correct this monitor's section of the config.")]
    return monitor, [
        Finding(
            "model", "pass", f"{path.name}: checksum {choices[mode].checksum[:12]} and self-test are right"
        )
        for mode, path in settings.model_paths.items()
    ]


def _security(config: Config) -> Finding:
    if config.opcua.security == "none":
        advice = 'If the server allows it, remove security = "none" and run `lagwatch trust`.'
        return Finding(
            "connection", "warn", f"{config.opcua.url} answers, but unsigned and unencrypted", advice
        )
    return Finding("connection", "pass", f"{config.opcua.url}: trusted, signed and encrypted")


async def _watch(
    connection: Connection,
    monitors: Iterable[Monitor],
    seconds: float | None,
    progress: OnProgress,
) -> dict[float, Watch]:
    """Monitors of one period share a read, and all periods are read side by side, as in the gateway."""
    nodes: dict[float, dict[str, None]] = {}
    for monitor in monitors:
        nodes.setdefault(monitor.period, {}).update((node, None) for _, node in monitor.labelled_nodes())
    watches = (
        watch_nodes(connection, list(each), period, seconds, progress) for period, each in nodes.items()
    )
    return dict(zip(nodes, await asyncio.gather(*watches), strict=True))


async def _judge(connection: Connection, monitor: Monitor, watch: Watch) -> list[Finding]:
    findings = judge_quality(watch, monitor.labelled_nodes())
    fitted = _in_force(monitor, watch)
    if isinstance(fitted, Finding):
        return [*findings, fitted]
    units = await units_of(connection, [connection.resolve(node) for node in fitted.nodes])
    model = msgspec.structs.replace(fitted.model, period=fitted.period)
    # Off the event loop, which must keep the session alive for the next monitor.
    values = await asyncio.to_thread(judge_values, model, watch.table(fitted.nodes), watch.polls_per_sample)
    return [*findings, *judge_units(model, units), *values]


def _in_force(monitor: Monitor, watch: Watch) -> Fitted | Finding:
    """The model that held throughout the watch, or why the values cannot be judged."""
    settings, again = monitor.settings, "Check again while the unit runs steadily."
    if condition := settings.run_when:
        values = watch.table([condition.node])
        if ((values <= condition.above) | (values >= condition.below)).any():
            detail = "not compared with the training data: the run condition says that the unit is stopped"
            return Finding("values", "warn", detail, again)
    if settings.mode is None:
        return monitor.fitted
    values = watch.table([settings.mode.node])
    modes = np.unique(values[np.isfinite(values)]).tolist()
    if unknown := [mode for mode in modes if mode not in monitor.choices]:
        return Finding("values", "fail", f"mode {unknown[0]:g} has no model", "Add one under [monitor.mode].")
    if len(modes) != 1:
        return Finding(
            "values", "warn", "not compared with the training data: the mode was not steady", again
        )
    return monitor.choices[int(modes[0])]
