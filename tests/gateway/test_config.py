import pytest

from lagwatch.runtime.config_file import load_config
from lagwatch.shared_format import InputError, save
from tests.support.models import make_model

PLAIN = """\
state_dir = "state"

[opcua]
url = "opc.tcp://127.0.0.1:4840"
security = "none"

[[monitor]]
name = "reactor"
model = "reactor.lwm"

[monitor.tags]
FI101 = "nsu=urn:plc;s=FI101"
"""


def test_paths_count_from_the_file_and_security_is_the_default(tmp_path):
    path = tmp_path / "gateway.toml"
    path.write_bytes(b"\xef\xbb\xbf" + PLAIN.replace('security = "none"', "").replace("\n", "\r\n").encode())
    config = load_config(path)
    assert config.journal_path == tmp_path / "state" / "journal.sqlite"
    assert config.monitors[0].model == tmp_path / "reactor.lwm"
    assert config.opcua.security == "sign-and-encrypt"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("security", "securty", "in opcua: unknown key `securty` (did you mean security?)"),
        ("state_dir", "statedir", "unknown key `statedir` (did you mean state_dir?)"),
        ("model =", "modle =", "in monitor 1: unknown key `modle` (did you mean mode"),
        ("[monitor.tags]", "[monitor.run_when]\nnode='i=1'\nabov=1\n[monitor.tags]", "(did you mean above?)"),
        (
            "[opcua]",
            "[outputs.page]\nprot=1\n[opcua]",
            "in outputs.page: unknown key `prot` (did you mean port?)",
        ),
        ('"none"', '"off"', "opcua.security: Invalid enum value 'off'; use"),
        ("[[monitor]]", "[monitor]", "double brackets"),
        ("FI101 =", "FI101.PV =", "needs quotes"),
        ('"reactor.lwm"', '"C:\\Users\\m.lwm"', "single quotes"),
        ('"reactor.lwm"', '"models\\reactor.lwm"', "single quotes"),
        ("FI101 =", "温度 =", 'needs "quotes"'),
        ("FI101 =", "Feed flow =", 'needs "quotes"'),
        ("s=FI101", 's="DB1"."Flow"', "holds double quotes in 'single quotes'"),
        ('"reactor"', "“reactor”", "straight quotes"),
        ("[opcua]", "[opcua]\n  password = hunter2", 'text needs "quotes"'),
        ("[monitor.tags]", "[monitor.tags]\nperiod = 0.1", "above [monitor.tags]"),
        ('"reactor.lwm"', "3", "a path in quotes"),
        ('model = "reactor.lwm"', "", "either `model` or"),
        ("opc.tcp://", "http://", "opc.tcp://HOST:4840"),
        (":4840", "", "opc.tcp://HOST:4840"),
        ("opc.tcp://", "opc.tcp://anna:hunter2@", "keep the login out of the URL"),
        ("[opcua]", '[opcua]\npassword = "hunter2"', "password_env"),
        ("[opcua]", '[opcua]\nusername = "anna"', "password_env"),
        ("[opcua]", "[opcua]\ntimeout = nan", "opcua.timeout"),
        (
            "[[monitor]]",
            '[[monitor]]\nname="reactor"\nmodel="m"\ntags={}\n[[monitor]]',
            "two monitors are named",
        ),
        ("[monitor.tags]", "[monitor.run_when]\nnode='i=1'\n[monitor.tags]", "give `above`"),
        ("[monitor.tags]", "[monitor.mode]\nnode='i=1'\nmodels={A='m'}\n[monitor.tags]", "mode.models"),
    ],
)
def test_mistakes_are_named(tmp_path, old, new, message):
    path = tmp_path / "gateway.toml"
    path.write_text(PLAIN.replace(old, new), "utf-8")
    with pytest.raises(InputError) as refusal:
        load_config(path)
    assert message in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"nodes": {"T1": "T1"}}, "tag T1: 'T1' is not a node id"),
        ({"nodes": {"T1": "nsu=urn:plc;s=T0"}}, "T0 and T1 are both read from"),
        ({"more": "[monitor.run_when]\nnode = 'Pump'\nabove = 1"}, "run condition: 'Pump' is not a node id"),
        ({"more": 'state_dir = "hunter2"'}, "`state_dir` in [monitor.tags] has no node id"),
        ({"model": make_model(period=None)}, "train with --period"),
        ({"opcua": 'username = "anna"\npassword_env = "NOT_SET_ANYWHERE"'}, "is not set"),
    ],
)
def test_run_refuses_to_start(lagwatch, configure, plc, change, message):
    outcome = lagwatch("run", configure(plc.url, **change), "--samples", 1)
    assert outcome.code == 2
    assert message in outcome.err
    assert "hunter2" not in outcome.err


def test_run_names_an_unmapped_tag_and_a_damaged_model(lagwatch, configure, plc, tmp_path):
    config = configure(plc.url)
    save(make_model(tags=6), tmp_path / "unit.lwm")
    assert "T5 is missing" in lagwatch("run", config).err
    (tmp_path / "unit.lwm").write_bytes((tmp_path / "unit.lwm").read_bytes()[:-1])
    outcome = lagwatch("run", config)
    assert outcome.code == 2
    assert "checksum" in outcome.err
