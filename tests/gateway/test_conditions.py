"""The run condition and the mode tag."""

import numpy as np

from lagwatch.runtime.journal.reader import Journal
from lagwatch.shared_format import save
from lagwatch.shared_format.model import Limits
from lagwatch.tools.journal_history import journal_history
from tests.support.gateway import Gateway
from tests.support.models import make_model
from tests.support.plc import node


def test_a_stopped_unit_is_suppressed_and_an_unknown_state_is_invalid(plc, configure, journal, replayed):
    config = configure(plc.url, more=f'[monitor.run_when]\nnode = "{node("Run")}"\nabove = 0.5\nsettle = 0.5')
    with Gateway(config) as gateway:
        plc.set("T1", bias=30)
        gateway.next(alarm=True)
        plc.set("Run", value=0, status="BadSensorFailure")
        assert gateway.next(reason="the run condition has no good value").alarm
        plc.set("Run", status="Good")
        stopped = gateway.next(status="suppressed")
        assert np.isnan(stopped.t2)
        assert not stopped.alarm
        plc.set("T1", bias=0)
        plc.set("Run", value=1)
        assert not gateway.next(status="ok").alarm
    with Journal(journal) as opened:
        (stretch,) = opened.stretches()
    # The bias ended before the unit started, so these are the ticks of settling, give or take that moment.
    assert ((stretch.scores.status == "suppressed") & (stretch.samples.values[:, 1] < 65)).sum() >= 10
    statuses = [result.status for result in gateway.results]
    assert ("suppressed", "ok") not in zip(statuses, statuses[1:], strict=False)  # noqa: RUF007
    assert [(event.kind, event.status) for event in gateway.events][1:] == [("cleared", "suppressed")]
    assert replayed() == len(gateway.results)
    usable = (~np.isnan(journal_history(journal).values[:]).all(axis=1)).sum()
    assert usable == statuses.count("ok") + statuses.count("warming")


def test_the_mode_selects_the_model(plc, configure, tmp_path, model, journal, replayed, lagwatch):
    other = make_model(tags=4, dropped=(0,), lags=1, period=model.period, limits=Limits(t2=77.0, spe=88.0))
    save(other, tmp_path / "other.lwm")
    config = configure(
        plc.url, more=f'[monitor.mode]\nnode = "{node("Mode")}"\nmodels = {{1 = "unit.lwm", 2 = "other.lwm"}}'
    )
    config.write_text(config.read_text().replace('model = "unit.lwm"\n', ""))
    plc.set("Mode", value=2)
    with Gateway(config) as gateway:
        assert gateway.next(status="ok").t2_limit == 77
        plc.set("Mode", value=1)
        gateway.next(status="ok", t2_limit=model.limits.t2)
        plc.set("Mode", value=3)
        gateway.next(status="invalid", reason="mode 3 has no model")
        plc.set("Mode", value=2, status="BadSensorFailure")
        gateway.next(status="invalid", reason="the mode has no good value")
        plc.set("Mode", status="Good")
        gateway.next(status="ok", t2_limit=77)
    assert replayed("unit") == replayed("other") == len(gateway.results)
    assert journal_history(journal, "unit@2").tags == other.tags
    assert "unit@1, unit@2" in lagwatch("train", journal, "-o", tmp_path / "mixed.lwm").err
