"""A gateway to test: as a `lagwatch run` process, or on a thread, which starts sooner."""

import asyncio
import json
import subprocess
import sys
import threading
from pathlib import Path

from lagwatch.runtime.config_file import load_config
from lagwatch.runtime.gateway.service import serve
from lagwatch.runtime.health import Health
from lagwatch.shared_format import save
from tests.support.plc import node, wait_until


def monitor_section(folder, name, model, *, nodes=None, more=""):
    """Saves the model as NAME.lwm. `nodes` overrides some tags' nodes; `more` is TOML."""
    save(model, Path(folder) / f"{name}.lwm")
    tags = {tag: node(tag) for tag in model.columns} | (nodes or {})
    lines = "".join(f"{json.dumps(tag)} = {json.dumps(text)}\n" for tag, text in tags.items())
    return f'[[monitor]]\nname = "{name}"\nmodel = "{name}.lwm"\n[monitor.tags]\n{lines}{more}\n'


def write_config(folder, url, *sections, opcua='security = "none"'):
    path = Path(folder) / "gateway.toml"
    path.write_text(f'state_dir = "state"\n[opcua]\nurl = "{url}"\n{opcua}\n' + "\n".join(sections))
    return path


class Watched:
    results: list

    def next(self, condition=lambda result: True, **wanted):
        """Wait for the first result from now on that meets the condition and has these field values."""
        seen = len(self.results)

        def found():
            self.check_alive()
            matches = (each for each in self.results[seen:] if self._has(each, wanted) and condition(each))
            return next(matches, None)

        return wait_until(found)

    def more(self, count):
        """Wait for the next `count` results."""
        seen = len(self.results)
        wait_until(lambda: len(self.results) >= seen + count or self.check_alive())
        return self.results[seen : seen + count]

    @staticmethod
    def _has(result, wanted):
        get = result.get if isinstance(result, dict) else lambda name: getattr(result, name)
        return all(get(name) == value for name, value in wanted.items())


class Gateway(Watched):
    """On a thread. It is its own output, so `results` and `events` hold the records themselves."""

    def __init__(self, config, *, samples=None, outputs=()):
        self.config, self.health = load_config(config), Health()
        self.results, self.events = [], []
        self._options = {"samples": samples, "outputs": [self, *outputs], "health": self.health}
        self._loop, self._stop, self._error = asyncio.new_event_loop(), asyncio.Event(), None
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.close()
        self._loop.close()

    def close(self):
        self.on_loop(self._stop.set)
        self.wait()

    def _run(self):
        try:
            self._loop.run_until_complete(serve(self.config, stop=self._stop, **self._options))
        except Exception as error:
            self._error = error

    def on_loop(self, call, *arguments):
        self._loop.call_soon_threadsafe(call, *arguments)

    def wait(self):
        self._thread.join()
        self.check_alive()

    def check_alive(self):
        if self._error:
            raise self._error

    async def start(self):
        pass

    def publish(self, results, events):
        self.events += events
        self.results += results

    async def stop(self):
        pass


class GatewayProcess(Watched):
    """`lagwatch run --jsonl`: `results` holds its lines as dicts. Other keywords go to Popen."""

    def __init__(self, config, *words, read=True, **options):
        self.results, self._log = [], []
        command = [sys.executable, "-m", "lagwatch.tools", "run", str(config), "--jsonl", *map(str, words)]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
        )
        self._readers = []
        self._follow(self.process.stderr, self._log.append)
        if read:
            self.start_reading()

    def start_reading(self):
        self._follow(
            self.process.stdout, lambda line: line.endswith("\n") and self.results.append(json.loads(line))
        )

    def _follow(self, stream, take):
        def read():
            for line in stream:
                take(line)

        self._readers.append(threading.Thread(target=read, daemon=True))
        self._readers[-1].start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.wait()
        self.process.stdout.close()
        self.process.stderr.close()

    @property
    def log(self):
        return "".join(self._log)

    def wait(self):
        code = self.process.wait(120)
        for reader in self._readers:
            reader.join()
        return code

    def terminate(self):
        self.process.terminate()
        return self.wait()

    def check_alive(self):
        assert not self.process.poll(), self.log
