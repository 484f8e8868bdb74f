"""One small plant table, and ways to write it as historians do."""

from datetime import datetime, timedelta

import numpy as np

from lagwatch.trainer.history import ReadOptions, read_history

TAGS = ("FI101", "TI102", "PI103")
START = datetime(2025, 3, 14, 10)
SECOND = 1_000_000


def micros(moment):
    return (moment - datetime(1970, 1, 1)) // timedelta(microseconds=1)


def moments(count=60, step=60.0, start=START):
    return [start + timedelta(seconds=step * row) for row in range(count)]


def readings(count=60, seed=0):
    noise = np.random.default_rng(seed).normal(size=(count, 3))
    return np.round([1250, 84, 3.2] + noise * [20, 1.5, 0.05], 3)


TIMES = moments()
VALUES = readings()


def wide(times=TIMES, values=VALUES, *, tags=TAGS, time=str, number=repr, separator=",", heading="time"):
    """The lines of a wide table."""
    rows = [[time(moment), *map(number, row.tolist())] for moment, row in zip(times, values, strict=True)]
    return [separator.join(row) for row in ([heading, *tags], *rows)]


def records(times=TIMES, values=VALUES):
    """Each tag, time and value, in time order."""
    return [
        (tag, moment, value)
        for moment, row in zip(times, values.tolist(), strict=True)
        for tag, value in zip(TAGS, row, strict=True)
    ]


def with_cell(lines, row, column, cell, separator=","):
    """`row` counts from the first row of data."""
    cells = lines[row + 1].split(separator)
    cells[column] = cell
    return [*lines[: row + 1], separator.join(cells), *lines[row + 2 :]]


def serial(moment):
    """The time as Excel stores it."""
    return micros(moment) / 86_400e6 + 25_569


def with_holes(*cells, values=VALUES):
    holed = values.copy()
    for row, column in cells:
        holed[row, column] = np.nan
    return holed


def save(path, lines):
    path.write_bytes(lines if isinstance(lines, bytes) else "".join(line + "\n" for line in lines).encode())
    return path


def read_lines(folder, *files, wanted=None, **options):
    paths = [save(folder / f"export{number}.csv", lines) for number, lines in enumerate(files)]
    return read_history(paths, ReadOptions(**options), **(wanted or {}))


def assert_table(history, values=VALUES, times=TIMES, tags=TAGS):
    assert history.tags == tuple(tags)
    np.testing.assert_array_equal(history.values[:], values)
    if times is None:
        assert history.times is None
    else:
        assert history.times.tolist() == [micros(moment) for moment in times]
