"""Random dialects, numbers and names read back exactly, and random damage never crashes the reader."""

import contextlib
import csv
import gzip
import io

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from lagwatch.shared_format import InputError
from lagwatch.shared_format.spreadsheet import as_text, from_text
from tests.support.exports import TAGS, assert_table, micros, moments, read_lines, wide

TIME_STYLES = [
    "%F %T.%f",
    "%FT%T.%fZ",
    "%d.%m.%Y %T,%f",
    "%m/%d/%Y %I:%M:%S.%f %p",
    "%d-%b-%y %T.%f",
    "epoch",
]
NAMES = [*TAGS, "Feed, total", "=A1", "流量", 'Line 6"', "a;b", "[default]Area/Flow", "-10 m"]
CELLS = st.floats(-1e12, 1e12) | st.integers(-5000, 5000).map(lambda whole: whole / 1000)


@st.composite
def tables(draw):
    tags = draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=4, unique=True))
    count = draw(st.integers(25, 40))
    values = np.random.default_rng(draw(st.integers(0, 99))).normal(0, 3000, (count, len(tags)))
    places = st.tuples(st.integers(1, count - 1), st.integers(0, len(tags) - 1))
    for place, value in draw(st.dictionaries(places, CELLS | st.just(np.nan), max_size=8)).items():
        values[place] = value
    return tags, moments(count, draw(st.sampled_from([0.01, 1, 60, 3600]))), values


@st.composite
def exports(draw, tags, times, values):
    style, mark = draw(st.sampled_from(TIME_STYLES)), draw(st.sampled_from(".,"))
    thousands, word = draw(st.sampled_from(["", ","])), draw(st.sampled_from(["", "Bad Input", "NaN"]))
    swap = str.maketrans(".,", ",.") if mark == "," else {}
    stamps = [str(micros(time) // 1000) if style == "epoch" else f"{time:{style}}" for time in times]
    cells = [
        [word if np.isnan(value) else f"{value:{thousands}}".translate(swap) for value in row]
        for row in values.tolist()
    ]
    names = list(map(as_text, tags))
    if draw(st.booleans()):
        header, groups = (
            ["Timestamp", *names],
            [[[stamp, *row]] for stamp, row in zip(stamps, cells, strict=True)],
        )
    else:
        header = ["Tag", "Timestamp", "Value", "Quality"]
        groups = [
            [[name, stamp, cell, "Good"] for name, cell in zip(names, row, strict=True)]
            for stamp, row in zip(stamps, cells, strict=True)
        ]
    rows = [row for group in draw(st.permutations(groups)) for row in group]
    for extra in draw(st.lists(st.sampled_from([header, [], rows[0]]), max_size=3)):
        rows.insert(draw(st.integers(len(tags), len(rows))), extra)
    titles = draw(st.sampled_from([[], [["Trend export"], []], [["From", stamps[0]], ["Rows", "40"]]]))
    footers = draw(st.sampled_from([[], [[], ["End of report"]]]))
    trailing = draw(st.sampled_from([[], [""]]))
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=draw(st.sampled_from(",;\t|")),
        lineterminator=draw(st.sampled_from(["\n", "\r\n"])),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    ).writerows(row + trailing for row in (*titles, header, *rows, *footers))
    data = text.getvalue().encode(draw(st.sampled_from(["utf-8", "utf-8-sig"])))
    return gzip.compress(data, mtime=0) if draw(st.booleans()) else data


@settings(max_examples=200)
@given(st.data())
def test_any_dialect_reads_back(tmp_path, data):
    tags, times, values = data.draw(tables())
    assert_table(read_lines(tmp_path, data.draw(exports(tags, times, values))), values, times, tags)


@settings(max_examples=40)
@given(st.data())
def test_any_dialect_reads_back_in_small_pieces(tmp_path, tiny_blocks, data):
    tags, times, values = data.draw(tables())
    assert_table(read_lines(tmp_path, data.draw(exports(tags, times, values))), values, times, tags)


@settings(max_examples=30)
@given(
    st.lists(
        st.from_regex(r"-?[0-9]{1,20}\.[0-9]{4,30}(e-?[0-9])?", fullmatch=True), min_size=3, max_size=30
    ),
    st.sampled_from(".,"),
)
def test_floats_parse_as_python_parses_them(tmp_path, texts, mark):
    for word in ([], ["Bad"]):  # a word sends the column through the other parser
        cells = [text.replace(".", mark) for text in texts] + word
        lines = ["time;A", *(f"{time};{cell}" for time, cell in zip(moments(len(cells)), cells, strict=True))]
        assert read_lines(tmp_path, lines).values[: len(texts)][:, 0].tolist() == list(map(float, texts))


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(st.integers(0, 400), st.integers(0, 40), st.text(',;"\n\r\t 019.:-/eT#\0é', max_size=6)),
        min_size=1,
        max_size=4,
    )
)
def test_damage_gives_a_table_or_a_message(tmp_path, edits):
    text = "\n".join(wide()[:10])
    for place, length, insert in edits:
        text = text[:place] + insert + text[place + length :]
    with contextlib.suppress(InputError):
        history = read_lines(tmp_path, text.encode())
        assert history.values[:].shape == (len(history), len(history.tags))
        assert history.times is None or (np.diff(history.times) > 0).all()


@given(st.text("'=+-@\t A1", max_size=5))
def test_a_name_stays_text_and_comes_back(name):
    assert not as_text(name).lstrip().startswith(tuple("=+-@"))
    assert from_text(as_text(name)) == name
