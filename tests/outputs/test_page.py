import io
import re
import time

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from lagwatch.runtime.diagnosis import Blame
from lagwatch.runtime.outputs import latest
from lagwatch.runtime.outputs.settings import PageSettings
from tests.outputs.rig import ALARM, LONG_PERIOD, Rig, result
from tests.support.browser import DESKTOP, TABLET


@pytest.fixture
def rig(tmp_path, port):
    return lambda *names: Rig(tmp_path, names or ["reactor"], page=PageSettings(port=port))


@pytest.fixture
def visit(tab, port):
    def go():
        tab.page.goto(f"http://127.0.0.1:{port}/")
        expect(tab.page.locator("#clock")).to_contain_text("Live")
        return tab.page

    return go


def ago(periods):
    return int((time.time() - periods * LONG_PERIOD) * 1e6)


def coloured_pixels(target):
    pixels = np.asarray(Image.open(io.BytesIO(target.screenshot())).convert("RGB")).astype(int)
    return int((np.ptp(pixels, axis=2) > 25).sum())


def test_grey_while_normal_and_then_a_fault_is_named(rig, visit):
    with rig("boiler", "reactor").running() as rig:
        rig.publish(
            *(result(name, time=ago(age)) for age in range(20, 0, -1) for name in ("boiler", "reactor"))
        )
        rig.publish(result("reactor", t2=11.0, exceeds=True, time=ago(0.5)))
        page = visit()
        expect(page.locator("#counts")).to_have_text("2 normal")
        assert coloured_pixels(page) == 0

        rig.publish(result("reactor", **ALARM))
        expect(page.locator("#headline")).to_contain_text(
            "reactor Alarm TI202 is higher than expected", use_inner_text=True
        )
        expect(page.locator("#blame li").first).to_contain_text("reads 61.50 °C, expected 60.00 °C")
        expect(page.locator("#spe .reading")).to_contain_text("▲ 50.0")
        expect(page.locator("#history tbody tr")).to_contain_text(["Active"])
        expect(page).to_have_title(re.compile("^1 in alarm"))
        assert coloured_pixels(page.locator("#spe canvas")) > 0


def test_each_state_has_a_word_and_a_shape_of_its_own(rig, visit):
    words = {
        "alarm": "Alarm",
        "exceeds": "Over limit",
        "ok": "Normal",
        "warming": "Warming up",
        "degraded": "Degraded",
        "invalid": "Invalid data",
        "suppressed": "Suppressed",
    }
    with rig(*words).running() as rig:
        rig.publish(result("alarm", **ALARM), result("exceeds", t2=11.0, exceeds=True))
        rig.publish(*(result(status, status) for status in list(words)[2:]))
        page = visit()
        expect(page.locator(".tile span")).to_contain_text(list(words.values()))
        outline = "use => document.querySelector(`${use.getAttribute('href')} path`).getAttribute('d')"
        assert len({use.evaluate(outline) for use in page.locator(".tile use").all()}) == len(words)


def test_lost_data_shows_beside_a_standing_alarm(rig, visit):
    with rig().running() as rig:
        rig.health.journal_problem = "the disk is full"
        lost = result(status="invalid", alarm=True, missing=("T1", "T3", "T4"), reason="3 tags are bad")
        rig.publish(result(time=ago(1), **ALARM), lost)
        page = visit()
        expect(page.locator("#state .badge")).to_have_text(["Alarm", "Invalid data"])
        expect(page.locator("#summary")).to_contain_text("not being watched: 3 tags are bad")
        expect(page.locator("#quality")).to_contain_text("T1, T3, T4")
        expect(page.locator("#t2 .reading b")).to_have_text("—")
        expect(page.locator("#problems")).to_have_text("Journal: the disk is full")


def test_it_says_when_results_stop_and_when_the_gateway_does(rig, visit, monkeypatch):
    rig = rig()
    with rig.running():
        rig.publish(result())
        page = visit()
        expect(page.locator("#state")).to_have_text("Normal")
        with monkeypatch.context() as patch:
            patch.setattr(latest, "shelf_life", lambda _: 0)
            expect(page.locator("#state")).to_have_text("Stale")
            expect(page.locator("#t2 .reading b")).to_have_text("—")
    expect(page.get_by_role("alert")).to_contain_text("Stale: the gateway does not answer")
    with rig.running():
        expect(page.locator("#stale")).to_be_hidden()


def test_a_past_alarm_can_be_looked_into(rig, visit):
    with rig().running() as rig:
        rig.publish(result(time=ago(5), **ALARM), result(time=ago(3), status="suppressed"), result())
        page = visit()
        expect(page.locator("#history td")).to_contain_text(["Unit stopped", "20 min", "SPE", "TI202"])
        expect(page.locator("#blame")).to_contain_text("None")
        page.locator("#history button").click()
        expect(page.locator("#blame li").first).to_contain_text("TI202")
        page.get_by_role("button", name="1 d", exact=True).click()
        page.get_by_role("button", name="8 h").click()
        expect(page.get_by_role("button", pressed=True)).to_have_text("8 h")
        page.get_by_role("button", name="Back to now").click()
        expect(page.locator("#blame")).to_contain_text("None")


def test_a_damaged_journal_leaves_the_live_values(rig, visit):
    rig = rig()
    rig.context.config.journal_path.write_bytes(b"not a database" * 100)
    with rig.running():
        rig.publish(result(**ALARM))
        page = visit()
        expect(page.locator("#state")).to_have_text("Alarm")
        expect(page.locator("#history")).to_contain_text("The journal cannot be read")


def test_markup_in_names_stays_text(rig, visit):
    name, tag = '<img src=x onerror="alert(1)"> 精馏塔 #1 & 50%', "</td><u>温度</u>"
    with rig("other", name).running() as rig:
        rig.publish(result("other", **ALARM))
        rig.publish(
            result(name, "degraded", missing=(tag,), **ALARM | {"top_tags": (Blame(tag, 9, 1, 2, 1, tag),)})
        )
        page = visit()
        page.locator(".tile").last.click()
        expect(page.locator("#name")).to_have_text(name)
        for part in ("#summary", "#blame", "#quality", "#history", "#tiles"):
            expect(page.locator(part)).to_contain_text(tag)
        assert page.locator("img, u").count() == 0


@pytest.mark.parametrize("viewport", [DESKTOP, TABLET], ids=["desktop", "tablet"])
def test_a_hundred_monitors_fit_one_screen(rig, visit, tab, viewport):
    names = [f"unit {number} with a long name" for number in range(100)]
    tab.page.set_viewport_size(viewport)
    with rig(*names).running() as rig:
        rig.publish(*map(result, names), result(names[77], **ALARM))
        page = visit()
        expect(page.locator("#name")).to_have_text(names[77])
        expect(page.locator(".tile").nth(99)).to_be_in_viewport(ratio=1)
        assert page.locator("#t2 canvas").bounding_box()["width"] > 0.6 * viewport["width"]
        assert not tab.overflows_sideways()
