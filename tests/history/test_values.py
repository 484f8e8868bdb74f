import numpy as np
import pytest

from lagwatch.shared_format import InputError
from tests.support.exports import TAGS, VALUES, assert_table, moments, records, wide, with_cell, with_holes

CLEAN = wide()


def grouped(thousands, mark):
    return lambda value: f"{value:,.3f}".translate({ord(","): thousands, ord("."): mark})


@pytest.mark.parametrize("marks", [",.", ".,", " ,", "\u00a0,", "\u202f,", "'.", "\u2019."])
@pytest.mark.parametrize("separator", ";\t")
def test_thousands(read, marks, separator):
    assert_table(read(wide(number=grouped(*marks), separator=separator)))


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("+1250.5", 1250.5),
        ("\u22123.5", -3.5),
        ("1.2505E+03", 1250.5),
        ('"1,23,456.5"', 123456.5),
        (" 7 ", 7),
        (".5", 0.5),
        ("\uff11\uff12\uff0e5", 12.5),
    ],
)
def test_spellings(read, cell, value):
    assert read(with_cell(CLEAN, 40, 1, cell)).values[40:41][0, 0] == value


@pytest.mark.parametrize(
    "word",
    [
        "Bad Input",
        "I/O Timeout",
        "#N/A",
        "-1.#IND",
        "NaN",
        "inf",
        "-inf",
        "Off",
        "Scan Off",
        "???",
        "-",
        "NULL",
        "3.4028235E+38",
        "[-11059] No Good Data",
        "12 bar",
        "1_0",
    ],
)
def test_a_state_word_is_missing_even_late_in_a_large_file(read, tiny_blocks, word):
    history = read(with_cell(CLEAN, 55, 2, word))
    assert_table(history, with_holes((55, 1)))
    assert history.missing == {"TI102": 1}


def test_a_tag_that_starts_with_state_words_is_still_a_tag(read, tiny_blocks):
    lines = CLEAN
    for row in range(40):
        lines = with_cell(lines, row, 2, "Off")
    assert_table(read(lines), with_holes((slice(40), 1)))


@pytest.mark.parametrize("states", [("Off", "On"), ("FALSE", "TRUE"), ("false", "1")])
def test_switches(read, states):
    lines = [CLEAN[0] + ",Pump", *(f"{line},{states[at % 2]}" for at, line in enumerate(CLEAN[1:]))]
    known = {"tags": (*TAGS, "Pump"), "switches": {"Pump"}} if states[1] == "1" else None
    assert_table(
        read(lines, wanted=known), np.column_stack([VALUES, np.arange(60) % 2]), tags=(*TAGS, "Pump")
    )


def test_off_throughout_is_zero_only_for_a_known_switch(read):
    lines = [CLEAN[0] + ",X", *(line + ",Off" for line in CLEAN[1:])]
    assert np.isnan(read(lines, wanted={"tags": ["X"]}).values[:]).all()
    assert not read(lines, wanted={"tags": ["X"], "switches": ["X"]}).values[:].any()


def column(cells, separator=";"):
    return [
        f"time{separator}A",
        *(f"{time}{separator}{cell}" for time, cell in zip(moments(len(cells)), cells, strict=True)),
    ]


@pytest.mark.parametrize("mark", ".,")
def test_a_mark_that_may_be_either_is_refused(read, mark):
    lines = column([f"1{mark}234", "987"] * 10)
    with pytest.raises(InputError, match="--decimal"):
        read(lines)
    same, other = ("point", "comma") if mark == "." else ("comma", "point")
    assert read(lines, decimal=same).values[:1] == 1.234
    assert read(lines, decimal=other).values[:1] == 1234


def test_three_decimals_throughout_are_decimals(read):
    assert read(column(["1,234", "2,345"] * 5)).values[:1] == 1.234
    assert read(column(["1.234", "2.345"] * 5)).values[:1] == 1.234
    with pytest.raises(InputError, match="--decimal"):
        read(column(['"1,234"', '"2,345"'] * 5, ","))


def test_the_last_row_may_settle_the_mark(read, tiny_blocks):
    values = read(column(["1.234", "987"] * 30 + ["12,5"])).values[:]
    assert values[[0, 1, 60], 0].tolist() == [1234, 987, 12.5]


