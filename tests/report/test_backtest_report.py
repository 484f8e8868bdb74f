import numpy as np
import pytest
from msgspec.structs import replace

from tests.support.browser import TABLET
from tests.support.models import make_model, process_rows

NAMES = (
    "反应器温度",
    "<img src=x onerror=alert(1)>",
    "$a_1$ {{ 7 * 7 }} \"q\" 'r'",
    "</svg></style><b>&amp;",
    "Site/Area 12/" + "Unit" * 30 + "/TIC101.PV",
)
# The share of a chart's width and height at which a path's box starts and ends.
BOX = """path => {
    const own = path.getBoundingClientRect(), plot = path.closest(".plot").getBoundingClientRect();
    return [(own.left - plot.left) / plot.width, (own.right - plot.left) / plot.width,
            (own.top - plot.top) / plot.height];
}"""


def rows_with_bias():
    """Calmer than in training, so that the bias raises the only alarm."""
    rows = 50 + 0.6 * (process_rows(600, 5, seed=1) - 50)
    rows[300:360, 2] += 15
    return rows


@pytest.mark.parametrize("method", ["classic", "predictive"])
def test_an_alarm_shows_its_top_tag_against_the_expected_value(reports, method):
    reports.backtest(make_model(method=method), reports.history(rows_with_bias()))
    assert reports.text(".verdict h2").startswith("1 alarm in ")
    assert "Expected false alarms per day 8.6" in reports.text(".figures")
    assert reports.text("#alarm-1 h4 >> nth=0").startswith("T2 high")
    trend = reports.page.locator("#alarm-1 .plot").first
    reading, expected = (trend.locator(f"path.{style}").evaluate(BOX) for style in ("reading", "expected"))
    assert reading[2] < 0.1 and expected[2] > 0.4


def test_missing_data_is_marked_and_never_passes_as_quiet(reports):
    rows = process_rows(600, 5, seed=1)
    rows[300:450] = np.nan
    reports.backtest(make_model(lags=0), reports.history(rows))
    assert reports.text(".verdict.caution h2").endswith("; 150 rows could not be scored")
    assert "No statistics 150 rows" in reports.text("#control")
    box = reports.page.locator("#control .plot path.missing").first.evaluate(BOX)
    assert box[:2] == pytest.approx([0.5, 0.75], abs=0.005)


def test_a_gap_in_time_is_marked(reports):
    history = reports.history(rows_with_bias())
    history.values[100] = np.nan
    history.times[101:] += 400 * 86_400 * 10**6
    reports.backtest(make_model(), history)
    assert "Time jumps 1 gap" in reports.text("#control")


def test_a_slow_logger_of_whole_seconds_has_no_gap(reports):
    history = reports.history(rows_with_bias())
    history.times[:] = history.times[0] + (np.arange(600) * 1.07).astype(int) * 10**6
    reports.backtest(make_model(), history)
    assert "Time jumps" not in reports.text("#control")


def test_a_wild_reading_does_not_flatten_the_chart(reports):
    rows = rows_with_bias()
    rows[100, 0] = 1e29
    test = reports.backtest(make_model(), reports.history(rows))
    plot = reports.page.locator("#control .plot").first
    assert f"up to {np.nanmax(test.scores.t2):.2g}" in plot.text_content()
    assert plot.locator("line.rule").first.evaluate(BOX)[2] < 0.8


@pytest.mark.parametrize("rows", [np.full((50, 5), np.nan), process_rows(1, 5)])
def test_data_that_cannot_be_scored(reports, rows):
    reports.backtest(make_model(), reports.history(rows))
    assert reports.text(".verdict.poor h2").startswith("No row could be scored")


@pytest.mark.parametrize(
    ("faults", "grade", "headline"),
    [
        (["300..380"], "good", "1 of 1 known fault raised an alarm, with no false alarm"),
        (["100..150", "300..380"], "caution", "1 of 2 known faults raised an alarm, with no false alarm"),
        (["100..150"], "poor", "0 of 1 known fault raised an alarm, with 1 false alarm"),
        (["330..380"], "poor", "0 of 1 known fault raised an alarm, with 1 false alarm"),
    ],
)
def test_the_verdict_on_known_faults(reports, faults, grade, headline):
    reports.backtest(make_model(period=None), reports.history(rows_with_bias(), period=None), faults)
    assert reports.text(".verdict h2") == headline and reports.count(f".verdict.{grade}") == 1
    assert reports.count("#faults tbody tr") == len(faults)
    assert "per 10,000 samples" in reports.text(".figures")


def test_names_stay_text(reports, tmp_path):
    words = replace(make_model().assessment, warnings=(NAMES[1],))
    model = make_model(columns=NAMES, units=(NAMES[3],) * 5, assessment=words)
    rows = process_rows(1500, 5, seed=1)
    for alarm in range(10):
        rows[100 + 130 * alarm : 120 + 130 * alarm, alarm % 5] += 15
    reports.backtest(model, reports.history(rows, NAMES), sources=[tmp_path / "<i>'.lwm"])
    for name in NAMES[:4]:
        assert name in reports.text("#alarm-list") and name in reports.text("#tags")
    assert NAMES[4] in reports.text("#tags")
    assert reports.page.title() == "Back-test report: <i>'.lwm"
    assert reports.count("img, script, [onerror], bdi *") == 0
    assert str(tmp_path) not in reports.path.read_text()
    for width in (TABLET["width"], 600):
        reports.page.set_viewport_size({"width": width, "height": 900})
        assert not reports.tab.overflows_sideways()


def test_a_million_rows_with_thousands_of_alarms_keep_the_one_great_peak(reports):
    rows = process_rows(1_000_000, 5, seed=1)
    rows.reshape(-1, 250, 5)[:, 100:110, 1] += 15
    rows[750_105, 3] += 1e4
    rows[100_000:200_000, 4] += 15
    test = reports.backtest(make_model(), reports.history(rows))
    assert len(test.episodes) > 3000
    assert reports.text(".verdict h2").startswith(f"{len(test.episodes):,} alarms")
    assert reports.text("article >> nth=0").count("raised 2025-03-09 16:21:") == 1
    assert reports.count("article:has-text('only its start is drawn')") == 1
    assert reports.count("article") == 40 and reports.count("#alarm-list tbody tr") == 500
    path = reports.page.locator("#control path.statistic").first.get_attribute("d")
    points = np.array(path.strip("Mz").split(), int).reshape(-1, 2) / 4000
    across, down = points[points[:, 1].argmin()]
    assert across == pytest.approx(0.75, abs=0.002) and down < 0.05
