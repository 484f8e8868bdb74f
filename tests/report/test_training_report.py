import io
import re
from urllib.request import urlopen

import numpy as np
import pytest
from PIL import Image

from lagwatch.tools.report import write_training_report
from lagwatch.tools.report.components import _leading_scores
from lagwatch.tools.report.memory import _autocorrelation
from lagwatch.tools.training_summary import HEADLINES, expectation
from lagwatch.trainer import Settings, component_scores, train
from lagwatch.trainer.history import History, as_history
from lagwatch.trainer.preparation import training_data
from tests.support.browser import DESKTOP, TABLET
from tests.support.models import process_rows

SECTIONS = ["verdict", "dropped", "choices", "correlation", "lags", "components", "loadings", "scores"]
SECTIONS += ["control", "alarms", "tags", "record"]


def check_layout(reports):
    page = reports.page
    assert page.locator("section").evaluate_all("all => all.map(section => section.id)") == SECTIONS
    assert reports.count("figure") == reports.count("figure > figcaption")
    assert not re.search(r"\b(nan|inf)\b", reports.text())
    for viewport in (DESKTOP, TABLET):
        page.set_viewport_size(viewport)
        assert not reports.tab.overflows_sideways()


@pytest.mark.parametrize(
    ("tags", "period", "options"),
    [
        (6, 1.0, {}),
        (6, None, {"lags": 0, "components": 1}),
        (6, 0.01, {"method": "classic", "lags": 2, "scaling": "center"}),
        (2, None, {"method": "classic", "lags": 0, "components": 1}),
        (1, 3600.0, {}),
    ],
)
def test_every_kind_of_model_gets_every_section(reports, tags, period, options):
    history = reports.history(process_rows(1500, tags), period=period)
    model = train(history, Settings.of(**options))
    reports.training(model, history)
    check_layout(reports)
    assert reports.text(".verdict").startswith(f"{HEADLINES[model.assessment.grade]} {expectation(model)}")


def test_what_was_left_out_is_shown_as_such(reports):
    rows = process_rows(2000, 6)
    rows[:, 5] = 3
    rows[1000:1100, 1] += 15
    history = reports.history(rows, period=None)
    reports.training(train(history, Settings.of(exclude=["1000..1199", "T4"])), history)
    assert "T5 dead" in reports.text("#dropped") and "T4 excluded" in reports.text("#dropped")
    assert "Not trained on 200 rows" in reports.text("#control")
    assert "Do not count false alarms from these charts" in reports.text("#control")
    assert "T1 high" in reports.text("article:has(mark:text('Not trained on'))")


def test_a_fault_that_training_trimmed_is_marked_too(reports):
    rows = process_rows(3000, 6)
    rows[1500:1520, 1] += 20
    history = reports.history(rows)
    reports.training(train(history, Settings()), history)
    assert "T1 high" in reports.text("article:has(mark:text('Not trained on'))")
    labels = reports.page.locator("#scores .plot text, #scores .x-labels text[y='16']").all_text_contents()
    assert max(abs(float(label)) for label in labels) < 15


def test_the_heat_map_matches_its_labels(reports):
    rows = np.random.default_rng(0).normal(size=(2000, 4))
    rows[:, 3] = -rows[:, 0] + 0.2 * rows[:, 3]
    history = reports.history(rows)
    reports.training(train(history, Settings.of(method="classic")), history)
    order = [int(name[1]) for name in reports.page.locator(".names.below bdi").all_inner_texts()]
    image = Image.open(io.BytesIO(urlopen(reports.page.locator("img").get_attribute("src")).read()))
    assert np.array(image) / 20 - 1 == pytest.approx(np.corrcoef(rows[:, order].T), abs=0.026)
    assert reports.text("#correlation tbody tr >> nth=0").startswith("T0 T3 -0.98")


def test_scores_and_autocorrelation_skip_the_rows_left_out():
    rows = process_rows(6000, 4)
    rows[2000:3000] += 100
    history, settings = as_history(rows), Settings.of(lags=2, exclude="2000..2999")
    model = train(history, settings)
    data = training_data(model, history)
    expected = component_scores(model, rows)[:, :2]
    expected[2000:3002] = np.nan
    assert pytest.approx(expected, nan_ok=True) == _leading_scores(model, data).T
    kept = np.delete(rows, slice(2000, 3000), axis=0)
    direct = [[np.corrcoef(tag[lag:], tag[: len(tag) - lag])[0, 1] for tag in kept.T] for lag in range(4)]
    assert _autocorrelation(data, 3) == pytest.approx(np.array(direct), abs=0.005)


def test_500_tags_with_long_chinese_names_and_markup(reports):
    tags = [f'一号装置/常减压/反应器{tag}/<b>"进料温度"</b>/' + "过程值" * 20 for tag in range(500)]
    rows = process_rows(4500, 500)
    for alarm in range(45):
        rows[3020 + 32 * alarm : 3026 + 32 * alarm, alarm] += 100
    history = reports.history(rows, tags, period=None)
    reports.training(train(history, Settings.of(method="classic", lags=0, end=2999)), history)
    check_layout(reports)
    assert tags[499] in reports.text("#tags")
    assert reports.count("article") == 40 and reports.count("bdi *") == 0


def test_a_long_history_is_read_in_blocks(tmp_path):
    class OnDisk:
        longest = 0

        def __len__(self):
            return len(rows)

        def __getitem__(self, span):
            self.longest = max(self.longest, len(rows[span]))
            return rows[span]

    rows = process_rows(1_000_000, 8)
    history = History(tuple("abcdefgh"), ("",) * 8, OnDisk())
    model = train(history, Settings.of(method="classic", lags=1))
    history.values.longest = 0
    write_training_report(tmp_path / "report.html", model, history)
    assert history.values.longest < len(rows) / 3
    assert (tmp_path / "report.html").stat().st_size < 3_000_000


def test_both_commands_on_tennessee_eastman(reports, lagwatch, shared, tmp_path):
    model, data = tmp_path / "tep.lwm", shared / "data" / "tep"
    assert lagwatch("train", data / "train.csv", "-o", model, "--report", reports.path).code == 0
    reports.open()
    check_layout(reports)
    assert "Files tep.lwm, train.csv" in reports.text("#record")
    assert lagwatch("score", model, data / "fault01.csv", "--report", reports.path).code == 0
    reports.open()
    assert reports.count("article .plot") >= 3
    assert str(shared) not in reports.path.read_text()


def test_the_readers_notes_name_files_without_their_folders(reports, lagwatch, tmp_path):
    data = tmp_path / "cut.csv"
    np.savetxt(data, process_rows(500, 4), delimiter=",", header="a,b,c,d", footer="1,2", comments="")
    data.write_text(data.read_text().rstrip())
    assert lagwatch("train", data, "-o", tmp_path / "m.lwm", "--report", reports.path).code == 0
    reports.open()
    assert "cut.csv: left out line 502" in reports.text("#record")
    assert str(tmp_path) not in reports.path.read_text()


def test_printing_unrolls_the_long_tables(reports):
    history = reports.history(process_rows(1000, 60))
    reports.training(train(history, Settings.of(method="classic", lags=0)), history)
    hidden = "box => box.scrollHeight - box.clientHeight"
    assert reports.page.locator("#tags .scroll").evaluate(hidden) > 0
    reports.page.emulate_media(media="print")
    assert reports.page.locator("#tags .scroll").evaluate(hidden) == 0
