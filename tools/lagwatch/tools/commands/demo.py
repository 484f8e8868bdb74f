"""Watch the whole path on a simulated plant: train a model, run the gateway against its OPC UA server,
inject a fault, see the alarm name the tag, and replay the journal. It leaves no files behind.

examples:
  lagwatch demo           open the address that it prints; Ctrl-C ends it
  lagwatch demo --once    one fault, then the replay; the exit code is 0 only if every step worked
"""

import argparse
from pathlib import Path

from lagwatch.runtime.outputs.settings import PageSettings
from lagwatch.shared_format import InputError, JobError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--once", action="store_true", help="run one fault, replay, and exit")
    parser.add_argument("--port", type=int, help="of the live page (default: 8080, or any free one)")


def run(args: argparse.Namespace) -> int:
    import tempfile

    from lagwatch.tools.demo import story
    from lagwatch.tools.demo.stage import SPEED, Stage, free_port, set_stage, train_on_plant
    from lagwatch.tools.stopping import run_until_stopped

    if args.port is not None and not 0 < args.port < 2**16:
        raise InputError(f"--port is {args.port}; give one from 1 to 65535")
    story.say(f"A simulated reactor, at {SPEED} times its real speed. A first run compiles for a while.")
    model = train_on_plant()
    story.say(f"1. Trained on {model.provenance.rows:,} samples of its {len(model.used)} tags.")
    told: list[Stage] = []

    async def play(folder: Path) -> None:
        port = args.port or free_port(0 if args.once else PageSettings().port)
        async with set_stage(model, folder, port) as stage:
            await story.first_fault(stage)
            told.append(stage)
            if not args.once:
                await story.tour(stage)

    with tempfile.TemporaryDirectory(prefix="lagwatch-demo-") as folder:
        run_until_stopped(play(Path(folder)))
        if not told:
            raise JobError("the demo was stopped before its first alarm")
        story.replay(told[0])
    return 0
