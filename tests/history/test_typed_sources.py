import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from lagwatch.shared_format import InputError
from lagwatch.trainer.history import ReadOptions, as_history, read_history
from tests.support.exports import TAGS, TIMES, VALUES, assert_table, records, with_holes

HEADER = ["time", *TAGS]
ROWS = [[time, *row] for time, row in zip(TIMES, VALUES.tolist(), strict=True)]
POLARS = pl.DataFrame(ROWS, schema=HEADER, orient="row")
PANDAS = pd.DataFrame(ROWS, columns=HEADER)


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"


@pytest.mark.parametrize(
    "rows",
    [
        [HEADER, *ROWS],
        [
            ["Unit 4"],
            [],
            *([None, *row] for row in (HEADER, [None, "kg/h", "degC", "bar"], *ROWS)),
            [None, "Sum", 1, 2, 3],
        ],
        [["Date", "Time", *TAGS], *([row[0].date(), row[0].time(), *row[1:]] for row in ROWS)],
        [
            HEADER,
            *([f"{row[0]:%d.%m.%Y %T}", *(str(cell).replace(".", ",") for cell in row[1:])] for row in ROWS),
        ],
        [
            HEADER,
            *([*row[:3], str(row[3]).replace(".", ",") if at % 2 else row[3]] for at, row in enumerate(ROWS)),
        ],
        [["Tag", "Time", "Value", "Quality"], *([*record, 192] for record in records())],
    ],
)
def test_workbooks(tmp_path, rows):
    assert_table(read_history(workbook(tmp_path, Cover=[["Made", 2025]], Data=rows)))


def test_words_and_errors_in_a_workbook_are_missing(tmp_path):
    rows = [list(row) for row in ROWS]
    rows[50][1], rows[51][2] = "Bad Input", "#DIV/0!"
    assert_table(read_history(workbook(tmp_path, Data=[HEADER, *rows])), with_holes((50, 0), (51, 1)))


def test_dates_that_excel_half_converted_are_refused(tmp_path):
    rows = [HEADER, [TIMES[0].replace(month=12, day=3), 1, 2, 3], ["13/03/2025 10:00", 1, 2, 3]]
    with pytest.raises(InputError, match="swapped"):
        read_history(workbook(tmp_path, Data=rows))


def test_two_sheets_of_data_need_a_choice(tmp_path):
    path = workbook(tmp_path, March=[HEADER, *ROWS], April=[HEADER, *ROWS[:30]])
    with pytest.raises(InputError, match=r"March, April.*--sheet"):
        read_history(path)
    assert_table(read_history(path, ReadOptions(sheet="March")))


FRAMES = [
    POLARS,
    POLARS.reverse(),
    POLARS.select(*TAGS, pl.col("time").dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo")),
    POLARS.with_columns(pl.col("time").dt.epoch("ns")),
    POLARS.with_columns(pl.col("time").dt.cast_time_unit("ns"), mode=pl.lit("Auto"), more=pl.lit([1, 2])),
    POLARS.cast(pl.String),
    POLARS.unpivot(index="time").cast({"variable": pl.Categorical}),
]


@pytest.mark.parametrize("frame", FRAMES)
def test_polars_frames_and_parquet(tmp_path, tiny_blocks, frame):
    assert_table(as_history(frame))
    frame.write_parquet(tmp_path / "a[1].parquet", row_group_size=7)
    assert_table(read_history(tmp_path / "a[1].parquet"))


@pytest.mark.parametrize(
    "frame",
    [
        PANDAS,
        PANDAS.set_index("time"),
        PANDAS.set_index("time").rename_axis(None).tz_localize("UTC").tz_convert("America/Chicago"),
        PANDAS.astype({"time": str}).set_index("time"),
        PANDAS.astype({"FI101": "Float64", "TI102": object}),
        PANDAS.sample(frac=1, random_state=0),
    ],
)
def test_pandas_frames(frame):
    assert_table(as_history(frame))


def test_a_frame_without_times_keeps_every_row():
    values = with_holes((0, slice(None)), (59, slice(None)), (7, 1))
    assert_table(as_history(pd.DataFrame(values)), values, None, ("0", "1", "2"))
    frame = pl.DataFrame({"on": [True, False, None], "count": [1, 2, 3]})
    assert_table(as_history(frame), [[1, 1], [0, 2], [np.nan, 3]], None, ("on", "count"))


def test_an_array_is_not_copied_and_needs_no_table_library():
    assert as_history(VALUES, period=2).values is VALUES
    script = (
        "import sys, lagwatch.trainer.history as h; h.as_history([[1, 2]]); sys.exit('polars' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    "data",
    [[1, 2], [[1, 2], [3]], [["a"]], "plant.csv", np.zeros((0, 3)), VALUES * 1j, pl.DataFrame(), PANDAS[:0]],
)
def test_what_is_no_table_is_refused(data):
    with pytest.raises(InputError):
        as_history(data)


def test_a_history_is_regridded_to_another_period():
    assert_table(as_history(as_history(POLARS), period=120), VALUES[::2], TIMES[::2])


@pytest.mark.parametrize("library", [pl, pd])
def test_reading_a_frame_leaves_it_as_it_was(library):
    levels = np.r_[np.arange(59.0), np.inf]
    frame = library.DataFrame({"time": TIMES, "LI104": levels})
    history = as_history(frame)
    assert history.missing == {"LI104": 1} and np.isnan(history.values[-1:]).all()
    assert frame["LI104"][59] == levels[59] == np.inf
