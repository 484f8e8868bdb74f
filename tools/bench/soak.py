"""Runs the gateway at 100 Hz through random faults, then checks its journal, its results and its memory."""

import argparse
import json
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path

import numpy as np

from bench.gateway_rig import RUN, Site, memory_mib, running, site, train
from lagwatch.runtime.journal.reader import Journal
from lagwatch.shared_format import Model, save
from lagwatch.tools.console import print_table
from lagwatch.tools.journal_replay import replay_journal
from tests.support.gateway import write_config
from tests.support.plc import wait_until
from tests.support.relay import Relay

PERIOD = 0.01
CAP_MEGABYTES = 10  # small, so that trimming is part of the soak
FLAT_MIB = 2.0


class Faults:
    """Each method is one fault, from its start to its repair."""

    def __init__(
        self, plant: Site, line: Relay, gateway: subprocess.Popen[bytes], model_file: Path, seed: int
    ) -> None:
        self.plant, self.line, self.gateway, self.model_file = plant, line, gateway, model_file
        self.models, self.random = [plant.model, train(PERIOD, seed=1)], random.Random(seed)
        self.all: list[Callable[[], None]] = [
            *(self.server_restart, self.pulled_cable, self.slow_replies, self.lost_session, self.bad_tags),
            *(self.process_fault, self.paused_gateway, self.new_model),
        ]

    def wait(self, longest: float) -> None:
        time.sleep(self.random.uniform(longest / 4, longest))

    def server_restart(self) -> None:
        self.plant.plc.kill()
        self.plant.plc.start(swapped=self.random.random() < 0.5)

    def pulled_cable(self) -> None:
        self.line.pull_cable()
        self.wait(4)
        self.line.plug_in()

    def slow_replies(self) -> None:
        self.line.delay = self.random.uniform(0.005, 0.5)
        self.wait(2)
        self.line.delay = 0

    def lost_session(self) -> None:
        self.plant.plc.ask("drop_sessions")

    def bad_tags(self) -> None:
        tags = self.random.sample(self.plant.tags, self.random.choice([1, 2, 30]))
        self.plant.plc.set(*tags, status=self.random.choice(["BadSensorFailure", "UncertainLastUsableValue"]))
        self.wait(3)
        self.plant.plc.set(*tags, status="Good")

    def process_fault(self) -> None:
        tag = self.random.choice(self.plant.tags)
        self.plant.plc.set(tag, bias=20)
        self.wait(3)
        self.plant.plc.set(tag, bias=0)

    def paused_gateway(self) -> None:
        self.gateway.send_signal(signal.SIGSTOP)
        self.wait(1)
        self.gateway.send_signal(signal.SIGCONT)

    def new_model(self) -> None:
        self.model_file.write_bytes(b"half a model")
        self.wait(2)
        self.models.reverse()
        save(self.models[0], self.model_file)


class Tally:
    """Follows the gateway's JSON lines."""

    def __init__(self, lags: int) -> None:
        self.lags, self.calm = lags, False
        self.statuses: Counter[str] = Counter()
        self.delays: list[float] = []  # from a tick's due time to its line, while no fault is on
        self.calm_misses = self.skipped_ticks = self.bent_windows = 0

    def follow(self, lines: Iterable[bytes]) -> None:
        previous, whole = None, 0
        for line in lines:
            now, result = time.time(), json.loads(line)
            due, status = datetime.fromisoformat(result["time"]).timestamp(), result["status"]
            self.statuses[status] += 1
            self.skipped_ticks += previous is not None and abs(due - previous - PERIOD) > 1e-5
            previous, whole = due, 0 if status == "invalid" else whole + 1
            self.bent_windows += result["t2"] is not None and whole <= self.lags
            if self.calm and status == "invalid":
                self.calm_misses += 1
            elif self.calm:
                self.delays.append(now - due)


def soak(
    folder: Path, plant: Site, seconds: float, seed: int
) -> tuple[Tally, Counter[str], list[float], int]:
    tally, injected, memory = Tally(plant.model.lags), Counter[str](), []
    by_index = plant.sections[0].replace("nsu=urn:plc;", "ns=2;")  # the form that a restart can mislead
    with Relay(plant.plc.port) as line:
        config = write_config(folder, line.url, by_index, f"[journal]\nmax_megabytes = {CAP_MEGABYTES}")
        with running(*RUN, config, "--jsonl", stdout=subprocess.PIPE) as gateway:
            (reader := threading.Thread(target=tally.follow, args=(gateway.stdout,))).start()
            faults = Faults(plant, line, gateway, folder / "unit0.lwm", seed)
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                await_recovery(tally, gateway)
                tally.calm = True
                faults.wait(8)
                tally.calm = False
                memory.append(memory_mib(gateway.pid))
                (fault := faults.random.choice(faults.all))()
                injected[fault.__name__.replace("_", " ")] += 1
            await_recovery(tally, gateway)
            gateway.terminate()
            reader.join()
            return tally, injected, memory, gateway.wait()


def await_recovery(tally: Tally, gateway: subprocess.Popen[bytes]) -> None:
    target = tally.statuses["ok"] + 50
    wait_until(lambda: tally.statuses["ok"] >= target or gateway.poll() is not None)


def foreign_samples(journal: Path) -> int:
    """Good values that came from the decoy namespace, which has the tags' names and only this value."""
    with Journal(journal) as opened:
        return sum(int((stretch.samples.values == -999).sum()) for stretch in opened.stretches())


def latest_model(journal: Path) -> Model:
    with Journal(journal) as opened:
        return opened.model(opened.models_in_force()[-1][2])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, journal = Path(scratch), Path(scratch) / "state" / "journal.sqlite"
        with site(folder, train(PERIOD), 1, rows=5003, decoy=True) as plant:
            tally, injected, memory, code = soak(folder, plant, 60 * args.minutes, args.seed)
        replay = replay_journal(journal, latest_model(journal))
        foreign, megabytes = foreign_samples(journal), journal.stat().st_size / 1e6
    # The first third is for buffers and caches to fill.
    _, middle, last = (float(np.median(part)) for part in np.array_split(memory, 3))
    delays = 1000 * np.percentile(tally.delays, [50, 99, 100])
    print_table(
        [
            ("faults", ", ".join(f"{count} {name}" for name, count in injected.most_common())),
            ("results", ", ".join(f"{count:,} {name}" for name, count in tally.statuses.most_common())),
            ("due time to result, ms", "median {:.1f}, 99% {:.1f}, worst {:.1f}".format(*delays)),
            (
                "missed between faults",
                f"{tally.calm_misses:,} of {tally.calm_misses + len(tally.delays):,} ticks",
            ),
        ]
    )
    checks = {
        f"exit code {code}": code == 0,
        f"{tally.skipped_ticks} ticks without a result": not tally.skipped_ticks,
        f"{tally.bent_windows} statistics from a broken window": not tally.bent_windows,
        f"{foreign} values from another namespace": not foreign,
        replay.difference
        or f"{replay.rows.total():,} journal rows replay bit for bit": not replay.difference,
        f"journal {megabytes:.1f} MB, cap {CAP_MEGABYTES}": megabytes <= CAP_MEGABYTES,
        f"memory {middle:.1f} MiB in the middle third, {last:.1f} in the last": last - middle < FLAT_MIB,
    }
    print_table(("pass" if passed else "FAIL", finding) for finding, passed in checks.items())
    return 0 if all(checks.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
