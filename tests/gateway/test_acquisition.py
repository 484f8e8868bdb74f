"""What real servers and networks do, and what the gateway must make of it."""

import itertools
import time

import numpy as np
import pytest

from lagwatch.runtime.journal.reader import Journal
from lagwatch.shared_format import Scores, Status
from lagwatch.trainer import fit
from lagwatch.trainer.reference import Reference
from tests.support.gateway import Gateway, GatewayProcess, monitor_section, write_config
from tests.support.models import make_model, process_rows
from tests.support.plc import Plc, node, wait_until
from tests.support.relay import Relay
from tests.support.tennessee_eastman import tennessee_eastman

QUICK = 'security = "none"\ntimeout = 1'


def samples_in(journal):
    with Journal(journal) as opened:
        return np.vstack([stretch.samples.values for stretch in opened.stretches()])


def assert_only_served_rows(journal, rows):
    served = {row.tobytes() for row in rows}
    read = [row for row in samples_in(journal) if not np.isnan(row).all()]
    assert read
    assert all(row.tobytes() in served for row in read)


def assert_every_tick(results, period):
    assert set(np.diff([result.time for result in results])) == {round(period * 1e6)}


def assert_windows_are_whole(results, lags):
    """No statistic comes from a window that has a missed tick in it."""
    for place, result in enumerate(results):
        if result.status in ("ok", "degraded"):
            assert place >= lags
            assert all(earlier.status != "invalid" for earlier in results[place - lags : place])


def test_tennessee_eastman_fault_scored_live_equals_the_trainer(shared, tmp_path, journal, lagwatch):
    model = fit(tennessee_eastman(shared, "train.csv"), period=0.02)
    fault = tennessee_eastman(shared, "fault01.csv")[110:]
    with Plc(tmp_path / "plc", model.columns) as plc:
        plc.play(model.columns, fault)
        config = write_config(tmp_path, plc.url, monitor_section(tmp_path, "tep", model))
        with GatewayProcess(config) as gateway:
            gateway.next(alarm=True)
            gateway.more(150)
            assert gateway.terminate() == 0
    samples = samples_in(journal)
    assert_only_served_rows(journal, fault[:, model.used])
    rows = np.zeros((len(samples), len(model.columns)))
    rows[:, model.used] = samples
    live = [
        [line["t2"], line["spe"], Status[line["status"].upper()], line["exceeds"], line["alarm"]]
        for line in gateway.results
    ]
    expected = Reference(model, watch_frozen=True).extend(rows)
    assert Scores.from_table(np.array(live, float)).first_difference(expected) is None
    assert lagwatch("replay", tmp_path / "tep.lwm", journal).code == 0


def test_late_start_kill_and_restart_with_swapped_namespaces(
    own_plc, configure, model, rows, journal, replayed
):
    plc = own_plc(decoy=True)
    config = configure(plc.url, nodes={"T0": "ns=2;s=T0", "T1": "ns=2;s=T1"})
    with Gateway(config) as gateway:
        assert "connection refused" in gateway.next(status="invalid").reason
        with plc:
            gateway.next(status="ok")
        gateway.next(lambda result: "refused" in result.reason)
        plc.options["swapped"] = True
        with plc:
            back = len(gateway.results)
            gateway.next(status="ok")
            # Counted in ticks, which keep to the clock however late they are reported.
            waited = itertools.takewhile(lambda result: "refused" in result.reason, gateway.results[back:])
            assert len(list(waited)) * model.period < 5
            # The namespace behind ns=2 is remembered on disk, for the gateway's own restart.
            gateway.close()
            with Gateway(config) as second:
                second.next(status="ok")
    assert_every_tick(gateway.results, model.period)
    assert_windows_are_whole(gateway.results, model.lags)
    assert_only_served_rows(journal, rows)
    assert replayed() == len(gateway.results) + len(second.results)


