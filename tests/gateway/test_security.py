import asyncio
import logging
import stat
import time

import pytest
from asyncua import Client, Server, ua

from lagwatch.runtime.certificates import fingerprint, own_identity, trust
from lagwatch.runtime.config import OpcUaSettings
from lagwatch.runtime.opcua.connection import connect
from lagwatch.runtime.opcua.security import server_certificate
from lagwatch.shared_format import JobError
from tests.support.gateway import Gateway
from tests.support.plc import Plc, free_port, wait_until
from tests.support.relay import Relay

PASSWORD = "correct-horse-9"
LOGIN = 'username = "anna"\npassword_env = "PLC_PASSWORD"\ntimeout = 30\n'


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, model, rows):
    """Wants a login, and a client certificate that it has been told to trust."""
    with Plc(tmp_path_factory.mktemp("guarded"), model.columns, users={"anna": PASSWORD}, strict=True) as plc:
        plc.play(model.columns, rows)
        yield plc


@pytest.fixture
def introduce(lagwatch, guarded, tmp_path):
    def both_ways(config):
        assert lagwatch("trust", config, "--yes").code == 0
        guarded.ask("trust", str(own_identity(tmp_path / "state", "client").certificate_path))
        guarded.ask("reset_counts")
        return config

    return both_ways


def test_nothing_is_read_until_the_user_trusts_the_server(plc, configure, lagwatch, tmp_path):
    with Relay(plc.port, capture=True) as line:
        config = configure(line.url, opcua="timeout = 30")
        with Gateway(config) as gateway:
            assert "lagwatch trust" in gateway.next(status="invalid").reason
            unconfirmed = lagwatch("trust", config)
            assert unconfirmed.code == 2
            assert lagwatch("trust", config, "--fingerprint", "ab" * 32).code == 1
            assert not (tmp_path / "state/pki/trusted").exists()
            assert plc.stats["sessions"] == 0
            shown = unconfirmed.out.split("SHA-256")[1].split()[0]
            assert lagwatch("trust", config, "--fingerprint", bytes.fromhex(shown).hex(":").upper()).code == 0
            gateway.next(status="ok")
    assert b"urn:plc" not in line.traffic
    assert stat.S_IMODE((tmp_path / "state/pki/client-key.pem").stat().st_mode) == 0o600


@pytest.mark.parametrize("option", [("--state-dir", "elsewhere"), ("--timeout", 30)])
def test_options_that_a_config_would_override_are_refused(plc, configure, lagwatch, option):
    outcome = lagwatch("trust", configure(plc.url), "--yes", *option)
    assert outcome.code == 2
    assert "leave out those options" in outcome.err


def test_trust_in_one_server_does_not_extend_to_another(plc, guarded, configure, lagwatch, tmp_path):
    assert (
        lagwatch("trust", guarded.url, "--yes", "--state-dir", tmp_path / "state", "--timeout", 30).code == 0
    )
    with Gateway(configure(plc.url, opcua="timeout = 30")) as gateway:
        assert "not trusted" in gateway.next(status="invalid").reason


@pytest.mark.parametrize("security", ["", 'security = "none"'])
def test_password_is_on_neither_the_wire_nor_the_log(
    guarded, configure, introduce, security, monkeypatch, caplog
):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("PLC_PASSWORD", PASSWORD)
    with (
        Relay(guarded.port, capture=True) as line,
        Gateway(introduce(configure(line.url, opcua=LOGIN + security))) as gateway,
    ):
        gateway.next(status="ok")
    assert PASSWORD.encode() not in line.traffic
    assert PASSWORD not in caplog.text


def test_no_login_goes_to_an_untrusted_server_without_security(guarded, configure, monkeypatch):
    monkeypatch.setenv("PLC_PASSWORD", PASSWORD)
    guarded.ask("reset_counts")
    with Gateway(configure(guarded.url, opcua=LOGIN + 'security = "none"')) as gateway:
        assert "not trusted" in gateway.next(status="invalid").reason
    assert guarded.stats["logins"] == []


