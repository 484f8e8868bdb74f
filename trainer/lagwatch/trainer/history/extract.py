"""Works out how one source is to be read, and feeds it to a reader for each of its tables."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import polars as pl

from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.progress import OnProgress
from lagwatch.trainer.history.cells.numbers import NumberReader, find_mark
from lagwatch.trainer.history.cells.quality import Scheme, find_scheme
from lagwatch.trainer.history.options import ReadOptions
from lagwatch.trainer.history.sources.source import Chunk, Source
from lagwatch.trainer.history.structure.header import Column, Header, find_header
from lagwatch.trainer.history.structure.layout import Layout
from lagwatch.trainer.history.structure.screening import RowScreen
from lagwatch.trainer.history.structure.tables import find_layouts
from lagwatch.trainer.history.table_reader import Extract, TableReader
from lagwatch.trainer.history.words import JUDGES, has_unit, listing, split_suffix, without_count


def extract(
    source: Source, options: ReadOptions, room: int, notes: list[str], progress: OnProgress
) -> list[Extract]:
    """The values stay in memory if they look set to fit in `room` bytes."""
    header = find_header(source)
    layouts = find_layouts(header, source.name, options, notes)
    preview = partial(_preview, source, header)
    values = [column for layout in layouts for column in layout.values]
    _refuse_units_in_cells(values)
    mark = {"point": ".", "comma": ","}[options.decimal] if options.decimal else None
    numbers = NumberReader(mark or find_mark(preview(values), source.separator))
    schemes = _find_schemes(layouts, preview, options.good_quality, notes)
    readers = [TableReader(layout, RowScreen(source, header, layout), numbers, schemes) for layout in layouts]
    numeric = {column.place for column in values if column.kind != "text"}
    with closing(_ahead(source.chunks(header.start, len(header.columns), numeric, numbers.mark))) as chunks:
        for chunk in chunks:
            for reader in readers:
                reader.append(chunk, room // len(readers))
            progress(f"reading {Path(source.name).name}", chunk.share)
    if numbers.words:
        notes.append(f"not numbers: {listing([repr(word[:40]) for word in numbers.words], 5)}")
    if not any(reader.length for reader in readers):
        raise InputError("no row has a time that can be read; give --time-format, or --time-column none")
    return [reader.finish(source.name, options.timezone, notes) for reader in readers if reader.length]


def _refuse_units_in_cells(values: list[Column]) -> None:
    """Formatted exports switch from kW to MW as they please, so the unit cannot just be dropped."""
    if any(column.kind == "number" for column in values):
        return
    for column in values:
        for cell in column.cells[:9]:
            if has_unit(cell):
                raise InputError(
                    f"column {column.heading!r} has units in its cells, as in {cell!r}; export plain numbers"
                )


def _find_schemes(
    layouts: list[Layout],
    preview: Callable[[list[Column]], Iterator[pl.DataFrame]],
    listed: str | None,
    notes: list[str],
) -> dict[int, Scheme]:
    """By the place of each quality column. Those of different tags share one scheme."""
    alike: defaultdict[str, list[Column]] = defaultdict(list)
    for layout in layouts:
        for column, _ in layout.qualities:
            word = split_suffix(without_count(column.heading))[1]
            alike[column.heading if layout.keys else word if word in JUDGES else "quality"].append(column)
    schemes = {}
    for heading, columns in alike.items():
        cells = (pl.concat(frame.cast(pl.String).get_columns()) for frame in preview(columns))
        scheme = find_scheme(heading, cells, listed, notes)
        schemes.update({column.place: scheme for column in columns})
    return schemes


def _preview(source: Source, header: Header, columns: list[Column]) -> Iterator[pl.DataFrame]:
    """Some columns' cells, lazily: the first rows usually settle a question, but any row may."""
    first = [pl.Series(str(column.place), column.cells[:20], pl.String) for column in columns]
    if source.separator is not None:
        yield pl.DataFrame(first)
    numeric = [column.place for column in columns] if source.separator is None else []
    for chunk in source.chunks(header.start, len(header.columns), numeric, "."):
        yield pl.DataFrame([chunk.cells.to_series(column.place) for column in columns])


def _ahead(chunks: Iterator[Chunk]) -> Generator[Chunk]:
    """Reads the next chunk while the caller works on this one."""
    with ThreadPoolExecutor(1) as reader:
        chunk = next(chunks, None)
        while chunk is not None:
            following = reader.submit(next, chunks, None)
            yield chunk
            chunk = following.result()