def test_namespaces_renumbered_within_a_session(own_plc, configure, journal, rows):
    with own_plc(decoy=True) as plc, Gateway(configure(plc.url)) as gateway:
        gateway.next(status="ok")
        plc.ask("rename_namespaces")
        wait_until(lambda: gateway.health.connections > 1)
        gateway.next(status="ok")
    # urn:plc now names the nodes that hold -999; the read that straddled the change was not used.
    samples = samples_in(journal)
    first_new = np.flatnonzero(samples[:, 0] == -999)[0]
    assert np.isnan(samples[first_new - 1]).all()


def test_pulled_cable_and_lost_session_are_recovered_each_time(plc, configure, model, rows, journal):
    with Relay(plc.port) as cable, Gateway(configure(cable.url, opcua=QUICK)) as gateway:
        for _ in range(2):
            gateway.next(status="ok")
            cable.pull_cable()
            gateway.next(status="invalid")
            wait_until(lambda: "no answer in time" in gateway.health.connection_problem)
            cable.plug_in()
            gateway.next(status="ok")
            sessions = gateway.health.connections
            plc.ask("drop_sessions")
            wait_until(lambda: gateway.health.connections > sessions)  # noqa: B023
        gateway.next(status="ok")
    assert_every_tick(gateway.results, model.period)
    assert_windows_are_whole(gateway.results, model.lags)
    assert_only_served_rows(journal, rows)


def test_replies_later_than_the_period_are_invalid_but_keep_the_session(plc, configure, model, replayed):
    opcua = 'security = "none"\ntimeout = 30'
    with Relay(plc.port) as line, Gateway(configure(line.url, opcua=opcua)) as gateway:
        gateway.next(status="ok")
        line.delay = 1.2  # longer than asyncua's own watchdog would put up with
        gateway.next(lambda result: "did not answer within the sample period" in result.reason)
        reads = plc.stats["reads"]
        assert {result.status for result in gateway.more(30)} == {"invalid"}
        assert plc.stats["reads"] - reads < 10, "reads must not pile up behind a slow one"
        line.delay = 0
        gateway.next(status="ok")
        assert gateway.health.connections == 1
    assert_every_tick(gateway.results, model.period)
    assert replayed() == len(gateway.results)


def test_overrun_gives_an_invalid_result_for_each_tick_missed(plc, configure, model):
    with Gateway(configure(plc.url)) as gateway:
        gateway.next(status="ok")
        gateway.on_loop(time.sleep, 10 * model.period)
        gateway.next(status="invalid")
        gateway.next(status="ok")
    assert sum("too busy" in result.reason for result in gateway.results) >= 8
    assert_every_tick(gateway.results, model.period)
    assert_windows_are_whole(gateway.results, model.lags)


@pytest.mark.parametrize("limit", ["readLimit", "refuseAbove"], ids=["advertised", "kept quiet"])
def test_reads_are_cut_to_the_servers_limit(tmp_path, limit, journal):
    model, rows = make_model(tags=250, lags=0, period=0.25), process_rows(7, 250)
    plc = Plc(tmp_path / "plc", model.columns, **{limit: 100})
    plc.play(model.columns, rows)
    with plc, Gateway(write_config(tmp_path, plc.url, monitor_section(tmp_path, "wide", model))) as gateway:
        gateway.next(status="ok")
        gateway.next(status="ok")
        stats = plc.stats
    assert stats["largestRead"] <= 100
    assert stats["refusedReads"] == (0 if limit == "readLimit" else 2)
    assert_only_served_rows(journal, rows)


def test_reads_are_cut_to_the_servers_message_size(tmp_path, journal):
    model = make_model(tags=40, lags=0, period=0.25)
    names, rows = [f"{tag:.<4000}" for tag in model.columns], process_rows(7, 40)
    section = monitor_section(
        tmp_path, "long", model, nodes=dict(zip(model.columns, map(node, names), strict=True))
    )
    plc = Plc(tmp_path / "plc", names, maxMessageSize=128 * 1024)
    plc.play(names, rows)
    with plc, Gateway(write_config(tmp_path, plc.url, section)) as gateway:
        gateway.next(status="ok")
        assert plc.stats["largestRead"] == 20
    assert_only_served_rows(journal, rows)


