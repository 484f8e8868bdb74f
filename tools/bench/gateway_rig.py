"""What the gateway's benchmarks share: a plant on node-opcua, and a look at another process. Linux only."""

import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from lagwatch.shared_format import Model
from lagwatch.trainer import fit
from tests.support.gateway import monitor_section
from tests.support.models import process_rows
from tests.support.plc import Plc, node

TAGS_EACH = 50
RUN = (sys.executable, "-m", "lagwatch.tools", "run")


@dataclass(frozen=True)
class Site:
    plc: Plc
    model: Model
    tags: list[str]
    sections: list[str]  # of the config, one a monitor


def train(period: float, seed: int = 0) -> Model:
    """The default method, with the two lags that plant data often gets."""
    return fit(process_rows(3000, TAGS_EACH, seed), period=period, lags=2)


def _distinct(model: Model, number: int) -> Model:
    """Equal models would share their memory, and so their place in the CPU's cache."""
    return replace(model, provenance=replace(model.provenance, model_version=f"unit{number}"))


@contextmanager
def site(folder: Path, model: Model, monitors: int, rows: int = 97, **options: object) -> Iterator[Site]:
    """Each monitor has its own Double tags, which all change at every read, and its own model file."""
    names = [[f"Unit{unit}.{tag}" for tag in model.columns] for unit in range(monitors)]
    tags = [name for unit in names for name in unit]
    plc = Plc(folder / "plc", tags, **options)
    plc.play(tags, np.hstack([process_rows(rows, TAGS_EACH, 100 + unit) for unit in range(monitors)]))
    sections = [
        monitor_section(
            folder,
            f"unit{number}",
            _distinct(model, number),
            nodes=dict(zip(model.columns, map(node, unit), strict=True)),
        )
        for number, unit in enumerate(names)
    ]
    with plc:
        yield Site(plc, model, tags, sections)


@contextmanager
def running(*command: object, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(list(map(str, command)), stderr=log, **options) as process,
    ):
        try:
            yield process
        except Exception as error:
            log.seek(0)
            error.add_note(log.read().decode())
            raise
        finally:
            process.terminate()


def cpu_seconds(pid: int) -> float:
    """Of all threads, to the nanosecond. The clock's id is what clock_getcpuclockid(3) gives."""
    return time.clock_gettime(~pid << 3 | 2)


def memory_mib(pid: int, field: str = "VmRSS") -> float:
    """VmHWM is the peak."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024
