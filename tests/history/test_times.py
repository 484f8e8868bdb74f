import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from lagwatch.shared_format import InputError
from lagwatch.trainer.history import ReadOptions, parse_instant
from tests.support.exports import (
    TAGS,
    TIMES,
    VALUES,
    assert_table,
    micros,
    moments,
    readings,
    records,
    serial,
    wide,
    with_cell,
)

# Hourly, so that they pass through midnight and noon.
HOURS = moments(60, 3600)


def styled(layout, shift=0):
    return lambda moment: f"{moment + timedelta(hours=shift):{layout}}"


SPELLINGS = [
    *map(
        styled,
        [
            "%FT%TZ",
            "%FT%T.0000000Z",
            "%F %T UTC",
            "%F %H:%M",
            "%F %T,000",
            "%Y/%m/%d %T",
            "%Y.%m.%d %T",
            "%Y%m%d %T",
            "%Y%m%dT%H%M%SZ",
            "%Y%m%d%H%M%S",
            "%F_%H-%M-%S",
            "%d.%m.%Y %H.%M.%S",
            "%d.%m.%y %H:%M",
            "%d/%m/%Y %T",
            "%d-%m-%Y %T",
            "%d/%m/%y %H:%M",
            "%-m/%-d/%Y %-I:%M:%S %p",
            "%-m/%-d/%y %-I:%M%P",
            "%d-%b-%y %T.0",
            "%b %-d, %Y %-I:%M:%S %p",
            "%A, %B %-d, %Y %T",
            "%d. März %Y %T",
            "%d mars %Y %T",
            "%Y年%-m月%-d日 %T",
            "%T %d/%m/%Y",
        ],
    ),
    styled("%FT%T+01:00", 1),
    styled("%F %T.000 -0530", -5.5),
    styled("%F %T+02", 2),
    styled("%m/%d/%Y %T GMT-4", -4),
    styled("%a %b %d %T CET %Y", 1),
    styled("%FT%T+01:00[Europe/Berlin]", 1),
    lambda moment: f"{moment:%d/%m/%Y %H:%M}".removesuffix(" 00:00"),
    lambda moment: f"{moment - timedelta(1):%F} 24:00" if moment.hour == 0 else str(moment),
    lambda moment: str(micros(moment) // 10**6),
    lambda moment: str(micros(moment) / 10**6),
    lambda moment: f"{micros(moment) // 1000:,}",
    lambda moment: str(micros(moment)),
    lambda moment: str(micros(moment) * 1000),
    lambda moment: str(micros(moment) * 10 + 116_444_736_000_000_000),
    lambda moment: str(serial(moment)),
    lambda moment: f"{serial(moment):.5f}",
    lambda moment: f"{serial(moment):.8f}".replace(".", ","),
]


@pytest.mark.parametrize("spell", SPELLINGS, ids=lambda spell: spell(HOURS[0]))
def test_spellings(read, spell):
    assert_table(read(wide(HOURS, time=spell, separator=";")), times=HOURS)


@pytest.mark.parametrize(
    ("heading", "spell"),
    [
        ("Date;Time", styled("%d.%m.%Y;%T")),
        ("Time;Date", styled("%I:%M %p;%m/%d/%Y")),
        ("Date;Time", styled("%F 00:00:00;%T")),
        ("Date;Time", styled("%Y%m%d;%T")),
        ("Date;Time", lambda moment: f"{int(serial(moment))};{serial(moment) % 1:.9f}"),
        ("Date;Time", lambda moment: f"{int(serial(moment))};{moment:%T}"),
        ("Date;Time;Millitm", styled("%F;%T;0")),
    ],
)
def test_separate_date_and_time(read, heading, spell):
    assert_table(read(wide(HOURS, time=spell, separator=";", heading=heading)), times=HOURS)


@pytest.mark.parametrize(
    "spell", [str, lambda moment: repr(micros(moment) / 1e6), lambda moment: repr(serial(moment))]
)
def test_ten_milliseconds(read, spell):
    times = moments(60, 0.01)
    history = read(wide(times, time=spell))
    assert_table(history, times=times)
    assert history.period == 0.01


def test_wincc_faster_than_its_time_string(read):
    times = moments(60, 0.25)
    rows = (
        f"{tag};{time:%d.%m.%Y %T};{value};1;{serial(time) * 1e6:.4f}" for tag, time, value in records(times)
    )
    assert_table(read(["VarName;TimeString;VarValue;Validity;Time_ms", *rows]), times=times)


def test_elapsed_time_needs_a_unit_to_give_a_period(read):
    steps = [f"{row / 100:.2f}" for row in range(60)]
    assert read(wide(steps, heading="Time [s]")).period == 0.01
    assert read(wide(steps), time_format="h").period == 36
    history = read(wide(steps))
    assert_table(history, times=None)
    assert history.period is None


@pytest.mark.parametrize(
    ("layout", "option"),
    [
        ("%d/%m/%Y %H:%M", "%d/%m/%Y %H:%M"),
        ("%m/%d/%Y %T", "mdy"),
        ("%y-%m-%d %T", "ymd"),
        ("%d/%m/%y %T", "%d/%m/%Y %H:%M:%S"),
    ],
)
def test_day_or_month_is_never_guessed(read, layout, option):
    times = moments(60, 3600, datetime(2025, 3, 4))
    with pytest.raises(InputError, match="--time-format"):
        read(wide(times, time=styled(layout)))
    assert_table(read(wide(times, time=styled(layout)), time_format=option), times=times)


def test_a_late_row_or_another_file_settles_day_and_month(read, tiny_blocks):
    times = moments(60, 3600, datetime(2025, 3, 10, 14))
    head, *body = wide(times, time=styled("%m/%d/%Y %T"))
    assert_table(read([head, *body]), times=times)
    assert_table(read([head, *body[:30]], [head, *body[30:]]), times=times)


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        (with_cell(wide(), 9, 0, "2025-03-14 25:61:00"), {}, "line 11: cannot read the time"),
        (with_cell(wide(time=styled("%d/%m/%Y %T")), 9, 0, "03/14/2025 10:09:00"), {}, "different orders"),
        (wide(time=styled("%d/%m/%Y %T")), {"time_format": "%m/%d/%Y %H:%M:%S"}, "line 2: cannot read"),
        (wide(time=styled("%Y-%j %T")), {}, "--time-format"),
        (wide(moments(300), readings(300), time=styled("%F %I:%M")), {}, "12-hour clock"),
        (wide(time=styled("%T")), {}, "no date"),
        (wide(time=styled("%F %T CST")), {}, "--timezone"),
        (wide(), {"time_column": "tme"}, "did you mean time"),
        (
            wide(moments(60, 60, datetime(2025, 3, 30, 1, 30))),
            {"timezone": "Europe/Berlin"},
            "skip 2025-03-30 02:00",
        ),
    ],
)
def test_refusals(read, lines, options, message):
    with pytest.raises(InputError, match=message):
        read(lines, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"timezone": "Mars"},
        {"timezone": "localtime"},
        {"encoding": "x"},
        {"period": 0},
        {"hold": -1},
        {"time_format": "dd/MM"},
    ],
)
def test_bad_options(options):
    with pytest.raises(InputError, match="--" + next(iter(options)).replace("_", "-")):
        ReadOptions(**options)


