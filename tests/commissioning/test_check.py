import json
import re
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from lagwatch.tools.commissioning import watching
from lagwatch.tools.simulator.address_space import node_of
from lagwatch.tools.simulator.plant import TAGS
from tests.support.gateway import monitor_section, write_config
from tests.support.plc import Plc, free_port, node
from tests.support.relay import Relay
from tests.support.simulator import dead_url

SIMULATED = {tag: node_of(tag) for tag in TAGS}
EXTRAS = {"Recipe": {"type": "String", "value": "A"}, "Grade": {"type": "Int16", "value": 2}}


@pytest.fixture(scope="module")
def plc(tmp_path_factory):
    with Plc(tmp_path_factory.mktemp("plc"), {tag: {} for tag in TAGS} | EXTRAS) as server:
        yield server


@pytest.fixture
def check(lagwatch, plant_model):
    """Gives the findings by verdict, having checked that the exit code agrees."""

    def run(url, *, period=0.1, watch=2.5, opcua='security = "none"\ntimeout = 30', **section):
        model = replace(plant_model, period=period)
        config = write_config(".", url, monitor_section(".", "reactor", model, **section), opcua=opcua)
        return run_again(config, watch)

    def run_again(config, watch=0.3):
        outcome = lagwatch("check", config, "--json", *(("--watch", watch) if watch else ()))
        report = json.loads(outcome.out)
        found = {verdict: [] for verdict in ("pass", "warn", "fail", "skip")}
        for finding in report["findings"]:
            found[finding["verdict"]].append(f"{finding['check']}: {finding['detail']} {finding['advice']}")
        assert outcome.code == bool(found["fail"]) == (not report["go"])
        return found

    run.again = run_again
    return run


def test_the_healthy_simulator_is_a_go_once_it_is_trusted(check, lagwatch, plant_url):
    (failure,) = check(plant_url, nodes=SIMULATED, opcua="timeout = 30")["fail"]
    assert "lagwatch trust" in failure
    assert lagwatch("trust", "gateway.toml", "--yes").code == 0
    outcome = lagwatch("check", "gateway.toml", "--watch", 3)
    assert outcome.code == 0, outcome.out
    for name in ("state", "connection", "read time", "model", "tags", "values", "deadband", "trial run"):
        assert f"  {name}  " in outcome.out
    assert outcome.out.splitlines()[-1].startswith("GO")
    assert not Path("state/journal.sqlite").exists()


def test_swapped_nodes_in_the_config_are_a_no_go(check, plant_url):
    nodes = SIMULATED | {"TI102": node_of("LI201"), "LI201": node_of("TI102")}
    (failure,) = check(plant_url, nodes=nodes, watch=1)["fail"]
    assert "TI102 and LI201 look swapped" in failure


def test_wrong_units_and_a_deadband_on_another_vendors_server(check, plc, plant_rows):
    rows = plant_rows[:100].copy()
    rows[:, TAGS.index("TI201")] = rows[:, TAGS.index("TI201")] * 1.8 + 32
    rows[:, TAGS.index("FI102")] = np.round(rows[:, TAGS.index("FI102")], -2)
    plc.play(TAGS, rows)
    units, deadband = check(plc.url)["fail"]
    assert "TI201" in units and "°F" in units
    assert deadband.startswith("deadband: FI102")


def test_a_three_minute_model_is_checked_without_waiting_for_it(check, plc, plant_rows, monkeypatch):
    monkeypatch.setattr(watching, "_USUAL_SECONDS", 2.0)
    plc.play(TAGS, plant_rows[:100])
    found = check(plc.url, period=180.0, watch=None)
    assert not found["fail"]
    assert any("agree with each other" in line for line in found["pass"])


def test_each_bad_tag_is_named_with_its_cause(check, plc, plant_rows):
    plc.play(TAGS, plant_rows[:100])
    plc.set("PI201", status="UncertainLastUsableValue")
    try:
        nodes = {"FI101": node("Nowhere"), "TI101": node("Recipe"), "AI301": "nsu=urn:absent;s=AI301"}
        failures = check(plc.url, nodes=nodes, watch=0.5)["fail"]
    finally:
        plc.set("PI201", status="Good")
    causes = (
        "FI101 .* not on the server",
        "TI101 .* not a single number",
        "PI201 .*Uncertain",
        "AI301 .* browse",
    )
    for failure, cause in zip(failures, causes, strict=True):
        assert re.search(cause, failure)


def test_a_read_slower_than_the_period_is_a_no_go(check, plc, plant_rows):
    plc.play(TAGS, plant_rows[:100])
    with Relay(plc.port) as relay:
        relay.delay = 0.12
        failures = check(relay.url, watch=0.5)["fail"]
    assert failures[0].startswith("read time")
    assert "longer --period" in failures[0]


def test_a_stopped_unit_is_not_judged(check, plc):
    plc.play(TAGS, np.zeros((1, len(TAGS))))
    found = check(plc.url, watch=0.3, more=f'[monitor.run_when]\nnode = "{node("FI101")}"\nabove = 5')
    assert not found["fail"]
    assert "the unit is stopped" in found["warn"][-1]


@pytest.mark.parametrize(("mode", "failures"), [(2, 0), (1, 1)])
def test_the_mode_picks_the_model(check, plc, plant_model, plant_rows, mode, failures):
    plc.play(TAGS, plant_rows[:100])
    modes = f'[monitor.mode]\nnode = "{node("Grade")}"\nmodels = {{{mode} = "reactor.lwm"}}'
    section = monitor_section(".", "reactor", plant_model, more=modes).replace('model = "reactor.lwm"\n', "")
    found = check.again(write_config(".", plc.url, section))
    assert ["mode 2 has no model" in line for line in found["fail"]] == [True] * failures


def test_a_damaged_model_and_an_absent_server_are_both_reported(check):
    with dead_url() as url:
        check(url)
        model = Path("reactor.lwm")
        model.write_bytes(model.read_bytes()[:-1])
        connection, damage = check.again("gateway.toml")["fail"]
    assert "connection refused" in connection
    assert "checksum does not match" in damage


def test_outputs_are_checked_without_being_used(check, plc, plant_rows):
    plc.play(TAGS, plant_rows[:100])
    outputs = f"""
        [outputs.page]
        port = {plc.port}
        [outputs.mqtt]
        host = "127.0.0.1"
        ca_file = "absent.pem"
        [outputs.writeback]
        heartbeat = "{node("Grade")}"
        [outputs.writeback.monitors.reactor]
        status = "{node("Nowhere")}"
    """
    found = check(plc.url, watch=0.3, more=outputs)
    assert [line.partition(":")[0] for line in found["fail"]] == ["mqtt", "write-back"]
    assert "is in use" in found["warn"][0]
    assert not plc.stats["writes"]


def test_what_would_stop_run_or_lose_events_is_found(check, plc, plant_rows):
    plc.play(TAGS, plant_rows[:100])
    outputs = f"""
        [outputs.server]
        port = {free_port()}
        trusted_clients = ["absent.der"]
        [outputs.mqtt]
        host = "127.0.0.1"
        protocol = "3.1.1"
    """
    found = check(plc.url, watch=0.3, more=outputs)
    (failure,) = found["fail"]
    assert "absent.der" in failure and "trusted_clients" in failure
    assert "MQTT 3.1.1 cannot report" in found["warn"][0]


def test_a_state_folder_that_cannot_be_made_is_a_no_go(check, plc, plant_rows):
    Path("state").write_text("a file")
    plc.play(TAGS, plant_rows[:100])
    assert "cannot be written" in check(plc.url, watch=0.3)["fail"][0]
