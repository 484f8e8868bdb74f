import logging
import signal
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lagwatch.runtime.outputs.mqtt import link, output
from lagwatch.runtime.outputs.settings import MqttSettings
from lagwatch.shared_format import InputError
from tests.outputs.rig import ALARM, Rig, result
from tests.support.mosquitto import Mosquitto, Subscriber, pem_identity
from tests.support.plc import wait_until

STATUS, RESULTS, EVENTS = "site/status", "site/reactor/result", "site/reactor/event"
LOGIN = ("gateway", "correct horse")


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(output, "_RETRY_SECONDS", 0.1)


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path / "broker") as running:
        yield running


def mqtt_rig(folder, broker, names=("reactor",), **settings):
    settings = {"host": "127.0.0.1", "port": broker.port, "security": "none", "topic": "site"} | settings
    return Rig(folder, names, mqtt=MqttSettings(**settings))


def problem(rig):
    return wait_until(lambda: rig.outputs[0].trouble.problem)


def episodes(rig, count):
    return [event.id for _ in range(count) for event in rig.publish(result(**ALARM), result())]


def ids_received(subscriber, last):
    """Without repeats, which a connection that breaks before the receipt allows."""
    wait_until(lambda: last in [event["id"] for event in subscriber.records(EVENTS)])
    return list(dict.fromkeys(event["id"] for event in subscriber.records(EVENTS)))


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_results_events_and_status(tmp_path, broker, protocol):
    with Subscriber(broker) as subscriber:
        with mqtt_rig(tmp_path, broker, protocol=protocol).running() as rig:
            rig.publish(result(time=0))
            wait_until(lambda: subscriber.records(RESULTS))
            rig.publish(result(time=400_000), result(time=1_000_000), result(time=1_100_000, **ALARM))
            rig.publish(result(time=1_200_000, status="invalid", alarm=True, reason="why"))
        wait_until(lambda: subscriber.texts(STATUS) == ["online", "offline"])
        sent = {each["time"][17:]: each for each in subscriber.records(RESULTS)}
        assert list(sent) == ["00Z", "01Z", "01.100000Z", "01.200000Z"]
        assert sent["01.200000Z"].items() >= {"t2": None, "alarm": True, "status": "invalid"}.items()
        (event,) = subscriber.records(EVENTS)
        assert (event["kind"], event["spe"], event["time"]) == ("raised", 50, "1970-01-01T00:00:01.100000Z")
        assert event["top_tags"][0].items() >= {"tag": "TI202", "direction": "high", "unit": "°C"}.items()


def test_a_retained_result_expires(tmp_path, broker, monkeypatch):
    def retained():
        with Subscriber(broker) as subscriber:
            subscriber.sync()
            return subscriber.records(RESULTS)

    monkeypatch.setattr(output, "shelf_life", lambda _: 2)
    with mqtt_rig(tmp_path, broker).running() as rig:
        wait_until(lambda: rig.publish(result()) or retained())
    wait_until(lambda: not retained())


def test_no_event_is_lost_to_an_outage_with_a_restart_inside(tmp_path, broker):
    rig = mqtt_rig(tmp_path, broker)
    episodes(rig, 2)  # before MQTT was configured
    with Subscriber(broker) as subscriber:
        with rig.running():
            raised = episodes(rig, 1)
            ids_received(subscriber, raised[-1])
            broker.stop()
            raised += episodes(rig, 60)
            wait_until(lambda: "connection refused" in problem(rig))
        with rig.running():
            raised += episodes(rig, 3)
            broker.start()
            assert ids_received(subscriber, raised[-1]) == raised
            wait_until(lambda: not rig.outputs[0].trouble.problem)
        seen = len(subscriber.records(EVENTS))
        with rig.running():
            ids_received(subscriber, episodes(rig, 1)[-1])
        assert len(subscriber.records(EVENTS)) == seen + 2


def test_a_hung_broker_costs_results_but_no_event(tmp_path, broker, monkeypatch):
    monkeypatch.setattr(link, "KEEPALIVE_SECONDS", 2)
    with Subscriber(broker) as subscriber, mqtt_rig(tmp_path, broker, interval=0).running() as rig:
        wait_until(lambda: subscriber.texts(STATUS))
        broker.process.send_signal(signal.SIGSTOP)
        raised = episodes(rig, 2)
        rig.publish(*[result()] * 30_000)
        assert problem(rig)
        broker.process.send_signal(signal.SIGCONT)
        assert ids_received(subscriber, raised[-1]) == raised
        assert len(subscriber.texts(RESULTS)) < 10_000


