import asyncio
import json
import socket
import time
from datetime import UTC, datetime

import numpy as np
import pytest
from asyncua import Client, ua

from lagwatch.runtime.certificates import trust
from lagwatch.runtime.config import OpcUaSettings
from lagwatch.runtime.opcua.batch import BatchReader
from lagwatch.runtime.opcua.connection import connect
from lagwatch.tools.simulator.address_space import node_of
from lagwatch.tools.simulator.plant import TAGS, Plant
from lagwatch.tools.simulator.playback import Playback, file_feed, plant_feed
from lagwatch.tools.simulator.server import simulator_identity
from lagwatch.trainer.history import History
from tests.support.simulator import PLAIN, counting_feed, simulate_command, simulator

NAMES = [f"T{number}" for number in range(200)]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulator")
    with simulator(counting_feed(NAMES, interval=0.001, past=5000), folder) as url:
        yield url, folder


def with_client(url, job):
    async def run():
        async with Client(url, timeout=30) as client:
            return await job(client, client.get_node_from_string("ns=2;s=T0"))

    return asyncio.run(run())


def test_a_secure_batch_read_never_sees_half_of_two_rows(served):
    url, folder = served
    trust(folder, simulator_identity(folder).certificate)

    async def read():
        async with connect(OpcUaSettings(url=url, timeout=30), folder) as connection:
            reader = BatchReader(connection, [connection.resolve(node_of(name)) for name in NAMES])
            return np.array([(await reader.read()).values for _ in range(60)])

    rows = asyncio.run(read())
    assert (rows == rows[:, :1]).all()
    assert len(set(rows[:, 0])) > 10


def test_it_is_read_only_and_on_loopback(served):
    async def write(client, node):
        with pytest.raises(ua.uaerrors.BadUserAccessDenied):
            await node.write_value(-1.0)
        return await node.read_value()

    assert served[0].startswith("opc.tcp://127.0.0.1:")
    assert with_client(served[0], write) > 0


def test_subscribers_hear_of_new_rows(served):
    async def listen(client, node):
        heard = asyncio.Queue()

        class Handler:
            def datachange_notification(self, node, value, data):
                heard.put_nowait(value)

        await (await client.create_subscription(20, Handler())).subscribe_data_change(node)
        return [await heard.get() for _ in range(3)]

    first, second, third = with_client(served[0], listen)
    assert first <= second < third


def test_history_can_be_read_newest_first(served):
    async def newest(client, node):
        return await node.read_raw_history(endtime=datetime.now(UTC), numvalues=3)

    values = [value.Value.Value for value in with_client(served[0], newest)][:3]
    assert np.diff(values).tolist() == [-1, -1]
    assert values[0] >= 5000


@pytest.mark.parametrize(("loop", "fourth"), [(False, np.nan), (True, 0.0)])
def test_a_file_ends_in_bad_quality_unless_it_loops(loop, fourth):
    rows = file_feed(History(("A",), ("",), np.arange(3.0)[:, None]), 1.0, loop).rows
    np.testing.assert_array_equal([next(rows)[0] for _ in range(4)], [0, 1, 2, fourth])


def test_a_fault_comes_on_time_and_not_in_the_history():
    rows = plant_feed(Plant(), speed=2, past=10, fault="dead", after=3).rows
    dead = [np.isnan(next(rows)[TAGS.index("PI201")]) for _ in range(100)]
    assert dead.index(True) == 10 * 5 + 3 * 2 * 5


def test_playback_keeps_to_the_clock_however_seldom_it_is_asked(monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 100.0)
    playback = Playback(counting_feed(interval=0.5))
    playback.start()
    monkeypatch.setattr(time, "monotonic", lambda: 110.2)
    playback.catch_up()
    assert playback.row[0] == 20
    assert len(playback.archive) == 21


def test_the_command_serves_a_file_and_stops_cleanly(tmp_path, lagwatch):
    (tmp_path / "data.csv").write_text(
        "time,Flow,Level\n,t/h,%\n"
        "2025-01-01T00:00,1.5,Bad Input\n2025-01-01T01:00,2.5,7\n2025-01-01T02:00,3.5,8\n"
    )
    with simulate_command(tmp_path, "data.csv") as url:
        flow, level = json.loads(lagwatch("browse", url, *PLAIN, "--json").out)
    assert (flow["name"], flow["value"], flow["unit"]) == ("Flow", 1.5, "t/h")
    assert (level["value"], level["quality"]) == (None, "BadSensorFailure")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--speed", "0"], "--speed"),
        (["--speed", "nan"], "--speed"),
        (["--speed", "1e6"], "--speed"),
        (["--port", "70000"], "--port"),
        (["--fault", "fire"], "fouling"),
        (["absent.csv"], "absent.csv"),
    ],
)
def test_mistakes_are_named(lagwatch, words, cause):
    outcome = lagwatch("simulate", "--port", 0, *words)
    assert outcome.code == 2
    assert cause in outcome.err


def test_a_taken_port_is_explained(lagwatch, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = lagwatch("simulate", "--port", taken.getsockname()[1], "--state-dir", tmp_path)
    assert outcome.code == 1
    assert "another program has that port" in outcome.err
