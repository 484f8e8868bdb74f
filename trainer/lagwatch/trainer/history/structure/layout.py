"""What each column is for: time, tag name, value or quality."""

from dataclasses import dataclass, field

from lagwatch.trainer.history import words
from lagwatch.trainer.history.cells.numbers import is_number
from lagwatch.trainer.history.structure.header import TIME_KINDS, Column
from lagwatch.trainer.history.structure.time_columns import TimeColumns, rises_or_falls


@dataclass(frozen=True)
class Layout:
    """Columns that share their times. A file may have several such tables side by side."""

    time: TimeColumns | None
    values: list[Column]  # in a long table, the first that is filled gives a row its value
    # One for each value column. A long table has one only if it may prove to be a wide one.
    tags: list[str] = field(default_factory=list)
    keys: list[Column] = field(default_factory=list)  # name the tag of each row of a long table
    unit: Column | None = None  # of a long table
    qualities: list[tuple[Column, list[int]]] = field(default_factory=list)  # with the values they judge

    @property
    def columns(self) -> list[Column]:
        times = self.time.columns if self.time else []
        return [*times, *self.values, *self.keys, *(column for column, _ in self.qualities)]


def is_one_series(values: list[Column]) -> bool:
    """A lone column headed Value: the file holds one tag, and is named after it."""
    return len(values) == 1 and values[0].word in words.VALUE


def is_bookkeeping(column: Column, has_header: bool, time: TimeColumns | None) -> bool:
    """A further time, or a count of the rows."""
    if column.kind in TIME_KINDS or (time is not None and time.is_echo(column)):
        return True
    if time is not None and time.columns[0].heading == "_time" and column.word in words.INFLUX_FRAMING:
        return True
    is_named_so = not column.word or column.word in words.ROW_NUMBER
    if not has_header or not (is_named_so or words.may_count_rows(column.word)):
        return False
    cells = [cell for cell in column.cells if is_number(cell)]
    if len(cells) < 2 or not all(cell.isascii() and cell.isdigit() for cell in cells):
        return False
    numbers = [int(cell) for cell in cells]
    if not column.word:
        return column.place == 0 and len(set(numbers)) == len(numbers)
    return rises_or_falls(numbers) and (is_named_so or abs(numbers[-1] - numbers[0]) == len(numbers) - 1)
