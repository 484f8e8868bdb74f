"""The demo's steps. Each says what happened, and raises JobError if it did not."""

import asyncio
import itertools
import time
from contextlib import closing
from http.client import HTTPConnection

from lagwatch.runtime.outputs.settings import LOOPBACK
from lagwatch.runtime.records import Result
from lagwatch.shared_format import JobError
from lagwatch.shared_format.results import SCORED_NAMES
from lagwatch.tools.demo.stage import PERIOD, Stage
from lagwatch.tools.journal_replay import replay_journal
from lagwatch.tools.simulator.faults import FAULTS

FIRST_FAULT = "analyser"
_TOUR = ("bias", "leak", "fouling", "drift", "stiction", FIRST_FAULT)
_CALM_SAMPLES = 20
_PATIENCE = round(40 / PERIOD)  # samples
# For slow faults, and for calm on a machine so busy that it misses ticks.
_LONG_PATIENCE = round(180 / PERIOD)
_LINGER = round(15 / PERIOD)


def say(text: str) -> None:
    print(text, flush=True)


async def first_fault(stage: Stage) -> None:
    if not await stage.results.until(_is_calm, _LONG_PATIENCE):
        raise JobError("the gateway never got a healthy result from the simulated plant")
    say(f"2. The gateway is reading the plant at {stage.config.opcua.url}, signed and encrypted.")
    await asyncio.to_thread(_fetch_page, stage.page_port)
    say(f"   Live page: http://{LOOPBACK}:{stage.page_port}/")
    if not (calm := await stage.results.until(_is_calm, _LONG_PATIENCE, run=_CALM_SAMPLES)):
        raise JobError("the healthy plant did not stay within its limits")
    say(f"3. Normal operation: {_statistics(calm)}.")
    fault = FAULTS[FIRST_FAULT]
    say(f"4. Fault injected: {fault.description}.")
    alarm = await _alarm_for(stage, FIRST_FAULT, _PATIENCE)
    if alarm is None:
        raise JobError("the fault raised no alarm")
    if alarm.top_tags[0].tag not in fault.tags:
        raise JobError(f"the alarm blamed {alarm.top_tags[0].tag}, and not {' or '.join(fault.tags)}")


async def tour(stage: Stage) -> None:
    """One fault after another, for ever, with time to look at each on the page."""
    say("More faults follow, one after another. Ctrl-C ends the demo and replays its journal.")
    for name in itertools.cycle(_TOUR):
        await stage.results.until(lambda _: False, _LINGER)
        stage.plant.inject(None)
        say("\n   Repaired.")
        if await stage.results.until(_is_calm, _LONG_PATIENCE):
            say("   No alarm now.")
        await stage.results.until(lambda _: False, _LINGER)
        say(f"   Fault injected: {FAULTS[name].description}.")
        if await _alarm_for(stage, name, _LONG_PATIENCE) is None:
            say("   The monitor missed this one.")


def replay(stage: Stage) -> None:
    """Once the gateway has stopped, and so has written everything."""
    outcome = replay_journal(stage.config.journal_path, stage.model)
    if outcome.difference:
        raise JobError(f"the journal does not replay: {outcome.difference}")
    if (scored := sum(outcome.statuses[name] for name in SCORED_NAMES)) < stage.results.scored:
        raise JobError(f"the journal holds {scored} scored samples of the {stage.results.scored} seen live")
    say(f"5. Replayed the journal: all {outcome.rows.total()} samples agree with the trainer, bit for bit.")


async def _alarm_for(stage: Stage, fault: str, patience: int) -> Result | None:
    stage.plant.inject(fault)
    started = time.time()
    alarm = await stage.results.until(lambda result: result.alarm and bool(result.top_tags), patience)
    if alarm:
        say(f"   ALARM after {alarm.time / 1e6 - started:.1f} s: {_statistics(alarm)}. To blame:")
        for blame in alarm.top_tags:
            say(
                f"     {blame.share:4.0%}  {blame.tag} is {blame.direction}: "
                f"{blame.value:.4g} {blame.unit}, expected {blame.expected:.4g}"
            )
    return alarm


def _is_calm(result: Result) -> bool:
    return result.status == "ok" and not result.exceeds and not result.alarm


def _statistics(result: Result) -> str:
    return (
        f"T2 {result.t2:.1f} of {result.t2_limit:.1f}, SPE {result.spe:.1f} of {result.spe_limit:.1f} allowed"
    )


def _fetch_page(port: int) -> None:
    with closing(HTTPConnection(LOOPBACK, port, timeout=30)) as connection:
        connection.request("GET", "/")
        if (status := connection.getresponse().status) != 200:
            raise JobError(f"the live page answers with status {status}")
