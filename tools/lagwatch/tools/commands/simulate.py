"""Serve a simulated plant, or a data file, as a read-only OPC UA server on this machine.
The plant has 17 tags and two hours of history. It runs until you press Ctrl-C.

examples:
  lagwatch simulate
  lagwatch simulate --fault leak --after 2min
  lagwatch simulate history.csv --speed 60 --loop
"""

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from lagwatch.runtime.config import DEFAULT_STATE_DIR, MIN_PERIOD
from lagwatch.shared_format import InputError
from lagwatch.tools.data_options import add_data_options, load_history, seconds
from lagwatch.tools.simulator.faults import FAULTS

if TYPE_CHECKING:
    from lagwatch.tools.simulator.playback import Feed

log = logging.getLogger(__name__)

_MAX_PLANT_SPEED = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="*", type=Path, metavar="DATA", help="files to play instead of the plant")
    add("--port", type=int, default=4840, help="on 127.0.0.1; 0 picks a free one (default: %(default)s)")
    add("--speed", type=float, default=1.0, metavar="FACTOR", help="play this many times faster than life")
    add("--loop", action="store_true", help="start the data again at its end, instead of going bad")
    faults = "; ".join(f"{name}: {fault.description}" for name, fault in FAULTS.items())
    add("--fault", choices=FAULTS, metavar="NAME", help=faults.replace("%", "%%"))
    add("--after", type=seconds, default=60.0, metavar="TIME", help="when the fault starts (default: 60s)")
    add("--seed", type=int, default=0, help="of the plant's noise")
    add(
        "--state-dir",
        type=Path,
        default=DEFAULT_STATE_DIR,
        metavar="FOLDER",
        help="where the simulator keeps its certificate (default: %(default)s)",
    )
    add_data_options(parser)


def run(args: argparse.Namespace) -> int:
    import asyncio

    from lagwatch.runtime.certificates import fingerprint
    from lagwatch.tools.simulator.server import simulate, simulator_identity
    from lagwatch.tools.stopping import run_until_stopped

    if not 0 <= args.port < 2**16:
        raise InputError(f"--port is {args.port}; give one from 0 to 65535")
    if not 0 < args.speed < float("inf"):
        raise InputError(f"--speed is {args.speed}; give a factor above zero")
    feed = _file_feed(args) if args.data else _plant_feed(args)
    identity = simulator_identity(args.state_dir)

    async def serve() -> None:
        async with simulate(feed, args.port, identity) as url:
            print(f"Serving {len(feed.tags)} tags at {url}", flush=True)
            log.info("Its certificate's SHA-256: %s", fingerprint(identity.certificate))
            log.info("A new row every %g s. Ctrl-C stops it.", feed.interval)
            await asyncio.Event().wait()

    run_until_stopped(serve())
    return 0


def _plant_feed(args: argparse.Namespace) -> Feed:
    from lagwatch.tools.simulator.plant import Plant
    from lagwatch.tools.simulator.playback import PLANT_PAST_ROWS, plant_feed

    if args.period is not None:
        raise InputError("--period is for data files. To make the plant faster, use --speed")
    if args.speed > _MAX_PLANT_SPEED:
        raise InputError(f"--speed is {args.speed:g}; the plant runs at up to {_MAX_PLANT_SPEED}")
    return plant_feed(Plant(args.seed), args.speed, PLANT_PAST_ROWS, args.fault, args.after)


def _file_feed(args: argparse.Namespace) -> Feed:
    from lagwatch.tools.simulator.playback import file_feed

    if args.fault:
        raise InputError("--fault is for the simulated plant; a data file is played as it is")
    history = load_history(args.data, args)
    if history.period is None:
        raise InputError("the data has no times. Give the time between its rows with --period")
    if (interval := history.period / args.speed) < MIN_PERIOD:
        raise InputError(
            f"that is a row every {interval:g} s, and the least is {MIN_PERIOD:g} s. Lower --speed"
        )
    return file_feed(history, interval, args.loop)
