"""Files in which values could go to the wrong tag or time, or lose their quality, with no error."""

from datetime import timedelta

import numpy as np
import pytest

from lagwatch.shared_format import InputError
from tests.support.exports import (
    START,
    TAGS,
    TIMES,
    VALUES,
    assert_table,
    records,
    wide,
    with_holes,
)

CLEAN = wide()


def by_row(*head, row):
    """`row` is a format of the time t, the next time, the values a, b and c, and n from 1."""
    return [
        *head,
        *(
            row.format(n=n, t=time, later=time + timedelta(minutes=1), a=a, b=b, c=c)
            for n, (time, (a, b, c)) in enumerate(zip(TIMES, VALUES.tolist(), strict=True), 1)
        ),
    ]


def by_record(head, row, rows=None):
    return [head, *(row.format(tag=tag, t=time, v=value) for tag, time, value in rows or records())]


@pytest.mark.parametrize(
    ("head", "row"),
    [
        ("Time,FI101,TI102,Time,PI103", "{t},{a},{b},{later},{c}"),
        ("Time,FI101,TI102,,Time.1,PI103", "{t},{a},{b},,{later},{c}"),
        ("No,Time,FI101,TI102,Time,PI103", "{n},{t},{a},{b},{later},{c}"),
        ("FI101,TI102,Time,PI103,Time", "{a},{b},{t},{c},{later}"),
        ("Date,Time,FI101,TI102,Date,Time,PI103", "{t:%F,%T},{a},{b},{later:%F,%T},{c}"),
        ("Time,FI101,Unit,Time,TI102,Unit,Time,PI103,Unit", "{t},{a},t/h,{t},{b},C,{later},{c},bar"),
        ("Tag,Time,Value," * 3, "FI101,{t},{a},TI102,{t},{b},PI103,{later},{c},"),
    ],
)
def test_tables_side_by_side_keep_their_own_times(read, head, row):
    expected = np.full((61, 3), np.nan)
    expected[:-1, :2], expected[1:, 2] = VALUES[:, :2], VALUES[:, 2]
    assert_table(read(by_row(head, row=row)), expected, [*TIMES, START + timedelta(hours=1)])


@pytest.mark.parametrize(
    "lines",
    [
        by_row("Time,FI101,TI102,PI103,Time", row="{t},{a},{b},{c},{t}"),
        by_row("FI101,Time,TI102,Inserted,PI103", row="{a},{t},{b},{later},{c}"),
        by_row("Batch Start,Logged At,FI101,TI102,PI103", row="2025-03-14 09:00:00,{t},{a},{b},{c}"),
        by_row("ServerTimestamp,SourceTimestamp,FI101,TI102,PI103", row="{later},{t},{a},{b},{c}"),
        by_row("FI101,,TI102,,PI103,", ",".join(["Number of Values:,60"] * 3), row="{t},{a},{t},{b},{t},{c}"),
        by_row("SeqNo,time,FI101,TI102,PI103", row="{n},{t},{a},{b},{c}"),
        by_row("reactor_ndx,FI101,TI102,PI103,t_stamp", row="{n},{a},{b},{c},{t}"),
        by_row("Time (Europe/Berlin),FI101,TI102,PI103", row="{t:%F 11:%M},{a},{b},{c}"),
        by_row("time,FI101,TI102,PI103", row="{t:%F 오전 %I:%M:%S},{a},{b},{c}"),
        by_record("Site,Instrument,Time,Result", "North,{tag},{t},{v}"),
        by_record("Instrument,Batch,Time,Result", "{tag},B{t.minute},{t},{v}"),
        by_record("device,measure_name,time,measure_value::double", "plc,{tag},{t},{v}"),
        by_record("tag,time,intvalue,floatvalue", "{tag},{t},{v:.0f},{v}"),
        by_record("tag,time,realvalue,doublevalue", "{tag},{t},0,{v}"),
        [
            line.replace("X,", "High," if ":07:" in line else "Normal,")
            for line in by_record("Alarm,tag,time,value", "X,{tag},{t},{v}")
        ],
        by_record("Repère,Horodatage,Valeur,Qualité", "{tag},{t},{v},Bonne"),
    ],
)
def test_reads_like_the_clean_file(read, lines):
    assert_table(read(lines))


def test_a_column_of_values_that_starts_empty_is_read(read):
    counters = [(f"M{number}", time, 7) for number in range(9) for time in TIMES]
    lines = (
        by_record("tag,time,long_v,dbl_v", "{tag},{t},{v},", counters) + by_record("", "{tag},{t},,{v}")[1:]
    )
    assert_table(read(lines, wanted={"tags": TAGS}))


