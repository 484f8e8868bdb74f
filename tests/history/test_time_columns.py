from datetime import datetime, timedelta

import polars as pl
import pytest

from lagwatch.shared_format import InputError
from lagwatch.trainer.history import as_history
from tests.support.exports import TAGS, VALUES, assert_table, micros, moments, wide

# Through midnight and the turn of a year, with hours of one digit.
HOURS = moments(60, 3600, datetime(2024, 12, 31, 3))
SECONDS = moments(60, 7, datetime(2024, 12, 31, 23, 58))


@pytest.mark.parametrize(
    ("heading", "layout", "times"),
    [
        ("Year,Month,Day", "%Y,%-m,%-d", moments(60, 86_400, datetime(2025, 1, 1))),
        ("year,month,day,hour", "%Y,%-m,%-d,%-H", HOURS),
        ("Hour,Day,Month,Year", "%H,%d,%b,%Y", HOURS),
        ("Year,Month,Day,Hour,Min,Sec", "%Y,%-m,%-d,%-H,%-M,%-S", SECONDS),
        ("Year,Month,Day,Time", "%Y,%m,%d,%H:%M:%S", SECONDS),
        ("Date,Hour", "%d.%m.%Y,%-H", HOURS),
        ("Date,Hour,Minute,Second", "%Y%m%d,%-H,%-M,%-S", SECONDS),
        ("Date,Time", "%Y%m%d,%H%M%S", SECONDS),
        ("Date,Time", "%Y-%m-%d,%-H%M%S", HOURS),
        ("Time,Hour,Minute", "%Y-%m-%d %H:%M:%S,%-H,%-M", SECONDS),
        ("Time", "%Y%m%d%H", HOURS),
        ("Time", "%Y%m%d%H%M", HOURS),
        ("Time", "%d%b%Y:%H:%M:%S", SECONDS),
        ("Time", "%d-%b-%y %I.%M.%S.000000 %p", HOURS),
    ],
)
def test_times_in_parts_or_run_together(read, heading, layout, times):
    assert_table(read(wide(times, heading=heading, time=lambda at: f"{at:{layout}}")), times=times)


def test_parts_in_a_frame_of_floats():
    parts = {name: [float(getattr(at, name)) for at in HOURS] for name in ("year", "month", "day", "hour")}
    assert_table(as_history(pl.DataFrame(parts | dict(zip(TAGS, VALUES.T, strict=True)))), times=HOURS)


def test_an_impossible_part_is_refused(read):
    lines = wide(HOURS, heading="Year,Month,Day,Hour", time=lambda at: f"{at:%Y,%m,%d,%H}")
    with pytest.raises(InputError, match="line 62: cannot read the time '2025 13 01 00'"):
        read([*lines, "2025,13,01,00,1.5,2,3"])


def test_dotnet_ticks_are_not_nanoseconds(read):
    assert_table(read(wide(time=lambda at: str(10 * (micros(at) - micros(datetime.min))))))


def test_a_huge_count_of_unknown_form_is_refused(read):
    lines = wide(time=lambda at: f"{at:%y%m%d%H%M%S}")
    with pytest.raises(InputError, match=r"'250314100000'.*--time-format"):
        read(lines)
    assert_table(read(lines, time_format="%y%m%d%H%M%S"))


def test_an_offset_in_the_heading_counts_unless_a_zone_is_given(read):
    def shifted(hours):
        return wide(heading="Time (UTC+05:30)", time=lambda at: str(at + timedelta(hours=hours)))

    assert_table(read(shifted(5.5)))
    assert_table(read(shifted(1), timezone="Europe/Berlin"))


def test_a_column_of_offsets(read):
    def local(at):
        hours = 2 if at.minute < 30 else 1
        return f"{at + timedelta(hours=hours)},+0{hours}:00"

    assert_table(read(wide(heading="Time,UTC Offset", time=local)))


def test_a_tag_called_time_does_not_sort_the_rows(read):
    tags = ("FI101", "Time", "PI103")
    lines = [line.partition(",")[2] for line in wide(tags=tags)]
    with pytest.raises(InputError, match="goes up and down"):
        read(lines)
    assert_table(read(lines, time_column="none"), times=None, tags=tags)


def test_a_gap_in_plain_counts_is_not_given_a_date(read):
    history = read(wide([*range(30), *range(40, 70)]))
    assert history.notes[-1] == "a gap in time starts at 30"
