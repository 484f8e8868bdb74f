"""Write-back through a whole gateway, to node-opcua."""

import math
from itertools import pairwise

import pytest
from asyncua import ua
from asyncua.ua.ua_binary import struct_to_binary

from lagwatch.runtime.outputs import latest
from lagwatch.runtime.outputs.writeback.targets import Target, Wanted, written_values
from lagwatch.shared_format import InputError
from tests.support.gateway import Gateway, monitor_section, write_config
from tests.support.models import make_model, process_rows
from tests.support.plc import Plc, node, wait_until

MODEL = make_model(period=0.1)
OUTPUTS = {
    "Beat": {"type": "Int16"},
    "Pulse": {"type": "Boolean", "value": False},
    "Alarm": {"type": "Boolean", "value": False},
    "Valid": {"type": "Byte"},
    "Healthy": {"type": "Boolean", "value": False},
    "Status": {"type": "String", "value": ""},
    "Code": {"type": "UInt32"},
    "Distance": {"type": "Float"},
    "SPE": {"type": "Double"},
    "Limit": {"type": "Double"},
    "Top": {"type": "String", "value": ""},
    "List": {"type": "Double", "value": [1, 2]},
}
ALL = {
    "alarm": "Alarm",
    "valid": "Valid",
    "healthy": "Healthy",
    "status": "Status",
    "t2": "Distance",
    "spe": "SPE",
    "spe_limit": "Limit",
    "top_tag": "Top",
}


@pytest.fixture(scope="module")
def running_plc(tmp_path_factory):
    with Plc(tmp_path_factory.mktemp("plc"), {tag: {} for tag in MODEL.tags} | OUTPUTS, decoy=True) as plc:
        plc.play(MODEL.tags, process_rows(500, len(MODEL.tags)))
        yield plc


@pytest.fixture
def plc(running_plc):
    running_plc.set(*MODEL.tags, status="Good", bias=0)
    return running_plc


class Writes:
    """What the PLC has been sent since this was made. JSON has turned NaN into None."""

    def __init__(self, plc):
        self._plc, self._start = plc, len(plc.stats["writes"])

    def all(self):
        return self._plc.stats["writes"][self._start :]

    def to(self, name):
        return [value for written, value in self.all() if written == name]

    def settled(self, **wanted):
        return wait_until(lambda: (state := dict(self.all())).items() >= wanted.items() and state)


def gateway(folder, plc, heartbeat="Beat", monitor="reactor", model=MODEL, **nodes):
    lines = "".join(f'{key} = "{name if "=" in name else node(name)}"\n' for key, name in nodes.items())
    section = f'[outputs.writeback]\nheartbeat = "{node(heartbeat)}"\ninterval = 0.05\n'
    section += f"[outputs.writeback.monitors.{monitor}]\n{lines}"
    return Gateway(write_config(folder, plc.url, monitor_section(folder, "reactor", model), section))


def test_the_plc_follows_normal_alarm_lost_data_and_a_stop(tmp_path, plc):
    writes = Writes(plc)
    with gateway(tmp_path, plc, **ALL):
        state = writes.settled(
            Status="ok", Valid=1, Healthy=True, Alarm=False, Top="", Limit=MODEL.limits.spe
        )
        assert state["Distance"] > 0
        plc.set("T3", bias=30)
        writes.settled(Alarm=True, Healthy=False, Valid=1, Top="T3")
        plc.set(*MODEL.tags, status="BadSensorFailure")
        writes.settled(Status="invalid", Valid=0, Healthy=False, Alarm=True, Distance=None, SPE=None, Top="")
        beats = len(writes.to("Beat"))
        wait_until(lambda: len(writes.to("Beat")) > beats + 2)
        plc.set(*MODEL.tags, status="Good", bias=0)
        writes.settled(Healthy=True)
    writes.settled(Status="invalid", Valid=0, Healthy=False, Distance=None)
    assert {name for name, _ in writes.all()} == {"Beat", *ALL.values()}
    assert all(later == earlier % 100 + 1 for earlier, later in pairwise(writes.to("Beat")))


