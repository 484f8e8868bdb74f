import gzip

import numpy as np
import pytest

from lagwatch.shared_format import InputError
from tests.support.exports import (
    TAGS,
    TIMES,
    VALUES,
    assert_table,
    micros,
    records,
    serial,
    wide,
    with_cell,
    with_holes,
)

HEAD, *BODY = CLEAN = wide()
UNTIMED = [line.partition(",")[2] for line in CLEAN]


def german(value):
    return repr(value).replace(".", ",")


def pairs(header, cells):
    rows = zip(TIMES, VALUES.tolist(), strict=True)
    return [header, *(",".join(cells(moment, value) for value in row) for moment, row in rows)]


SAME = {
    "tabs": wide(separator="\t"),
    "pipes": wide(separator="|"),
    "spaces": wide(separator=" "),
    "spaces and decimal commas": wide(separator="  ", number=german),
    "spaces under date and time": wide(separator=" ", heading="Date Time"),
    "aligned with a rule": [wide(separator="    ")[0], "---- ---- ---- ----", *wide(separator="    ")[1:]],
    "spaces and an unnamed time": wide(separator=" ", heading=""),
    "epoch under an unknown heading": wide(heading="Wann", time=lambda moment: str(micros(moment) // 1000)),
    "spaces and month names": wide(separator="   ", time=lambda moment: f"{moment:%d %b %Y %T}"),
    "list of tags first": ["Tag,Description,Units,Min,Max", *(f"{tag},x,,0,100" for tag in TAGS), "", *CLEAN],
    "value and quality suffixes": [
        "time," + ",".join(f"{tag}.Value,{tag}.Quality" for tag in TAGS),
        *wide(number=lambda value: f"{value},Good")[1:],
    ],
    "long with a description as name": [
        "Name,Tag,Time,Value",
        *(f"A {a},{a},{b},{c}" for a, b, c in records()),
    ],
    "padded": wide(separator=" , "),
    "padded quotes": [", ".join(f'"{cell}"' for cell in line.split(",")) for line in CLEAN],
    "all quoted": [",".join(f'"{cell}"' for cell in line.split(",")) for line in CLEAN],
    "quoted decimal commas": wide(number=lambda value: f'"{german(value)}"'),
    "sep line": ["sep=;", *wide(separator=";")],
    "trailing separators": [line + "," for line in CLEAN],
    "trailing on the header": [HEAD + ",,", *BODY],
    "trailing on the rows": [HEAD, *(line + "," for line in BODY)],
    "trailing on some rows": [HEAD, *(line + "," * (at % 3) for at, line in enumerate(BODY))],
    "leading separators": ["," + line for line in CLEAN],
    "titles": ["Report,Unit 4,Area,North", "From,2025-03-14 10:00", "Interval,60", "", *CLEAN],
    "dated title": ["2025-03-15 08:00:00", "Trend export", *CLEAN],
    "padded title": ["Trend export,,,", ",,,", *CLEAN],
    "comments": ["# made by, the, historian, today", "# " + HEAD, *BODY],
    "descriptions": [HEAD, "Description,Feed,Outlet,Head", "Min,0,0,0", "Max,2000,100,10", *BODY],
    "tags above a value row": ["Tag,FI101,TI102,PI103", "Timestamp,Value,Value,Value", *BODY],
    "blank lines": [row for line in CLEAN for row in (line, "")],
    "footers": [*CLEAN, "", "Average,1250.1,84.2,3.2", "60 rows", "Exported 2025-03-15 08:00 by shift B"],
    "dated footer": [*CLEAN, "2025-03-15 08:00:00"],
    "joined files": [*CLEAN[:30], "\ufeff" + HEAD, *CLEAN[30:]],
    "unnamed time": wide(heading=""),
    "time last": [",".join([*line.split(",")[1:], line.split(",")[0]]) for line in CLEAN],
    "pandas index": ["," + HEAD, *(f"{at},{line}" for at, line in enumerate(BODY))],
    "row numbers": ["No.," + HEAD, *(f"{at + 1},{line}" for at, line in enumerate(BODY))],
    "text column": [HEAD + ",Mode", *(line + ",Auto" for line in BODY)],
    "comment over two lines": [HEAD + ",Note", BODY[0] + ',"a, b\nc"', *(line + "," for line in BODY[1:])],
    "inch mark": [HEAD + ",Note", BODY[0] + ',6" pipe', *(line + "," for line in BODY[1:])],
    "same column twice": [line + "," + line.split(",")[1] for line in CLEAN],
    "local time beside UTC": [
        "Local time,Time (UTC),FI101,TI102,PI103",
        *(f"{line.replace(' 10:', ' 11:')[:19]},{line}" for line in BODY),
    ],
    "crlf and bom": ("\ufeff" + "\r\n".join(CLEAN)).encode(),
    "cr": "\r".join(CLEAN).encode(),
    "cr cr lf": "\r\r\n".join(CLEAN).encode(),
    "gzip": gzip.compress("\n".join(CLEAN).encode()),
    "pi datalink pairs": pairs("FI101,,TI102,,PI103,", lambda moment, value: f"{moment},{value}"),
    "wincc trend": pairs(
        ",".join(f"{tag} Time,{tag} ValueY" for tag in TAGS), lambda moment, value: f"{moment},{value}"
    ),
    "kepware wide": pairs(
        ",".join(f"{tag}_NAME,{tag}_NUMERICID,{tag}_VALUE,{tag}_TIMESTAMP,{tag}_QUALITY" for tag in TAGS),
        lambda moment, value: f"name,0,{value},{moment},192",
    ),
    "kepware narrow": [
        "id,_NAME,_NUMERICID,_VALUE,_TIMESTAMP,_QUALITY",
        *(f"{at},{tag},0,{value},{time}.000,192" for at, (tag, time, value) in enumerate(records())),
    ],
    "pi long": [
        "tag,time,value,status,questionable,substituted,annotated",
        *(f"{tag},{time:%d-%b-%y %H:%M:%S},{value},0,False,False,False" for tag, time, value in records()),
    ],
    "ip21": [
        "NAME       IP_TREND_TIME          IP_TREND_VALUE  IP_TREND_QSTATUS",
        "---------- ---------------------- --------------  ----------------",
        *(f"{tag}  {time:%d-%b-%y %H:%M:%S}.0   {value}  Good".upper() for tag, time, value in records()),
    ],
    "ignition": [
        "tagpath,intvalue,floatvalue,stringvalue,dataintegrity,t_stamp",
        *(f"{tag},,{value},,192,{micros(time) // 1000}" for tag, time, value in records()),
    ],
    "influx": [
        "#group,false,false,true,true,false,false,true,true,true",
        "#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,dateTime:RFC3339,double,string,string,string",
        "#default,_result,,,,,,,,",
        ",result,table,_start,_stop,_time,_value,_field,_measurement,sensor",
        *(
            f",,0,2025-03-14T00:00:00Z,2025-03-15T00:00:00Z,{time:%FT%TZ},{value},value,plant,{tag}"
            for tag, time, value in sorted(records(), key=lambda record: TAGS.index(record[0]))
        ),
    ],
    "wincc with events": [
        '"VarName";"TimeString";"VarValue";"Validity";"Time_ms"',
        *(
            f'"{tag}";"{time:%d.%m.%Y %T}";{german(value)};1;{german(serial(time) * 1e6)}'
            for tag, time, value in records()
        ),
        '"$RT_OFF$";"14.03.2025 11:07:13";0;2;45730463344,9',
        '"$RT_COUNT$";181;;;',
    ],
    "long with unknown headings": ["Wann,Was,Wieviel", *(f"{b},{a},{c}" for a, b, c in records())],
    "long without a header": [f"{tag},{time},{value},192" for tag, time, value in records()],
}


@pytest.mark.parametrize("form", SAME)
def test_reads_like_the_clean_file(read, form):
    history = read(SAME[form])
    assert_table(history)
    assert history.period == 60


@pytest.mark.parametrize("form", SAME)
def test_reads_the_same_in_small_pieces(read, tiny_blocks, form):
    assert_table(read(SAME[form]))


@pytest.mark.parametrize(
    "lines",
    [
        [HEAD, ",kg/h,degC,bar", *BODY],
        [HEAD, "Units,kg/h,degC,bar", *BODY],
        [HEAD, "[UTC],[kg/h],[degC],[bar]", *BODY],
        [",kg/h,degC,bar", *CLEAN],
        [",FI101,TI102,PI103", "Time,kg/h,degC,bar", *BODY],
        [
            "tag,time,value,uom",
            *(f"{a},{b},{c},{('kg/h', 'degC', 'bar')[TAGS.index(a)]}" for a, b, c in records()),
        ],
    ],
)
def test_keeps_units(read, lines):
    history = read(lines)
    assert_table(history)
    assert history.units == ("kg/h", "degC", "bar")


def test_unit_in_a_heading_stays_in_the_name_but_does_not_stop_a_match(read):
    lines = wide(tags=("FI101 [kg/h]", "TI102 (°C)", "PI103"))
    assert read(lines).tags[0] == "FI101 [kg/h]"
    history = read(lines, wanted={"tags": TAGS})
    assert_table(history)
    assert history.units == ("kg/h", "°C", "")


@pytest.mark.parametrize(
    "tags", [("101", "102", "103"), ("A", "C", "F"), ("Value", "Residence time", "Quality")]
)
def test_odd_names_are_still_tags(read, tags):
    assert_table(read(wide(tags=tags)), tags=tags)


def test_no_time_column(read):
    history = read([*UNTIMED[:20], "", UNTIMED[0], *UNTIMED[20:], "Total,1,2", ""], period=5)
    assert_table(history, times=None)
    assert history.period == 5
    assert_table(read(UNTIMED[1:]), times=None, tags=("x0", "x1", "x2"))
    assert_table(read(["0,1,2", *UNTIMED[1:]]), times=None, tags=("0", "1", "2"))


def test_a_row_of_empty_cells_is_a_sample_where_there_are_no_times(read):
    lines = [*UNTIMED[:8], ",,", *UNTIMED[9:]]
    assert_table(read(lines), with_holes((7, slice(None))), times=None)


def test_a_totaliser_is_not_an_epoch(read):
    history = read(["FQ1,TI102", *(f"{1_700_000_000 + 9 * row},84.{row}" for row in range(30))])
    assert history.tags == ("FQ1", "TI102")


def test_a_cut_off_last_row_is_left_out(read):
    for length in (8, 19, 23, 30):
        history = read("\n".join([*CLEAN[:-1], CLEAN[-1][:length]]).encode())
        assert_table(history, VALUES[:-1], TIMES[:-1])
        assert "line 61" in history.notes[0]


@pytest.mark.parametrize("lost", [1, 3, 6, 8])
def test_a_quoted_file_that_is_cut_off(read, lost):
    assert_table(read("\n".join(SAME["all quoted"])[:-lost].encode()), VALUES[:-1], TIMES[:-1])


def test_a_last_number_that_is_cut_off_is_left_out(read):
    lines = wide(values=VALUES[:, ::-1], tags=TAGS[::-1])
    cut = lines[-1][: lines[-1].rindex(",") + 3]
    assert_table(read("\n".join([*lines[:-1], cut]).encode()), VALUES[:-1, ::-1], TIMES[:-1], TAGS[::-1])


def test_small_files_that_do_not_fit_in_memory_together(read, tiny_blocks):
    assert_table(read(*([HEAD, *BODY[start : start + 5]] for start in range(0, 60, 5))))


def test_numbered_tags_of_a_long_table(read):
    lines = ["time,point_id,value", *(f"{b},{TAGS.index(a) + 7},{c}" for a, b, c in records())]
    assert_table(read(lines), tags=("7", "8", "9"))


def test_a_row_may_lack_its_empty_last_cells(read):
    lines = [line.rstrip(",") for line in with_cell(CLEAN, 9, 3, "")]
    assert_table(read(lines), with_holes((9, 2)))


def test_state_words_with_spaces_in_a_whitespace_table(read):
    lines = with_cell(wide(separator=" "), 9, 3, "Bad Input", " ")
    assert_table(read(lines), with_holes((9, 1)))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([*CLEAN[:30], "time,TI102,FI101,PI103", *CLEAN[30:]], "line 31 is another header"),
        ([*CLEAN[:30], "time,A,B,C", *CLEAN[30:]], "line 31 is another header"),
        (with_cell(CLEAN, 9, 1, "1250,5"), "line 11 has 5 cells"),
        (wide(number=german), "line 2 has 7 cells"),
        (with_cell([HEAD, *(line + "," for line in BODY)], 9, 1, "1250,5"), "line 11 has 5 cells"),
        (["FI101", "Time,Value", f"{TIMES[0]},1", "TI102", "Time,Value", f"{TIMES[1]},2"], "another t"),
        ([",".join(cells) for cells in zip(*(line.split(",") for line in CLEAN), strict=True)], "transpose"),
        ([*CLEAN[:10], f"{TIMES[9]},84.1,3.2", *CLEAN[11:]], "line 11 has fewer cells"),
        (with_cell(CLEAN, 9, 1, '"1250.5'), "quotation mark"),
        (wide(tags=("FI101", "TI102", "FI101")), "named FI101"),
        ([HEAD, *(line if at % 3 == 0 else line[19:] for at, line in enumerate(BODY))], "values but no time"),
        ([], "empty"),
        ([HEAD], "no rows"),
        ("\n".join(CLEAN).encode("utf-16"), "--encoding"),
        ("\n".join(CLEAN).encode("utf-16-le"), "--encoding"),
        (gzip.compress("\n".join(CLEAN).encode())[:-30], "damaged"),
        (b"PAR1" + bytes(100), "damaged"),
        (b"PK\x03\x04" + bytes(100), "workbook"),
        pytest.param(b"1" * 2**23, "limit", id="long line"),
    ],
)
def test_refuses_with_the_cause(read, lines, message):
    with pytest.raises(InputError, match=rf"export0\.csv: .*{message}"):
        read(lines)


