"""Tables that stand side by side in one file, each with its own times."""

from itertools import pairwise

from lagwatch.shared_format.model import unnamed_columns
from lagwatch.trainer.history import words
from lagwatch.trainer.history.options import ReadOptions
from lagwatch.trainer.history.structure.header import Column
from lagwatch.trainer.history.structure.layout import Layout, is_bookkeeping
from lagwatch.trainer.history.structure.time_columns import TimeColumns, time_in


def split_tables(columns: list[Column]) -> list[list[Column]]:
    """A table starts wherever the heading of the first time column comes again."""
    headings = [words.without_count(column.heading) for column in columns]
    dated = [at for at, column in enumerate(columns) if column.kind in ("stamp", "date") and column.heading]
    starts = [at for at in dated if headings[at] == headings[dated[0]]]
    if len(starts) < 2:
        return [columns]
    lead = starts[0]  # columns before the time, as in Tag, Time, Value
    if starts[-1] == len(columns) - 1 and lead:
        cuts = [start + 1 for start in starts[:-1]]
    elif all(headings[start - lead : start] == headings[:lead] for start in starts):
        cuts = [start - lead for start in starts[1:]]
    else:
        cuts = starts[1:]
    tables = [columns[start:end] for start, end in pairwise([0, *cuts, len(columns)])]
    has_values = all(any(not is_bookkeeping(column, True, None) for column in table) for table in tables)
    return tables if has_values else [columns]


def pairs(columns: list[Column], options: ReadOptions) -> list[Layout]:
    """A time column for each tag, as from PI DataLink, a WinCC trend or Kepware's wide table."""
    stamps = [column for column in columns if column.kind == "stamp" or _is_tag_time(column)]
    if len(stamps) < 2:
        return []
    by_suffix: dict[str, dict[str, Column]] = {}
    for column in columns:
        stem, suffix = column.stem_and_suffix
        role = "time" if column in stamps else "value" if suffix in words.VALUE else suffix
        by_suffix.setdefault(stem, {})[role] = column
    named = {stem: group for stem, group in by_suffix.items() if stem and {"time", "value"} <= group.keys()}
    if len(named) == len(stamps):
        return [
            _pair(group["time"], group["value"], stem, list(group.values()), options)
            for stem, group in named.items()
        ]
    before = [column for column in columns if column.place < stamps[0].place]
    if any(column.kind == "number" and not is_bookkeeping(column, True, None) for column in before):
        return []
    layouts: list[Layout] = []
    ends = [*(stamp.place for stamp in stamps[1:]), columns[-1].place + 1]
    for stamp, end in zip(stamps, ends, strict=True):
        group = [column for column in columns if stamp.place < column.place < end]
        values = [column for column in group if column.stem_and_suffix[1] not in words.QUALITY]
        if len(values) != 1 or values[0].word in words.TAG:
            return []
        tag = values[0].heading if values[0].word and values[0].word not in words.VALUE else stamp.heading
        tag = words.without_value_suffix(tag) or unnamed_columns(len(stamps))[len(layouts)]
        layouts.append(_pair(stamp, values[0], tag, group, options))
    return layouts


def _is_tag_time(column: Column) -> bool:
    """A numeric time such as FI101_TIMESTAMP."""
    return words.is_time_heading(column.stem_and_suffix[1]) and time_in(column) is not None


def _pair(stamp: Column, value: Column, tag: str, group: list[Column], options: ReadOptions) -> Layout:
    qualities = [column for column in group if column.stem_and_suffix[1] in words.QUALITY]
    time = TimeColumns([stamp], options.time_format or time_in(stamp))
    return Layout(time, [value], [tag], qualities=[(column, [0]) for column in qualities])