@pytest.mark.parametrize("mark", [b"", b"9" * 18])
def test_a_damaged_mark_loses_no_new_event(tmp_path, broker, mark):
    (tmp_path / "mqtt-confirmed").write_bytes(mark)
    with Subscriber(broker) as subscriber, mqtt_rig(tmp_path, broker).running() as rig:
        raised = episodes(rig, 1)
        assert ids_received(subscriber, raised[-1]) == raised


def test_an_event_that_the_broker_refuses_is_kept(tmp_path):
    broker = Mosquitto(tmp_path / "broker", acl=f"topic write {STATUS}\n")
    with broker, Subscriber(broker) as subscriber, mqtt_rig(tmp_path, broker).running() as rig:
        raised = episodes(rig, 1)
        assert f"refused {EVENTS} (Not authorized)" in problem(rig)
        broker.stop()
        (broker.folder / "acl").write_text("topic write site/#\n")
        broker.start()
        assert ids_received(subscriber, raised[-1]) == raised


def test_gateways_that_differ_in_their_topic_alone_keep_their_connections(tmp_path, broker):
    with Subscriber(broker) as subscriber, mqtt_rig(tmp_path, broker).running() as first:
        wait_until(lambda: subscriber.texts(STATUS))
        with mqtt_rig(tmp_path, broker, topic="clone").running():
            wait_until(lambda: subscriber.texts("clone/status"))
            ids_received(subscriber, episodes(first, 1)[-1])
            assert subscriber.texts(STATUS) == subscriber.texts("clone/status") == ["online"]


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    """A broker that wants TLS, a client certificate and a password; and the settings that suit it."""
    folder = tmp_path_factory.mktemp("strict")
    certificate, key = pem_identity(folder, "client")
    with Mosquitto(folder, tls=True, login=LOGIN, client_certificate=certificate) as broker:
        files = {"ca_file": broker.ca_file, "certificate": certificate, "private_key": key}
        yield broker, files | {"security": "tls", "username": LOGIN[0], "password_env": "MQTT_PASSWORD"}


def test_tls_with_a_client_certificate_and_a_password(tmp_path, strict, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("MQTT_PASSWORD", LOGIN[1])
    broker, settings = strict
    with Subscriber(broker) as subscriber, mqtt_rig(tmp_path, broker, **settings).running() as rig:
        raised = episodes(rig, 1)
        assert ids_received(subscriber, raised[-1]) == raised
    assert LOGIN[1] not in caplog.text


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({}, "check `username` and the password"),
        ({"ca_file": None}, "certificate is not trusted"),
        ({"host": "localhost"}, "Hostname mismatch"),
        ({"certificate": None, "private_key": None}, "the client certificate"),
        (
            {"security": "none"} | dict.fromkeys(("ca_file", "certificate", "private_key", "password_env")),
            "`security`",
        ),
    ],
)
def test_a_failed_login_names_its_cause_and_not_the_password(
    tmp_path, strict, monkeypatch, caplog, change, cause
):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("MQTT_PASSWORD", "wrong horse")
    broker, settings = strict
    with mqtt_rig(tmp_path, broker, **settings | change).running() as rig:
        assert cause in problem(rig)
    assert cause in caplog.text
    assert "horse" not in caplog.text


@pytest.mark.parametrize("key", ["ca_file", "certificate"])
def test_a_bad_certificate_file_stops_the_start(tmp_path, broker, key):
    (tmp_path / "bad.pem").write_text("nonsense")
    rig = mqtt_rig(tmp_path, broker, security="tls", **{key: tmp_path / "bad.pem"})
    with pytest.raises(InputError, match=f"bad.pem: `{key}`"), rig.running():
        pass


def test_a_monitor_name_is_one_topic_level(tmp_path, broker):
    name = "A/B +#1 反应器"
    with Subscriber(broker) as subscriber, mqtt_rig(tmp_path, broker, [name]).running() as rig:
        rig.publish(result(name, **ALARM))
        assert wait_until(lambda: subscriber.records("site/A%2FB %2B%231 反应器/event"))[0]["monitor"] == name


@given(st.text("ab/+#%2F反 ", min_size=1))
def test_a_topic_level_gives_the_name_back(name):
    assert not set(output.topic_level(name)) & set("/+#")
    assert unquote(output.topic_level(name)) == name
