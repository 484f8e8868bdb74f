import csv
import json
import resource
import signal
import subprocess
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from asyncua import ua
from asyncua.common.utils import ServiceError
from asyncua.server.history import HistoryDict
from asyncua.server.internal_session import InternalSession

from lagwatch.shared_format import load
from lagwatch.tools.simulator.plant import TAGS, UNITS
from lagwatch.trainer.history import read_history
from tests.support.plc import free_port, wait_until
from tests.support.simulator import PLAIN, command_process, counting_feed, custom_server, simulator

OUT = Path("history.csv")
START = datetime(2025, 3, 1, tzinfo=UTC)


@pytest.fixture
def record(lagwatch):
    return lambda url, *words: lagwatch("record", url, *words, "-o", OUT, *PLAIN, "--timeout", 30)


def rows_written():
    return (
        [row for row in csv.reader(OUT.read_text().splitlines()) if row[0].endswith("Z")]
        if OUT.exists()
        else []
    )


def test_history_trains_as_it_is(record, lagwatch, plant_url):
    assert record(plant_url, "--history", "200s").code == 0
    assert lagwatch("train", OUT, "-o", "model.lwm").code == 0
    model = load("model.lwm")
    assert dict(zip(model.columns, model.units, strict=True)) == dict(zip(TAGS, UNITS, strict=True))
    assert model.period == 0.1
    assert len(rows_written()) == pytest.approx(2000, abs=1)