def test_a_bad_byte_late_in_the_file_names_the_option(read, tiny_blocks):
    lines = [*CLEAN, *[""] * 20_000, "Geprüft"]
    with pytest.raises(InputError, match="--encoding"):
        read("\n".join(lines).encode("cp1252"))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252", "gb18030", "utf-8-sig"])
def test_encodings(read, encoding):
    tags = ("FI101", "T°", "PI103")
    assert_table(read("\r\n".join(wide(tags=tags)).encode(encoding), encoding=encoding), tags=tags)


def test_one_file_for_each_tag(read):
    files = [wide(values=VALUES[:, [at]], tags=["Value"]) for at in range(3)]
    assert_table(read(*files), tags=("export0", "export1", "export2"))


def test_files_join_by_tag_and_time(read):
    early = wide(TIMES[:35], VALUES[:35, :2], tags=TAGS[:2])
    late = wide(TIMES[30:], VALUES[30:, 1::-1], tags=("ti102", "FI101"))
    other = wide(TIMES[10:], VALUES[10:, 2:], tags=TAGS[2:])
    history = read(early, late, other)
    assert_table(history, with_holes((slice(10), 2)))
    assert history.missing == {"PI103": 10}


def test_files_without_times_have_a_gap_between_them(read):
    history = read(UNTIMED, UNTIMED)
    assert_table(history, np.vstack([VALUES, [np.nan] * 3, VALUES]), times=None)
    assert history.missing == {}
    with pytest.raises(InputError, match="cannot join"):
        read(UNTIMED, CLEAN)