@pytest.mark.parametrize("status", ["BadSensorFailure", "UncertainLastUsableValue"])
def test_a_last_good_value_under_a_worse_status_is_never_scored(plc, configure, status, journal, replayed):
    with Gateway(configure(plc.url)) as gateway:
        plc.set("T3", status="GoodLocalOverride")
        gateway.next(status="ok")
        plc.set("T1", status=status)
        gateway.next(status="degraded", missing=("T1",))
        assert "ok" not in {result.status for result in gateway.more(5)}
        plc.set("T0", "T2", status=status)
        gateway.next(status="invalid", reason="3 of 5 tags have no good value")
    with Journal(journal) as opened:
        *_, stretch = opened.stretches()
    assert (stretch.samples.statuses[:, 1] >= 0x4000_0000).any()
    assert replayed() == len(gateway.results)


def test_wrong_nodes_and_types_are_reported_by_tag_name(plc, configure, caplog):
    plc.ask("add", {"Word": {"type": "String", "value": "12.5"}, "List": {"value": [1, 2]}})
    nodes = {"T0": node("Nothing"), "T1": node("Word"), "T2": node("List"), "T3": "nsu=urn:other;s=T3"}
    with Gateway(configure(plc.url, nodes=nodes)) as gateway:
        gateway.next(status="invalid", missing=("T0", "T1", "T2", "T3"))
    absent, mistyped = "is not on the server: BadNodeIdUnknown", "is not a single number or Boolean"
    for tag, cause in {"T0": absent, "T1": mistyped, "T2": mistyped, "T3": absent}.items():
        assert any(line.startswith(f"{tag} of unit") and cause in line for line in caplog.messages)


def test_frozen_inputs_become_invalid_after_sixty_samples(plc, configure, rows, replayed):
    plc.play(make_model().columns, rows[:1])
    with Gateway(configure(plc.url, model=make_model(period=0.02))) as gateway:
        frozen = gateway.next(lambda result: "frozen" in result.reason)
        assert frozen.status == "invalid"
        assert gateway.results.index(frozen) >= 60
        plc.play(make_model().columns, rows)
        gateway.next(status="ok")
    assert replayed() == len(gateway.results)


def test_short_lifetimes_and_a_wrong_plc_clock_with_a_period_longer_than_the_session(own_plc, configure):
    plc = own_plc(sessionTimeout=1500, channelLifetime=2500, clockOffset=-3 * 365 * 86_400)
    with plc, Gateway(configure(plc.url, model=make_model(lags=0, period=3.5)), samples=2) as gateway:
        gateway.wait()
        stats = plc.stats
    assert [result.status for result in gateway.results] == ["ok", "ok"]
    assert abs(gateway.results[0].time / 1e6 - time.time()) < 600
    assert (stats["sessions"], stats["askedSessionTimeout"], stats["timestamps"]) == (1, 30_000, "Source")
    assert stats["open"] == 0, "the session must be closed on exit"


def test_monitors_share_reads_keep_their_periods_and_skip_dropped_tags(plc, tmp_path, model, replayed):
    slow = make_model(tags=4, dropped=(4,), period=0.15)
    sections = [monitor_section(tmp_path, name, model) for name in ("a", "b")]
    sections.append(monitor_section(tmp_path, "slow", slow, nodes={"T4": node("Run")}))
    with Gateway(write_config(tmp_path, plc.url, *sections), samples=8) as gateway:
        gateway.wait()
    for name, period in {"a": 0.05, "b": 0.05, "slow": 0.15}.items():
        own = [result for result in gateway.results if result.monitor == name]
        assert len(own) == 8
        assert_every_tick(own, period)
    stats = plc.stats
    assert stats["served"] <= 16
    assert stats["largestRead"] == 5 + 1  # the tags once, and the namespace table
    assert stats["tagReads"]["Run"] == 0
    assert stats["writes"] == []
    assert (replayed("a"), replayed("slow")) == (16, 8)