def test_history_of_another_vendor_comes_whole(record, site):
    outcome = record(
        site.url, "--under", "Site.Logged", "--from", "2025-03-01T00:00:10", "--to", "2025-03-02"
    )
    assert outcome.code == 0, outcome.err
    history, seconds = read_history([OUT]), np.arange(10.0, 4500)
    np.testing.assert_array_equal(history.values[:][:, 0], np.where(seconds == 70, np.nan, seconds))
    np.testing.assert_array_equal(history.values[:][:, 1], seconds // 1000 * 1000)
    assert history.units == ("°C", "°C")
    assert "Fast 1" in outcome.out


def test_a_date_as_the_end_takes_in_that_day_as_it_does_for_train(record, site):
    assert record(site.url, "--under", "Site.Logged", "--from", "2025-03-01", "--to", "2025-03-01").code == 0
    assert len(rows_written()) == 4500


def test_append_goes_on_where_the_file_ends(record, site):
    span = ("Fast", "--under", "Site.Logged", "--from", "2025-03-01T00:02", "--to")
    assert record(site.url, *span, "2025-03-01T00:03", "--period", 2).code == 0
    with OUT.open("a") as file:
        file.write("2025-03-01T00:03:02Z,1")  # torn by a power cut
    assert record(site.url, *span, "2025-03-01T00:04", "--append", "--period", 5).code == 2
    assert record(site.url, *span, "2025-03-01T00:04", "--append").code == 0
    assert [float(row[1]) for row in rows_written()] == list(range(120, 241, 2))


class Historian(HistoryDict):
    """Stores 3000 values, and has one of the faults that servers have."""

    def __init__(self, fault):
        super().__init__()
        self.fault = fault

    async def read_node_history(self, node, start, end, count):
        times = (START + timedelta(seconds=second) for second in range(3000))
        page = [
            ua.DataValue.from_python((time - START).total_seconds(), source_timestamp=time)
            for time in times
            if start <= time
        ][:700]
        if self.fault == "breaks" and start > START + timedelta(seconds=1000):
            raise ua.uaerrors.BadInternalError()
        return page, START if self.fault == "repeats its continuation point" and page else None


def historian(fault, folder):
    async def build(server, namespace):
        node = await server.nodes.objects.add_variable(namespace, "=Flow, total", 1.0)
        await node.write_attribute(ua.AttributeIds.Historizing, ua.DataValue.from_python(True))
        server.iserver.history_manager.set_storage(Historian(fault))

    return custom_server(build, folder)


@pytest.mark.parametrize("fault", ["repeats its continuation point", "cuts its reply silently"])
def test_every_value_comes_from_a_server_that_pages_badly(record, tmp_path, fault):
    with historian(fault, tmp_path) as url:
        assert record(url, "--from", "1970-01-02").code == 0
    history = read_history([OUT])
    assert history.values[:][:, 0].tolist() == list(range(3000))
    assert history.tags == ("=Flow, total",)
    assert OUT.read_text().startswith("time,\"'=Flow")


@pytest.mark.parametrize("limit", ["none", "nodes", "continuation points"])
def test_tags_share_requests_as_far_as_the_server_allows(record, tmp_path, monkeypatch, limit):
    sizes, refusal = [], ua.HistoryReadResult(ua.StatusCode(ua.StatusCodes.BadNoContinuationPoints))

    async def limited_read(session, request, read=InternalSession.history_read):
        sizes.append(len(request.NodesToRead))
        if limit == "nodes" and sizes[-1] > 5:
            raise ServiceError(ua.StatusCodes.BadTooManyOperations)
        results = await read(session, request)
        return results if limit == "none" else results[:5] + [refusal] * len(results[5:])

    monkeypatch.setattr(InternalSession, "history_read", limited_read)
    tags = [f"T{number}" for number in range(60)]
    with simulator(counting_feed(tags, interval=600, past=99), tmp_path) as url:
        assert record(url, "--history", f"{49.5 * 600}s").code == 0
    values = np.array([row[1:] for row in rows_written()], float)
    np.testing.assert_array_equal(values.T, [np.arange(50, 100)] * len(tags))
    assert limit != "none" or len(sizes) <= len(tags) + 10


def test_a_history_read_that_breaks_keeps_its_rows(record, tmp_path):
    with historian("breaks", tmp_path) as url:
        outcome = record(url, "--from", "2025-03-01")
    assert outcome.code == 1
    assert "1,400 rows are in history.csv; go on with --append" in outcome.err
    assert len(rows_written()) == 1400


def test_no_history_is_said_and_leaves_no_file(record, site):
    outcome = record(site.url, "--under", "Site.Loops", "--history", "1h")
    assert outcome.code == 1
    assert "record live" in outcome.err
    assert not OUT.exists()


def test_live_values_of_bad_quality_are_missing(record, site):
    outcome = record(site.url, "Running", "Count", "Broken", "--period", "200ms", "--samples", 5, "--json")
    rows = rows_written()
    assert len(rows) == json.loads(outcome.out)["rows"] == 5
    assert ("1.0", "7.0", "") in {tuple(row[1:]) for row in rows}
    assert {row[3] for row in rows} == {""}


def test_a_lost_server_and_ctrl_c_lose_nothing(tmp_path):
    port, feed = free_port(), counting_feed()
    words = ("record", f"opc.tcp://127.0.0.1:{port}", "-o", OUT, "--period", 0.1, *PLAIN)

    def shape():
        return "".join("v" if row[1] else "-" for row in rows_written())

    with ExitStack() as stack:
        with simulator(feed, tmp_path, port):
            process = stack.enter_context(command_process(tmp_path, *words))
            wait_until(lambda: "vvv" in shape())
        wait_until(lambda: shape().endswith("-----"))
        with simulator(feed, tmp_path, port):
            wait_until(lambda: shape().endswith("vvv"))
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        assert f"Wrote {len(rows_written())} rows" in process.stdout.read()
    history = read_history([OUT])
    assert history.period == 0.1
    assert np.isfinite(history.values[:][:, 0]).sum() == shape().count("v")


def test_a_full_disk_leaves_whole_rows(plant_url, tmp_path):
    words = ("record", plant_url, "-o", OUT, "--period", 0.05, *PLAIN, "--timeout", 30)
    with command_process(tmp_path, *words, stderr=subprocess.STDOUT) as process:
        wait_until(rows_written)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (OUT.stat().st_size + 1000,) * 2)
        output, _ = process.communicate()
    assert process.returncode == 1
    assert f"{len(rows_written())} rows are in history.csv" in output
    assert OUT.read_text().endswith("\n")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["TI2O1"], "did you mean"),
        (["--period", 0], "--period"),
        (["--to", "2025-01-01"], "--to needs"),
        (["--from", "2999-01-01"], "in the past"),
        (["--from", "yesterday"], "not a time"),
    ],
)
def test_mistakes_are_named(record, plant_url, words, cause):
    outcome = record(plant_url, *words)
    assert outcome.code == 2
    assert cause in outcome.err
    assert not OUT.exists()


def test_a_workbooks_name_is_refused(lagwatch, plant_url):
    outcome = lagwatch("record", plant_url, "-o", "history.xlsx", "--samples", 1, *PLAIN)
    assert (outcome.code, "name it history.csv" in outcome.err) == (2, True)


@pytest.mark.parametrize("words", [[], ["--append"]])
def test_someone_elses_file_is_left_alone(record, plant_url, words):
    OUT.write_text("precious")
    assert record(plant_url, "--samples", 1, *words).code == 2
    assert OUT.read_text() == "precious"
