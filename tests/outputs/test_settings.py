import pytest

from lagwatch.runtime.config_file import load_config
from lagwatch.shared_format import InputError
from tests.support.gateway import write_config

MONITOR = '[[monitor]]\nname = "reactor"\nmodel = "m.lwm"\n[monitor.tags]\nA = "ns=2;s=A"'
MQTT = '[outputs.mqtt]\nhost = "127.0.0.1"\n'
WRITEBACK = '[outputs.writeback]\nheartbeat = "ns=2;s=Beat"\n[outputs.writeback.monitors.reactor]\n'


def outputs(folder, text):
    return load_config(write_config(folder, "opc.tcp://127.0.0.1:4840", MONITOR, text)).outputs


def test_the_defaults_are_loopback_and_encrypted(tmp_path):
    found = outputs(tmp_path, f"[outputs.page]\n[outputs.metrics]\n[outputs.server]\n{MQTT}")
    assert {found.page.host, found.metrics.host, found.server.host} == {"127.0.0.1"}
    assert (found.server.security, found.mqtt.security, found.writeback) == ("sign-and-encrypt", "tls", None)


@pytest.mark.parametrize("host", ["::1", "::", "0.0.0.0", "gateway-1.plant.example", "网关"])
def test_names_and_addresses_are_hosts(tmp_path, host):
    assert outputs(tmp_path, f'[outputs.page]\nhost = "{host}"').page.host == host


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[outputs.page]\nprot = 80", "did you mean port"),
        ("[outputs.page]\n[outputs.metrics]\nport = 8080", "`page` and `metrics` both listen on port 8080"),
        ('[outputs.page]\nport = 4841\n[outputs.server]\nhost = "0.0.0.0"', "both listen on port 4841"),
        ('[outputs.page]\nhost = "localhost:8080"', "without a scheme or a port"),
        ('[outputs.page]\nallowed_hosts = ["http://gateway"]', "without a scheme or a port"),
        ('[outputs.server]\nsecurity = "none"\ntrusted_clients = ["a.der"]', "keeps nobody out"),
        ('[outputs.mqtt]\nhost = "mqtts://me:hunter2@broker"', "without a scheme or a port"),
        (MQTT + 'username = "me"\npassword = "hunter2"', "password_env"),
        (MQTT + 'security = "none"\nusername = "me"\npassword_env = "P"', "in clear"),
        (MQTT + 'security = "none"\nca_file = "ca.pem"', "need TLS"),
        (MQTT + 'password_env = "P"', "needs a `username`"),
        (MQTT + 'username = "me"\npassword_env = "P"\npassword_file = "p"', "not both"),
        (MQTT + 'private_key = "key.pem"', "needs its `certificate`"),
        (MQTT + 'topic = "plant/#"', "cannot hold"),
        ('[outputs.writeback.monitors.reactor]\nhealthy = "ns=2;s=H"', "heartbeat"),
        (WRITEBACK + 'alarm = "ns=2;s=Alarm"', "add `valid`, `healthy` or `status`"),
    ],
)
def test_an_unsafe_or_mistyped_section_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        outputs(tmp_path, text)
    assert "hunter2" not in str(refusal.value)