@pytest.mark.parametrize(
    ("heading", "good", "bad"),
    [
        ("{} Quality Code", 192, 0),
        ("{}Quality", 192, 0),
        ("Quality {}", "Good", "Bad"),
        ("{}_Flag", "Good", "Uncertain"),
    ],
)
def test_quality_that_names_its_tag_in_other_words(read, heading, good, bad):
    lines = by_row(f"time,FI101,{heading.format('FI101')},TI102,PI103", row=f"{{t}},{{a}},{good},{{b}},{{c}}")
    lines[6] = lines[6].replace(f",{good},", f",{bad},")
    assert_table(read(lines), with_holes((5, 0)))


@pytest.mark.parametrize(("heading", "good", "bad"), [("State", "Good", "Bad"), ("QualityID", "192", "0")])
def test_quality_under_another_heading_of_a_long_table(read, heading, good, bad):
    lines = by_record(f"tag,time,value,{heading}", "{tag},{t},{v}," + good)
    lines[16] = lines[16].removesuffix(good) + bad
    assert_table(read(lines), with_holes((5, 0)))


def test_a_text_beside_one_tag_does_not_name_tags(read):
    lines = by_row("time,FI101,Product", row="{t},{a},Grade A")
    lines[30:] = [line.replace("Grade A", "Grade B") for line in lines[30:]]
    assert_table(read(lines), VALUES[:, :1], tags=TAGS[:1])
    assert read(by_row("time,FI101,PI103", row="{t},{a} kg/h,{c}")).tags == ("PI103",)


def test_settings_above_a_table_without_times_are_not_its_rows(read):
    lines = by_row("Rate,100", "Channels,3", "Gain,2", "", ",".join(TAGS), row="{a},{b},{c}")
    assert_table(read(lines), times=None)


@pytest.mark.parametrize("negative", ["({})", "{}-", "\u2013{}"])
def test_negative_numbers_as_spreadsheets_write_them(read, negative):
    values = VALUES - [1250, 0, 10]
    assert_table(
        read(wide(values=values, number=lambda v: negative.format(-v) if v < 0 else repr(v))), values
    )


@pytest.mark.parametrize("percent", ["{!r}%", "{!r} %", "{!r}\u00a0%"])
def test_percentages_are_read_as_shown(read, percent):
    assert_table(read(wide(number=percent.format)), VALUES)


def one_tag(column):
    times = [time + timedelta(seconds=20 * column) for time in TIMES]
    return wide(times, VALUES[:, column : column + 1], tags=["PV"])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([one_tag(0), one_tag(1)], "PV has several runs of rows"),
        ([[*one_tag(0), "TI102", *one_tag(1)[1:]]], "PV has several runs of rows"),
        ([CLEAN[:31], CLEAN[31:]], "export1.csv has no header"),
        (
            [[*by_record("tag,time,value,unit", "{tag},{t},{v},bar"), "PI103,2025-03-14 11:00,320,kPa"]],
            "in bar .* kPa",
        ),
        ([by_record("Tag,Time,Mean,Max", "{tag},{t},{v},{v}")], "a column Tag beside a column Value"),
        ([[f'"{line}"' for line in CLEAN]], "all in one cell"),
        ([wide(time=lambda time: f"{time:%M:%S}.0")], "how Excel saves"),
        ([["<html>", "<p>Sign in</p>"]], "starts with '<html>'"),
    ],
)
def test_refuses_with_the_cause(read, files, message):
    with pytest.raises(InputError, match=message):
        read(*files)


def test_rows_of_one_tag_may_be_dealt_over_files_or_sorted_by_value(read):
    head, *body = CLEAN
    assert_table(read([head, *body[::2]], [head, *body[1::2]]))
    assert_table(read([head, *(body[row] for row in np.argsort(VALUES[:, 0]))]))


def test_a_tag_that_is_bad_throughout_shares_the_others_quality_scheme(read):
    lines = by_row("time,FI101,FI101Quality,TI102,TI102Quality,PI103", row="{t},{a},192,{b},0,{c}")
    assert_table(read(lines, wanted={"tags": TAGS}), with_holes((slice(None), 1)))


def test_a_record_may_lack_its_unit(read):
    lines = by_record("tag,time,value,unit", "{tag},{t},{v},bar")
    lines[1], lines[9] = lines[1].replace("bar", ""), lines[9].replace("bar", "NULL")
    assert_table(history := read(lines))
    assert history.units == ("bar",) * 3