def test_files_in_other_units_are_refused(read):
    with pytest.raises(InputError, match=r"TI102 is in degC .* but degF"):
        read([HEAD, ",kg/h,degC,bar", *BODY[:30]], [HEAD, ",kg/h,degF,bar", *BODY[30:]])


def test_a_tag_of_the_same_name_on_several_assets(read):
    lines = [f"{asset},flow,{time},{value}" for asset, time, value in records()]
    assert_table(read(["asset,tag,time,value", *lines]))
    lines = [f"{tag[0] == 'F'},{tag[0] == 'T'},{time},{value}" for tag, time, value in records()]
    names = ("True.False", "False.True", "False.False")
    assert_table(read(["asset,tag,time,value", *lines]), tags=names)


def test_tags_are_matched_to_a_model(read):
    wanted = {"tags": ("pi103", "Spare", "FI101"), "optional": {"Spare"}}
    expected = np.column_stack([VALUES[:, 2], np.full(60, np.nan), VALUES[:, 0]])
    assert_table(read(CLEAN, wanted=wanted), expected, tags=wanted["tags"])
    assert_table(read(CLEAN, wanted={"tags": ("x0", "x1", "x2")}), tags=("x0", "x1", "x2"))
    with pytest.raises(InputError, match=r"FI110 is missing \(did you mean FI101"):
        read(CLEAN, wanted={"tags": ("FI110", "TI102")})


