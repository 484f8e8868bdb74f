"""Finds the tables of a file, and the layout of each."""

from lagwatch.trainer.history import words
from lagwatch.trainer.history.options import ReadOptions
from lagwatch.trainer.history.structure.header import Column, Header
from lagwatch.trainer.history.structure.layout import Layout, is_bookkeeping
from lagwatch.trainer.history.structure.long import long_layout
from lagwatch.trainer.history.structure.side_by_side import pairs, split_tables
from lagwatch.trainer.history.structure.time_columns import find_time
from lagwatch.trainer.history.structure.wide import wide_layout


def find_layouts(header: Header, name: str, options: ReadOptions, notes: list[str]) -> list[Layout]:
    columns = [column for column in header.columns if not column.is_void]
    if not header.present:  # then only its place names a column, even one that starts empty
        columns = header.columns[columns[0].place : columns[-1].place + 1]
    if options.time_column is None and (layouts := pairs(columns, options)):
        _note_unused(columns, layouts, "pairs of time and value", notes)
        return layouts
    tables = [columns] if options.time_column else split_tables(columns)
    return [_layout(table, header.present, name, options, notes) for table in tables]


def _layout(
    columns: list[Column], has_header: bool, name: str, options: ReadOptions, notes: list[str]
) -> Layout:
    time = find_time(columns, options)
    rest = [column for column in columns if time is None or column not in time.columns]
    if time is not None and (long := long_layout(time, rest, has_header)):
        _note_unused(rest, [long], "tag, time and value", notes)
        return long
    aside = [column for column in rest if is_bookkeeping(column, has_header, time)]
    if named := [column.heading for column in aside if column.heading]:
        notes.append(f"set aside, as they hold times or row numbers: {words.listing(named)}")
    return wide_layout(time, [column for column in rest if column not in aside], has_header, name)


def _note_unused(columns: list[Column], layouts: list[Layout], form: str, notes: list[str]) -> None:
    used = {column for layout in layouts for column in layout.columns}
    unused = [column for column in columns if column.kind == "number" and column not in used]
    if names := [column.heading for column in unused if not is_bookkeeping(column, True, layouts[0].time)]:
        notes.append(f"read as {form}; set aside {words.listing(names)}")
