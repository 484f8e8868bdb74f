"""OPC UA servers for tests, each on a thread of its own so that commands can run in the test's."""

import asyncio
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import asynccontextmanager, contextmanager

import numpy as np

from lagwatch.runtime.outputs.server.endpoint import OPEN, listen, make_server
from lagwatch.tools.simulator.playback import Feed
from lagwatch.tools.simulator.server import simulate, simulator_identity

PLAIN = ("--security", "none")


@contextmanager
def on_thread(manager):
    """Enters an async context manager, and gives what it gives."""
    started = Future()

    async def hold():
        stop = asyncio.Event()
        async with manager as value:
            started.set_result((value, asyncio.get_running_loop(), stop))
            await stop.wait()

    def run():
        try:
            asyncio.run(hold())
        except Exception as error:
            started.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    value, loop, stop = started.result(120)
    try:
        yield value
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join(60)


def simulator(feed, folder, port=0):
    """A context manager that gives the URL."""
    return on_thread(simulate(feed, port, simulator_identity(folder)))


def counting_feed(tags=("A", "B", "C"), interval=0.01, past=0):
    """Row n holds n in every column."""
    rows = (np.full(len(tags), float(number)) for number in range(10**9))
    return Feed(tuple(tags), ("",) * len(tags), ("",) * len(tags), rows, interval, past=past)


def custom_server(build, folder):
    """`await build(server, namespace_index)` adds the nodes, in the namespace urn:test."""

    @asynccontextmanager
    async def serve():
        server = await make_server("test", simulator_identity(folder), OPEN, lambda _: True)
        await build(server, await server.register_namespace("urn:test"))
        try:
            yield await listen(server, "127.0.0.1", 0)
        finally:
            await server.stop()

    return on_thread(serve())


@contextmanager
def command_process(folder, *words, **options):
    """`lagwatch WORDS` as a process of its own, with its output piped."""
    command = [sys.executable, "-m", "lagwatch.tools", *map(str, words)]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def simulate_command(folder, *words):
    """Gives the URL of `lagwatch simulate WORDS`, which must end cleanly on Ctrl-C."""
    with command_process(folder, "simulate", "--port", 0, *words) as process:
        yield process.stdout.readline().split()[-1]
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0


@contextmanager
def dead_url():
    """A port that is held, so that nothing else can answer on it, but refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"opc.tcp://127.0.0.1:{held.getsockname()[1]}"
