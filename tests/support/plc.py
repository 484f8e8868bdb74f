"""node-opcua as a PLC on loopback, under a test's control."""

import json
import shutil
import socket
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

SCRIPT = Path(__file__).with_name("node_opcua") / "server.js"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition did not come true in time"
        time.sleep(0.02)
    return value


def node(name):
    return f"nsu=urn:plc;s={name}"


def skip_without_node_opcua():
    if not shutil.which("node") or not SCRIPT.with_name("node_modules").is_dir():
        pytest.skip(f"needs Node.js, and `npm ci` in {SCRIPT.parent}")


class Plc:
    """`tags` are names, or {name: {"type", "value", "status"}}. Other keywords are server.js's `options`."""

    def __init__(self, folder, tags, **options):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"opc.tcp://127.0.0.1:{self.port}"
        self.options = {
            "port": self.port,
            "folder": str(folder),
            "tags": str(self.folder / "tags.json"),
            **options,
        }
        (self.folder / "tags.json").write_text(
            json.dumps(tags if isinstance(tags, dict) else {name: {} for name in tags})
        )
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self, **changes):
        skip_without_node_opcua()
        self.options |= changes
        with (self.folder / "stderr.txt").open("w") as errors:
            self.process = subprocess.Popen(
                ["node", SCRIPT, json.dumps(self.options)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )
        self._answer()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None

    def _answer(self):
        for line in self.process.stdout:
            if line.startswith("@"):
                return json.loads(line[1:])
        raise AssertionError(f"node-opcua ended: {(self.folder / 'stderr.txt').read_text()}")

    def ask(self, command, argument=None):
        print(json.dumps([command, argument]), file=self.process.stdin, flush=True)
        return self._answer()

    def set(self, *names, **change):
        """Give tags a `value`, `status`, `type`, or a `bias` on top of the table."""
        self.ask("set", dict.fromkeys(names, change))

    def play(self, names, rows):
        """Serve the next row at each read, round and round, and again after a restart."""
        table = {"names": list(names), "rows": np.where(np.isnan(rows), None, rows).tolist()}
        (self.folder / "table.json").write_text(json.dumps(table))
        self.options["table"] = str(self.folder / "table.json")
        if self.process:
            self.ask("play", table)

    @property
    def stats(self):
        return self.ask("stats")