@pytest.mark.parametrize("separator", [";", "\t", " "])
def test_rows_with_another_separator_are_not_taken_for_a_footer(read, separator):
    long = ["tag,time,value", *(",".join(map(str, record)) for record in records())]
    for lines in (CLEAN, long, UNTIMED):
        with pytest.raises(InputError, match="line 56 has another separator"):
            read([*lines[:55], *(line.replace(",", separator) for line in lines[55:58])])


def test_a_footer_with_a_time_and_numbers_is_still_a_footer(read):
    assert_table(read([*wide(), "Printed 2025-03-15 08:00:00 page 1 of 1", "Rows: 60; tags: 3"]))


@pytest.mark.parametrize(
    ("above", "below", "cells"),
    [
        ("{tag},", "Timestamp,Value", "{time},{value}"),
        ("{tag},{tag}", "Timestamp,Value", "{time},{value}"),
        (",{tag}", "Timestamp,Value", "{time},{value}"),
        ("{tag},,", "Timestamp,Value,Quality", "{time},{value},Good"),
    ],
)
def test_tag_names_in_a_row_above_the_headings(read, above, below, cells):
    rows = [
        ",".join(cells.format(time=time, value=value) for value in row)
        for time, row in zip(TIMES, VALUES, strict=True)
    ]
    assert_table(read([",".join(above.format(tag=tag) for tag in TAGS), ",".join([below] * 3), *rows]))


def test_a_long_table_whose_names_change_case_loses_no_record(read):
    lines = [f"{tag if time < TIMES[30] else tag.lower()},{time},{value}" for tag, time, value in records()]
    assert_table(read(["tag,time,value", *lines], wanted={"tags": TAGS}))


def test_a_failed_match_says_what_the_file_has(read):
    with pytest.raises(InputError, match="no header; add a first row that names FI101"):
        read(wide()[1:], wanted={"tags": TAGS})
    with pytest.raises(InputError, match="other tags are Plant/Reactor/FI101"):
        read(wide(tags=[f"Plant/Reactor/{tag}" for tag in TAGS]), wanted={"tags": TAGS})


def test_values_with_their_units_are_refused(read):
    with pytest.raises(InputError, match="'FI101' has units in its cells"):
        read(wide(number=lambda value: f"{value} bar"), wanted={"tags": TAGS})
