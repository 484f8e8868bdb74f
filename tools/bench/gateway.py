"""The whole gateway's CPU, memory and start-up, each beside its yardstick in one run."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.gateway_rig import RUN, TAGS_EACH, Site, cpu_seconds, memory_mib, running, site, train
from lagwatch.shared_format import Model
from lagwatch.tools.console import print_table
from tests.support.gateway import write_config
from tests.support.mosquitto import Mosquitto
from tests.support.plc import free_port, node, wait_until

PERIOD = 0.1


def cycles(plant: Site) -> int:
    return int(plant.plc.ask("served"))


def settle(plant: Site, count: int = 20) -> None:
    start = cycles(plant)
    wait_until(lambda: cycles(plant) >= start + count, 180)


def cpu_per_cycle(plant: Site, seconds: float, *command: object) -> tuple[float, float]:
    """Milliseconds for each read that the server answered, and peak MiB."""
    with running(*command) as process:
        settle(plant)
        first, before = cycles(plant), cpu_seconds(process.pid)
        time.sleep(seconds)
        spent = cpu_seconds(process.pid) - before
        return 1000 * spent / (cycles(plant) - first), memory_mib(process.pid, "VmHWM")


def race(folder: Path, model: Model, monitors: int, seconds: float) -> list[object]:
    with site(folder, model, monitors) as plant:
        config = write_config(folder, plant.plc.url, *plant.sections)
        ours, peak = cpu_per_cycle(plant, seconds, *RUN, config)
        plain, _ = cpu_per_cycle(plant, seconds, sys.executable, "-m", "bench.gateway_peer", config)
    return [monitors * TAGS_EACH, f"{ours:.2f}", f"{plain:.2f}", f"1/{plain / ours:.1f}", f"{peak:.0f}"]


def all_outputs(plant: Site, broker: Mosquitto) -> str:
    plant.plc.ask("add", {"Heartbeat": {"type": "UInt16"}, "Healthy": {"type": "Boolean", "value": False}})
    listeners = "".join(f"[outputs.{name}]\nport = {free_port()}\n" for name in ("page", "metrics", "server"))
    return (
        f'{listeners}[outputs.mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\nsecurity = "none"\n'
        f'[outputs.writeback]\nheartbeat = "{node("Heartbeat")}"\n'
        f'[outputs.writeback.monitors.unit0]\nhealthy = "{node("Healthy")}"\n'
    )


def memory(folder: Path, plant: Site) -> list[tuple[str, str]]:
    cold = os.environ | {"NUMBA_CACHE_DIR": str(folder / "empty")}
    rows = []
    with Mosquitto(folder) as broker:
        for name, more, env in (
            ("journal alone", "", None),
            ("journal alone, first start", "", cold),
            ("all outputs", all_outputs(plant, broker), None),
        ):
            config = write_config(folder, plant.plc.url, *plant.sections, more)
            with running(*RUN, config, env=env) as process:
                settle(plant, 50)
                rows.append((name, f"{memory_mib(process.pid, 'VmHWM'):.0f}"))
    return rows


def start_up(folder: Path, plant: Site) -> tuple[float, float]:
    """Median seconds to the first result, and to the end of the bare imports."""

    def first_line(*command: object) -> float:
        start = time.perf_counter()
        with subprocess.Popen(
            list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process:
            assert process.stdout and process.stdout.readline()
            return time.perf_counter() - start

    config = write_config(folder, plant.plc.url, *plant.sections)
    bare = (sys.executable, "-uc", "import numba, asyncua; print()")
    pairs = [(first_line(*RUN, config, "--jsonl", "--samples", 1), first_line(*bare)) for _ in range(7)]
    return statistics.median(ours for ours, _ in pairs), statistics.median(imports for _, imports in pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30, help="of each CPU measurement")
    parser.add_argument(
        "--monitors", type=int, nargs="*", default=[1, 10, 100], help=f"of {TAGS_EACH} tags each"
    )
    parser.add_argument("--cpu-only", action="store_true")
    args = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    model = train(PERIOD)
    print(f"{model!r} at {1 / PERIOD:g} Hz, against node-opcua on loopback\n")
    with tempfile.TemporaryDirectory() as scratch:
        rows = [
            race(Path(tempfile.mkdtemp(dir=scratch)), model, count, args.seconds) for count in args.monitors
        ]
        print_table(
            rows, ["tags", "lagwatch CPU ms a cycle", "asyncua + numpy", "ratio", "lagwatch peak MiB"]
        )
        if not args.cpu_only:
            with site(Path(scratch), model, 1) as plant:
                ours, bare = start_up(Path(scratch), plant)
                print(
                    f"\nFirst result after {ours:.2f} s: {ours / bare:.2f}x the bare imports ({bare:.2f} s)\n"
                )
                print_table(memory(Path(scratch), plant), ["one monitor", "peak MiB"])


if __name__ == "__main__":
    main()