def test_a_boolean_heartbeat_toggles_and_halts_when_results_do(tmp_path, plc, monkeypatch):
    writes = Writes(plc)
    with gateway(tmp_path, plc, heartbeat="Pulse", status="Code"):
        writes.settled(Code=0)
        wait_until(lambda: len(writes.to("Pulse")) >= 4)
        monkeypatch.setattr(latest, "shelf_life", lambda _: 0)
        rounds = len(writes.to("Code"))
        wait_until(lambda: len(writes.to("Code")) >= rounds + 6)
        assert writes.all()[-4:] == [["Code", 3]] * 4
    assert writes.to("Pulse")[:4] == [True, False, True, False]


def test_unfit_nodes_are_named_and_hold_the_heartbeat(tmp_path, plc, caplog):
    writes = Writes(plc)
    nodes = {"healthy": "Healthy", "alarm": "Typo", "t2": "Code", "spe": "List", "valid": "i=2267"}
    with gateway(tmp_path, plc, t2_limit="ns=2;s=T0", **nodes):
        writes.settled(Healthy=True)
    assert {name for name, _ in writes.all()} == {"Healthy"}
    for problem in (
        "`alarm` of reactor (nsu=urn:plc;s=Typo) is no variable of this server (BadNodeIdUnknown)",
        "must be a Float or a Double, not UInt32",
        "must be a Float or a Double, not an array",
        "(i=2267) is read-only",
        "(ns=2;s=T0) is also an input",
    ):
        assert caplog.text.count(problem) == 1


def test_after_a_restart_with_other_namespace_indexes_the_same_nodes_are_written(tmp_path, plc):
    writes = Writes(plc)
    with gateway(tmp_path, plc, healthy="Healthy"):
        writes.settled(Healthy=True)
        plc.kill()
        plc.start(swapped=True)
        # The decoy namespace has only Doubles, which would refuse these.
        writes = Writes(plc)
        writes.settled(Healthy=True)
        wait_until(lambda: writes.to("Beat"))
    plc.kill()
    plc.start(swapped=False)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"healthy": "T0"}, "is also an input"),
        ({"healthy": "Beat"}, "is also `heartbeat`"),
        ({"healthy": "x=1"}, "not a node id"),
        ({"healthy": "Healthy", "monitor": "reactr"}, "did you mean reactor"),
    ],
)
def test_a_wrong_section_stops_the_start(tmp_path, plc, options, cause):
    with pytest.raises(InputError, match=cause), gateway(tmp_path, plc, **options) as running:
        running.wait()


def test_a_write_is_the_bare_value_in_the_exact_type():
    target = Target(Wanted("reactor", "t2", ""), ua.NodeId(1), ua.VariantType.Float)
    only_a_value, a_float = b"\x01", b"\x0a"
    assert struct_to_binary(target.write_value(1.0).Value) == only_a_value + a_float + b"\x00\x00\x80\x3f"
    assert struct_to_binary(target.write_value(1e60).Value) == only_a_value + a_float + b"\xff\xff\x7f\x7f"
    assert math.isnan(target.write_value(math.nan).Value.Value.Value)


def test_an_alarm_in_the_plc_is_not_cleared_before_the_first_result():
    assert "alarm" not in written_values(None)
    assert written_values(None)["healthy"] is False


def test_namespaces_renumbered_between_two_slow_samples_end_the_session_before_the_next_write(tmp_path):
    slow = make_model(lags=0, period=600.0)
    with (
        Plc(tmp_path / "plc", {tag: {} for tag in slow.tags} | OUTPUTS, decoy=True) as plc,
        gateway(tmp_path, plc, model=slow, valid="Valid") as running,
    ):
        wait_until(lambda: running.results and plc.stats["writes"])
        sessions = running.health.connections
        plc.ask("rename_namespaces")
        wait_until(lambda: running.health.connections > sessions)
        assert len(running.results) == 1