def test_the_zone_applies_only_to_times_without_one(read, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    time.tzset()
    try:
        assert_table(read(wide()))
    finally:
        monkeypatch.undo()
        time.tzset()
    assert_table(read(wide(time=styled("%F %T", 1)), timezone="Europe/Berlin"))
    assert_table(read(wide(time=styled("%F %T", 5.5)), timezone="+05:30"))
    assert_table(read(wide(time=styled("%FT%TZ")), timezone="Europe/Berlin"))
    assert_table(read(wide(heading="Time (UTC)"), timezone="Europe/Berlin"))
    assert_table(read(wide(time=lambda moment: str(micros(moment))), timezone="Europe/Berlin"))


def berlin(moment):
    return f"{moment.replace(tzinfo=UTC).astimezone(ZoneInfo('Europe/Berlin')):%F %T}"


AUTUMN = moments(60, 300, datetime(2025, 10, 25, 23))
HEAD, *NIGHT = wide(AUTUMN, time=berlin)
LONG = [f"{tag},{berlin(moment)},{value}" for tag, moment, value in records(AUTUMN)]


@pytest.mark.parametrize(
    "lines",
    [
        [HEAD, *NIGHT],
        [HEAD, *NIGHT[::-1]],
        ["tag,time,value", *LONG],
        ["tag,time,value", *sorted(LONG, key=lambda line: TAGS.index(line[:5]))],
    ],
)
def test_the_doubled_hour_needs_a_zone(read, lines):
    with pytest.raises(InputError, match="--timezone"):
        read(lines)
    assert_table(read(lines, timezone="Europe/Berlin"), times=AUTUMN)


def test_the_doubled_hour_is_seen_though_no_times_clash(read):
    jittered = [moment + timedelta(seconds=at) for at, moment in enumerate(AUTUMN)]
    with pytest.raises(InputError, match="--timezone"):
        read(wide(jittered, time=berlin))


def test_a_doubled_hour_that_was_sorted_is_refused(read):
    with pytest.raises(InputError, match="comes twice"):
        read([HEAD, *sorted(NIGHT)], timezone="Europe/Berlin")


def test_one_pass_through_the_doubled_hour_is_left_out(read):
    history = read([HEAD, *NIGHT[:24], *NIGHT[36:]], timezone="Europe/Berlin")
    assert_table(history, np.vstack([VALUES[:12], [np.nan] * 3, VALUES[36:]]), [*AUTUMN[:13], *AUTUMN[36:]])


def test_a_year_of_hourly_local_time(read):
    times, values = moments(9000, 3600, datetime(2025, 1, 1)), readings(9000)
    assert_table(read(wide(times, values, time=berlin), timezone="Europe/Berlin"), values, times)


def test_instants_in_options():
    assert parse_instant("2025-03-14 11:00", "Europe/Berlin") == micros(TIMES[0])
    for text in ("04/03/2025", "2025-10-26 02:30", "2025-03-30 02:30"):
        with pytest.raises(InputError):
            parse_instant(text, "Europe/Berlin")