@pytest.mark.parametrize(("usual", "late"), [("12,5", "12.5"), ("12.5", "12,5")])
def test_mixed_marks_are_refused(read, tiny_blocks, usual, late):
    with pytest.raises(InputError, match=f"line 62 has '{late}'"):
        read(column([usual] * 60 + [late]))


def test_a_late_thousands_point_is_not_a_fraction(read, tiny_blocks):
    assert read(column(["912,5"] * 60 + ["1.234"])).values[60:] == 1234


def with_quality(heading, good, bad):
    rows = (
        f"{tag},{time},{0 if at == 151 else value},{bad if at == 151 else good}"
        for at, (tag, time, value) in enumerate(records())
    )
    return [f"tag,time,value,{heading}", *rows]


@pytest.mark.parametrize(
    ("heading", "good", "bad"),
    [
        ("quality", 192, 0),
        ("quality", 192, 24),
        ("quality", 216, 64),
        ("quality", 192, 500),
        ("quality", 192, 516),
        ("quality", "0xC0", "0x18"),
        ("quality", 128, 0),
        ("quality", "192.0", "0.0"),
        ("quality", "1.92E+02", "0.00E+00"),
        ("StatusCode", 0, 2147483648),
        ("StatusCode", 0, -2144272384),
        ("StatusCode", "0x00000000", "0x40900000"),
        ("quality", "Good", "Bad_NotConnected"),
        ("quality", "Good (Local Override)", "Uncertain"),
        ("quality", "OK", "Comm Fail"),
        ("status", 0, -246),
        ("status", "", "E"),
        ("quality", 1, 0),
        ("quality", "True", "False"),
        ("Validity", 1, 0),
        ("IsGood", "TRUE", "FALSE"),
        ("Questionable", "False", "True"),
        ("confidence", 100, 0),
    ],
)
def test_bad_quality_is_missing(read, tiny_blocks, heading, good, bad):
    history = read(with_quality(heading, good, bad))
    assert_table(history, with_holes((50, 1)))
    assert history.missing == {"TI102": 1}


def test_unknown_quality_codes_need_the_option(read):
    with pytest.raises(InputError, match="--good-quality"):
        read(with_quality("quality", 7, 9))
    assert_table(read(with_quality("quality", 7, 9), good_quality="7,8"), with_holes((50, 1)))


@pytest.mark.parametrize("heading", ["{}_Quality", "{}.Q", "{} (status)", "Quality"])
def test_quality_beside_each_tag(read, heading):
    header = "time," + ",".join(f"{tag},{heading.format(tag)}" for tag in TAGS)
    lines = [header, *wide(number=lambda value: f"{value},192")[1:]]
    assert_table(read(with_cell(lines, 9, 4, "0")), with_holes((9, 1)))


@pytest.mark.parametrize(
    ("header", "good", "bad"),
    [
        ([f"time,{','.join(f'{tag},{tag}_status' for tag in TAGS)}"], "0", "2147483648"),
        (["time,FI101,Sts_00,TI102,Sts_01,PI103,Sts_02"], "", "E"),
        (["time,FI101,,TI102,,PI103,", ",Value,Quality,Value,Quality,Value,Quality"], "192", "0"),
    ],
)
def test_other_forms_of_quality_beside_each_tag(read, header, good, bad):
    lines = with_cell(wide(number=lambda value: f"{value},{good}"), 9, 4, bad)
    assert_table(read([*header, *lines[1:]]), with_holes((9, 1)))


def test_a_first_row_of_state_words_is_kept_without_text_times(read):
    lines = [line.partition(",")[2] for line in with_cell(with_cell(CLEAN, 0, 1, "Bad"), 0, 2, "Bad")]
    assert_table(read(lines), with_holes((0, slice(2))), times=None)


def test_one_quality_for_the_row(read):
    lines = [CLEAN[0] + ",Quality", *(line + ",Good" for line in CLEAN[1:])]
    assert_table(read(with_cell(lines, 9, 4, "Bad")), with_holes((9, slice(None))))


def test_a_status_of_zeros_and_ones_is_a_tag(read):
    lines = [CLEAN[0] + ",FI101_Status", *(f"{line},{at % 2}" for at, line in enumerate(CLEAN[1:]))]
    assert read(lines).tags == (*TAGS, "FI101_Status")