def test_a_server_that_wants_the_password_in_clear_does_not_get_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PLC_PASSWORD", PASSWORD)
    port = free_port()

    async def attempt(url):
        server = Server()
        await server.init()
        server.set_endpoint(f"opc.tcp://127.0.0.1:{port}")
        server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
        login = {"username": "anna", "password_env": "PLC_PASSWORD", "timeout": 30}
        async with server:
            with pytest.raises(JobError, match="would travel in clear"):
                async with connect(OpcUaSettings(url=url, security="none", **login), tmp_path):
                    pass
            with pytest.raises(JobError, match="no signed and encrypted endpoint"):
                async with connect(OpcUaSettings(url=url, **login), tmp_path):
                    pass

    with Relay(port, capture=True) as line:
        asyncio.run(attempt(line.url))
    assert line.traffic
    assert PASSWORD.encode() not in line.traffic


def test_wrong_password_is_explained_and_not_hammered(guarded, configure, introduce, tmp_path, caplog):
    (tmp_path / "secret").write_bytes(b"\xef\xbb\xbfwrong-horse\r\n")
    config = introduce(
        configure(guarded.url, opcua='username = "anna"\npassword_file = "secret"\ntimeout = 30')
    )
    with Gateway(config) as gateway:
        assert all("refused the login" in result.reason for result in gateway.more(30))
    assert guarded.stats["logins"] == ["anna"]
    assert "wrong-horse" not in caplog.text
    (tmp_path / "secret").write_bytes(b"\xef\xbb\xbf" + PASSWORD.encode() + b"\r\n")
    with Gateway(config) as gateway:
        gateway.next(status="ok")


def test_certificate_login_once_the_server_trusts_the_gateway(guarded, configure, tmp_path):
    user = own_identity(tmp_path / "anna", "client")
    login = (
        f'user_certificate = "{user.certificate_path}"\nuser_private_key = "{user.key_path}"\ntimeout = 30'
    )
    guarded.ask("trust", str(user.certificate_path))
    trust(tmp_path / "state", asyncio.run(server_certificate(OpcUaSettings(url=guarded.url, timeout=30))))
    with Gateway(configure(guarded.url, opcua=login)) as gateway:
        assert "pki/client.der" in gateway.next(status="invalid").reason
        guarded.ask("trust", str(tmp_path / "state/pki/client.der"))
        gateway.next(status="ok")


def test_encrypted_channel_is_renewed_in_time_whatever_the_plc_clock(own_plc, configure, lagwatch):
    with own_plc(channelLifetime=2500, clockOffset=-3 * 365 * 86_400) as plc:
        config = configure(plc.url, opcua="timeout = 30")
        assert lagwatch("trust", config, "--yes").code == 0
        with Gateway(config) as gateway:
            gateway.next(status="ok")
            gateway.more(80)
            gateway.next(status="ok")
            assert gateway.health.connections == 1


def test_own_certificate_is_made_once(tmp_path):
    first, second = own_identity(tmp_path, "client"), own_identity(tmp_path, "client")
    assert fingerprint(first.certificate) == fingerprint(second.certificate)
    assert first.application_uri.endswith(":lagwatch:client")


def test_a_slow_login_counts_against_the_channels_lifetime(plc, tmp_path, monkeypatch):
    opened = []
    open_channel, activate = Client.open_secure_channel, Client.activate_session

    async def note_opening(client, renew):
        await open_channel(client, renew)
        opened.append(renew)

    async def log_in_late(client, *login):
        await activate(client, *login)
        # The loop's clock leaps past half the lifetime, as if the login had taken so long.
        loop = asyncio.get_running_loop()
        monkeypatch.setattr(loop, "time", lambda: time.monotonic() + client.secure_channel_timeout / 1900)

    async def renewed():
        async with connect(OpcUaSettings(url=plc.url, security="none", timeout=30), tmp_path):
            await asyncio.to_thread(wait_until, lambda: opened == [False, True])

    monkeypatch.setattr(Client, "open_secure_channel", note_opening)
    monkeypatch.setattr(Client, "activate_session", log_in_late)
    asyncio.run(renewed())
