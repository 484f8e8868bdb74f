import asyncio
import json
import socket
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from asyncua import Client, ua
from asyncua.crypto.security_policies import SecurityPolicyBasic256Sha256
from asyncua.server.internal_server import InternalServer
from asyncua.server.standard_address_space import fill_address_space

from lagwatch.runtime.certificates import fingerprint, load_certificate, own_identity
from lagwatch.runtime.outputs import latest
from lagwatch.runtime.outputs.server.output import NAMESPACE
from lagwatch.runtime.outputs.server.standard_nodes import add_standard_nodes
from lagwatch.runtime.outputs.settings import ServerSettings
from lagwatch.shared_format import JobError
from tests.outputs.rig import ALARM, Rig, result
from tests.support.mosquitto import pem_identity
from tests.support.plc import free_port, skip_without_node_opcua

NAMES = ("reactor", "reactor.T2", "反应器;s=1", "idle")


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    settings = ServerSettings(port=free_port(), security="none")
    with Rig(tmp_path_factory.mktemp("open"), NAMES, server=settings).running() as running:
        yield running


@pytest.fixture(scope="module")
def secure_rig(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secure")
    trusted = (own_identity(folder, "scada").certificate_path,)
    rig = Rig(folder, server=ServerSettings(port=free_port(), trusted_clients=trusted))
    rig.publish(result(**ALARM))  # before a restart
    with rig.running():
        yield rig


def client_of(rig):
    return Client(f"opc.tcp://127.0.0.1:{rig.context.config.outputs.server.port}", 60, watchdog_intervall=60)


async def secure_client(rig, role):
    identity, client = own_identity(rig.context.config.state_dir, role), client_of(rig)
    client.application_uri = identity.application_uri
    await client.set_security(SecurityPolicyBasic256Sha256, identity.certificate_path, identity.key_path)
    return client


async def variable(client, name):
    return client.get_node(ua.NodeId(name, await client.get_namespace_index(NAMESPACE)))


async def eventually(condition):
    async with asyncio.timeout(60):
        while not (value := condition()):
            await asyncio.sleep(0.02)
    return value


def read_all(rig, monitor):
    """Each variable's value and quality, found by browsing."""

    async def browse():
        async with client_of(rig) as client:
            path = [ua.QualifiedName(name, 2) for name in ("Monitors", monitor)]
            unit = await client.nodes.objects.get_child(ua.RelativePath.from_browse_names(path))
            return {
                (await node.read_browse_name()).Name: await node.read_data_value(raise_on_bad_status=False)
                for node in await unit.get_variables()
            }

    return {name: (read.Value.Value, read.StatusCode.name) for name, read in asyncio.run(browse()).items()}


def served(rig, published):
    rig.publish(published)
    return read_all(rig, published.monitor)


class Collector:
    def __init__(self):
        self.values, self.events = [], []

    def datachange_notification(self, _node, value, data):
        self.values.append((value, data.monitored_item.Value.StatusCode.name))

    def event_notification(self, event):
        self.events.append(event)


@pytest.mark.parametrize("name", NAMES[:3])
def test_a_monitor_is_an_object_with_its_result(rig, name):
    found = served(rig, result(name, **ALARM))
    assert {quality for _, quality in found.values()} == {"Good"}
    assert {key: value for key, (value, _) in found.items()} == {
        "Status": "ok",
        "StatusCode": 0,
        "Reason": "",
        "Alarm": True,
        "Exceeds": True,
        "T2": 2.0,
        "SPE": 50.0,
        "T2Limit": 10.0,
        "SPELimit": 20.0,
        "TopTag": "TI202",
        "TopTags": ["TI202", "FI201"],
        "TopShares": [0.75, 0.1],
        "MissingTags": [],
    }


@pytest.mark.parametrize(
    ("status", "alarm", "t2", "alarm_read"),
    [
        ("invalid", False, (None, "BadNoData"), (None, "BadNoData")),
        ("invalid", True, (None, "BadNoData"), (True, "UncertainLastUsableValue")),
        ("warming", False, (None, "BadWaitingForInitialData"), (None, "BadWaitingForInitialData")),
        ("suppressed", False, (None, "BadOutOfService"), (False, "Good")),
        ("degraded", False, (2.0, "UncertainSubNormal"), (False, "Good")),
    ],
)
def test_quality_follows_the_status(rig, status, alarm, t2, alarm_read):
    found = served(rig, result(status=status, alarm=alarm))
    assert (found["Status"], found["T2"], found["Alarm"]) == ((status, "Good"), t2, alarm_read)


def test_nothing_is_good_before_the_first_result(rig):
    assert set(read_all(rig, "idle").values()) == {(None, "BadWaitingForInitialData")}


def test_subscribers_hear_of_changes_and_of_silence(rig, monkeypatch):
    async def listen():
        async with client_of(rig) as client:
            heard = Collector()
            subscription = await client.create_subscription(20, heard)
            await subscription.subscribe_data_change(await variable(client, "reactor.T2"))
            for t2 in (4.0, 5.0):
                rig.publish(result(t2=t2))
                await eventually(lambda t2=t2: heard.values[-1:] == [(t2, "Good")])
            monkeypatch.setattr(latest, "shelf_life", lambda _: 0)
            await eventually(lambda: heard.values[-1] == (None, "BadNoData"))

    asyncio.run(listen())


@pytest.mark.parametrize("on_monitor", [False, True], ids=["server object", "monitor object"])
def test_even_the_briefest_alarm_is_an_event(rig, on_monitor):
    async def listen():
        async with client_of(rig) as client:
            heard = Collector()
            source = await variable(client, "reactor.") if on_monitor else client.nodes.server
            subscription = await client.create_subscription(20, heard)
            await subscription.subscribe_events(source.nodeid, [ua.NodeIds.AlarmConditionType])
            rig.publish(result())
            wanted = [str(event.id).encode() for event in rig.publish(result(**ALARM), result())]
            await eventually(lambda: [event.EventId for event in heard.events[-2:]] == wanted)
            return heard.events[-2:]

    raised, cleared = asyncio.run(listen())
    assert raised.Message.Text == "reactor: alarm; TI202 high (75%), FI201 low (10%)"
    assert (raised.SourceName, getattr(raised, "ActiveState/Id"), raised.Retain) == ("reactor", True, True)
    assert (cleared.Message.Text, getattr(cleared, "ActiveState/Id")) == ("reactor: alarm cleared", False)


def test_nobody_can_change_anything(rig):
    async def attempt():
        async with client_of(rig) as client:
            limit = await variable(client, "reactor.T2Limit")
            for change in (limit.write_value(1e9), limit.delete(), client.nodes.objects.add_folder(2, "x")):
                with pytest.raises(ua.uaerrors.BadUserAccessDenied):
                    await change
            with pytest.raises(ua.uaerrors.BadServiceUnsupported):
                await client.uaclient.register_server(
                    ua.RegisteredServer(ServerNames=[ua.LocalizedText("x")])
                )
        admin = client_of(rig)
        admin.set_user("admin")
        admin.set_password("anything")
        with pytest.raises(ua.uaerrors.BadIdentityTokenRejected):
            await admin.connect()

    asyncio.run(attempt())


def test_by_default_every_endpoint_encrypts_and_no_plain_session_opens(secure_rig):
    async def attempt():
        endpoints = await client_of(secure_rig).connect_and_get_server_endpoints()
        assert {each.SecurityMode for each in endpoints} == {ua.MessageSecurityMode.SignAndEncrypt}
        # A client may open a plain channel to ask for endpoints, and then go on regardless.
        async with channel_without_session(client_of(secure_rig)) as client:
            with pytest.raises(ua.uaerrors.BadSecurityPolicyRejected):
                await client.uaclient.create_session(ua.CreateSessionParameters())
            with pytest.raises(ua.UaStatusCodeError):
                await client.nodes.server.read_browse_name()

    asyncio.run(attempt())


def test_our_own_client_is_told_to_encrypt(secure_rig, lagwatch):
    outcome = lagwatch("browse", client_of(secure_rig).server_url.geturl(), "--security", "none")
    assert outcome.code == 1 and 'remove security = "none"' in outcome.err


@asynccontextmanager
async def channel_without_session(client):
    await client.connect_sessionless()
    try:
        yield client
    finally:
        client.disconnect_socket()


@pytest.mark.parametrize(
    ("role", "refusal"), [(None, "BadSecurityPolicyRejected"), ("stranger", "BadSecurityChecksFailed")]
)
def test_a_trusted_session_cannot_be_used_from_another_channel(secure_rig, role, refusal):
    async def attempt():
        other = await secure_client(secure_rig, role) if role else client_of(secure_rig)
        async with await secure_client(secure_rig, "scada") as scada, channel_without_session(other):
            other.uaclient.protocol.authentication_token = scada.uaclient.protocol.authentication_token
            with pytest.raises(ua.UaStatusCodeError, match=refusal):
                await other.uaclient.activate_session(ua.ActivateSessionParameters())
            with pytest.raises(ua.UaStatusCodeError):
                await other.nodes.server.read_browse_name()
            assert (await scada.nodes.server.read_browse_name()).Name == "Server"

    asyncio.run(attempt())


def test_session_tokens_cannot_be_guessed_by_counting(rig):
    async def token():
        async with client_of(rig) as client:
            return client.uaclient.protocol.authentication_token.Identifier

    first, second = asyncio.run(token()), asyncio.run(token())
    assert sum(ours != theirs for ours, theirs in zip(first, second, strict=True)) >= 16


def test_an_unknown_client_is_refused_and_its_certificate_kept_for_review(secure_rig, caplog):
    async def attempt():
        async with await secure_client(secure_rig, "stranger"):
            pass

    with pytest.raises(ua.uaerrors.BadSecurityChecksFailed):
        asyncio.run(attempt())
    folder = secure_rig.context.config.state_dir
    (kept,) = (folder / "pki" / "rejected-clients").iterdir()
    assert fingerprint(load_certificate(kept)) == fingerprint(own_identity(folder, "stranger").certificate)
    assert f"`trusted_clients`: {kept}" in caplog.text


def test_another_vendors_trusted_client_reads_and_finds_the_alarm_from_before_a_restart(secure_rig, tmp_path):
    skip_without_node_opcua()
    config = secure_rig.context.config
    secure_rig.publish(result(**ALARM))
    scada = *pem_identity(config.state_dir, "scada"), own_identity(config.state_dir, "scada").application_uri
    url = f"opc.tcp://127.0.0.1:{config.outputs.server.port}"
    command = ["node", Path(__file__).with_name("scada.js"), url, tmp_path, *scada]
    run = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert run.returncode == 0, run.stdout + run.stderr
    tags, message, active, condition = json.loads(run.stdout.rpartition("@")[2])
    assert (tags, active, condition) == (["TI202", "FI201"], True, "ns=2;s=reactor.")
    assert "TI202 high" in message


def test_the_standard_nodes_equal_asyncuas_own():
    def content(core):
        nodes = {node: core.aspace[node] for node in core.aspace.keys()}  # noqa: SIM118
        return {
            node: ({name: each.value.Value for name, each in data.attributes.items()}, data.references)
            for node, data in nodes.items()
        }

    ours, theirs = InternalServer(), InternalServer()
    add_standard_nodes(ours)
    fill_address_space(theirs.node_mgt_service)
    assert len(content(ours)) > 6000
    assert content(ours) == content(theirs)


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        rig = Rig(tmp_path, server=ServerSettings(port=other.getsockname()[1]))
        with pytest.raises(JobError, match="another program has that port"), rig.running():
            pass
