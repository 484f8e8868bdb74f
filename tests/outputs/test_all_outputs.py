"""Real `lagwatch run` processes with every output on."""

import asyncio
import json
from contextlib import suppress

from asyncua import Client, ua

from lagwatch.runtime.journal.reader import Journal
from tests.outputs.rig import fetch
from tests.support.gateway import GatewayProcess, monitor_section, write_config
from tests.support.models import make_model, process_rows
from tests.support.mosquitto import Mosquitto, Subscriber
from tests.support.plc import Plc, free_port, node, wait_until

MODEL = make_model(period=0.1)
FLAG = {"type": "Boolean", "value": False}


def all_outputs(broker, page, metrics, server):
    return f"""
        [outputs.page]
        port = {page}
        [outputs.metrics]
        port = {metrics}
        [outputs.server]
        port = {server}
        security = "none"
        [outputs.mqtt]
        host = "127.0.0.1"
        port = {broker.port}
        ca_file = "broker/pki/broker.pem"
        username = "gateway"
        password_file = "password.txt"
        topic = "site"
        [outputs.writeback]
        heartbeat = "{node("Beat")}"
        [outputs.writeback.monitors.reactor]
        alarm = "{node("Alarm")}"
        valid = "{node("Valid")}"
    """


async def served_top_tag(port):
    async with Client(f"opc.tcp://127.0.0.1:{port}", 60, watchdog_intervall=60) as client:
        with suppress(ua.uaerrors.BadNoData, ua.uaerrors.BadWaitingForInitialData):  # a missed tick
            return await client.get_node_from_string("ns=2;s=reactor.TopTag").read_value()


def test_an_alarm_reaches_every_output_through_a_broker_outage_and_a_crash(tmp_path):
    page, metrics, server = free_port(), free_port(), free_port()
    broker = Mosquitto(tmp_path / "broker", tls=True, login=("gateway", "correct horse"))
    plc = Plc(
        tmp_path / "plc", {tag: {} for tag in MODEL.tags} | dict.fromkeys(("Beat", "Alarm", "Valid"), FLAG)
    )
    plc.play(MODEL.tags, process_rows(200, len(MODEL.tags)))
    (tmp_path / "password.txt").write_bytes(b"correct horse\r\n")
    sections = monitor_section(tmp_path, "reactor", MODEL), all_outputs(broker, page, metrics, server)
    config = write_config(tmp_path, plc.url, *sections)

    def on_page():
        return json.loads(fetch(page, "/api/monitor?name=reactor&span=600").text)

    with plc, broker, Subscriber(broker) as subscriber:
        with GatewayProcess(config) as gateway:
            gateway.next(status="ok", alarm=False)
            wait_until(lambda: subscriber.texts("site/status") == ["online"])
            wait_until(lambda: fetch(metrics, "/health").status == 200)
            broker.stop()
            plc.set("T3", bias=30)
            gateway.next(status="ok", alarm=True)
            wait_until(lambda: "MQTT" in fetch(metrics, "/health").text)
            wait_until(lambda: 'lagwatch_alarm{monitor="reactor"} 1.0' in fetch(metrics, "/metrics").text)
            wait_until(lambda: ["Alarm", True] in plc.stats["writes"])
            wait_until(lambda: asyncio.run(served_top_tag(server)) == "T3")
            raised = on_page()["episodes"][0]["raised"]
            assert raised["top_tags"][0]["tag"] == "T3"
            wait_until(lambda: journal_has(tmp_path / "state", raised["id"]))
            first_point = on_page()["trend"]["time"][0]
        assert "horse" not in gateway.log
        assert "Traceback" not in gateway.log

        broker.start()
        with GatewayProcess(config) as gateway:
            wait_until(lambda: raised in subscriber.records("site/reactor/event"))
            gateway.next(alarm=True)
            assert on_page()["trend"]["time"][0] == first_point
            assert subscriber.texts("site/status")[-1] == "online"
        wait_until(lambda: subscriber.texts("site/status")[-1] == "offline")  # the last will


def journal_has(state_dir, event_id):
    with Journal(state_dir / "journal.sqlite") as journal:
        return journal.events_after(event_id - 1)
