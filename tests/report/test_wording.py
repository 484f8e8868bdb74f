import pytest

from lagwatch.tools.report.wording import duration, moment, reading, short_name


@pytest.mark.parametrize(
    ("samples", "period", "text"),
    [
        (1, None, "1 sample"),
        (3, 0.01, "0.03 s"),
        (395, 1, "6 min 35 s"),
        (7199, 1, "2 h"),
        (500, 180, "1 d 1 h"),
    ],
)
def test_durations(samples, period, text):
    assert duration(samples, period) == text


def test_a_reading_shows_a_small_difference_at_a_high_level():
    assert [reading(101325.00712, 0.002), reading(41.01934, 1.7), reading(0, 0)] == [
        "101325.0071",
        "41.02",
        "0",
    ]


def test_moments_keep_only_the_decimals_that_they_need():
    texts = ["2025-03-01T10:00:00Z", "2025-03-01T10:00:20.400000Z", "1200"]
    assert list(map(moment, texts)) == ["2025-03-01 10:00:00", "2025-03-01 10:00:20.4", "row 1,200"]


def test_a_long_name_keeps_both_ends():
    name = short_name("Site/" + "x" * 300 + "/TIC101.PV", 32)
    assert len(name) == 32 and name.startswith("Site/") and name.endswith("/TIC101.PV")
