"""CSV, TSV and whitespace tables, gzipped or not, read a few megabytes at a time."""

import codecs
import csv
import gzip
import io
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from lagwatch.shared_format.arrays import Flags
from lagwatch.shared_format.errors import InputError
from lagwatch.trainer.history.cells.numbers import is_number
from lagwatch.trainer.history.limits import MAX_LINE
from lagwatch.trainer.history.sources import dialect
from lagwatch.trainer.history.sources.source import HEAD_ROWS, Chunk, text_frame, too_many_cells

CHUNK_BYTES = 2**24
# One word makes polars give up on a whole chunk, so its column is read as text for this many of them.
_CHUNKS_AS_TEXT = 16
_HEAD_CHARACTERS = 2**16
_NAME_ENCODING = "name its encoding, as in --encoding cp1252, utf-16 or gb18030"


class Delimited:
    has_schema = False

    def __init__(self, path: Path, encoding: str) -> None:
        self.name = str(path)
        self._path = path
        self._encoding = encoding
        lines: list[str] = []
        with self._open() as (text, _):
            while len(lines) < HEAD_ROWS and (line := _read_line(text)):
                lines.append(line if lines else line.removeprefix("\ufeff"))
                if len(lines) >= 40 and sum(map(len, lines)) > _HEAD_CHARACTERS:
                    break
            if not any(line.strip() for line in lines):
                raise InputError("the file is empty")
            if "\0" in lines[0].rstrip("\0\n")[:4]:
                raise InputError(f"this is not {encoding} text; if it is text at all, {_NAME_ENCODING}")
            self.separator: str | None = dialect.find_separator(lines)
            self.head, self._lines_before = dialect.split_head(lines, self.separator)
            # Such a file is what polars reads, so its bytes can go straight through.
            self._is_plain = codecs.lookup(encoding).name == "utf-8" and text.newlines in ("\n", "\r\n")

    @contextmanager
    def _open(self) -> Iterator[tuple[io.TextIOWrapper, IO[bytes]]]:
        try:
            with self._path.open("rb") as file:
                packed = file.peek(2).startswith(b"\x1f\x8b")
                yield io.TextIOWrapper(gzip.GzipFile(fileobj=file) if packed else file, self._encoding), file
        except UnicodeError:
            raise InputError(f"this is not {self._encoding} text; {_NAME_ENCODING}") from None
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"the gzip file is damaged ({error}); copy it again") from None
        except csv.Error as error:
            raise InputError(f"a quotation mark is never closed, or this is no table ({error})") from None

    def chunks(self, start: int, width: int, numeric: Collection[int], mark: str) -> Iterator[Chunk]:
        line = self._lines_before[start] + 1
        size = self._path.stat().st_size
        with self._open() as (text, file):
            stream: Any = text.buffer if self._is_plain else text
            for _ in range(line - 1):
                stream.readline()
            for number, data in enumerate(iter(partial(_read_block, stream), b"")):
                if number % _CHUNKS_AS_TEXT == 0:
                    floats = set(numeric)
                cells, short = self._cells(data.removeprefix(codecs.BOM_UTF8), width, floats, mark, line)
                lines = np.arange(line, line + len(cells))
                open_ended = len(cells) > 0 and not data.endswith(b"\n")
                yield Chunk(cells, lines, file.tell() / size, short, open_ended)
                line += len(cells)
                if file.tell() < size:
                    as_text = {at for at, kind in enumerate(cells.dtypes) if isinstance(kind, pl.String)}
                    floats -= {at for at in floats & as_text if _has_words(cells.to_series(at), mark)}

    def _cells(
        self, data: bytes, width: int, numeric: Collection[int], mark: str, line: int
    ) -> tuple[pl.DataFrame, Flags]:
        """Also which rows are short. Polars reads what is tidy, and the csv module the rest."""
        separator = self.separator or ","
        if separator == dialect.WHITESPACE:
            data, separator = dialect.spaces_to_tabs(data, width), "\t"
        if not _ends_in_quotes(data):
            cells = _parse(data, separator, width, numeric, mark)
            if cells is not None and (short := _short_rows(data, separator, cells)) is not None:
                return cells, short
        elif (opening := data.rfind(f'{separator}"'.encode())) > data.rfind(b"\n"):
            data = data[:opening] if data[opening:].count(b'"') == 1 else data  # cut off inside a cell
        return _parse_ragged(data, separator, width, line)


def _has_words(cells: pl.Series, mark: str) -> bool:
    plain = cells if mark == "." else cells.str.replace(mark, ".", literal=True)
    return plain.cast(pl.Float64, strict=False).null_count() > cells.null_count()


def _ends_in_quotes(data: bytes) -> bool:
    return b'"' in data and data.count(b'"') % 2 == 1


def _read_line[Line: (bytes, str)](stream: IO[Line]) -> Line:
    line = stream.readline(MAX_LINE)
    if len(line) == MAX_LINE:
        raise InputError(f"a line is longer than the limit of {MAX_LINE:,} characters; is this a table?")
    return line


def _read_block[Line: (bytes, str)](stream: IO[Line]) -> bytes:
    """Whole lines as UTF-8, not ending inside quotes."""
    if isinstance(stream, io.BufferedReader):
        # Finding the line's end first saves copying the block to append it.
        start = stream.tell()
        size = stream.seek(CHUNK_BYTES, io.SEEK_CUR) + len(_read_line(stream)) - start
        stream.seek(start)
        block = stream.read(size)
    else:
        block = _utf8(stream.read(CHUNK_BYTES) + _read_line(stream))
    if _ends_in_quotes(block):
        for _ in range(100):  # more would be a stray mark, such as one for inches
            block += (line := _utf8(_read_line(stream)))
            if _ends_in_quotes(line):
                break
    return block


def _utf8(text: str | bytes) -> bytes:
    return text.encode() if isinstance(text, str) else text


def _parse(
    data: bytes, separator: str, width: int, numeric: Collection[int], mark: str
) -> pl.DataFrame | None:
    """With float columns if they hold nothing else, as text if they do, and None if the rows are ragged."""
    for floats in (numeric, ()) if numeric and mark != separator else ((),):
        try:
            cells = pl.read_csv(
                data,
                has_header=False,
                separator=separator,
                schema={str(at): pl.Float64 if at in floats else pl.String for at in range(width)},
                decimal_comma=bool(floats) and mark == ",",
                missing_columns="insert",
                truncate_ragged_lines=False,
            )
        except pl.exceptions.PolarsError, pl.exceptions.PanicException:
            continue
        # With decimal commas polars still takes 1.234 for a fraction, so no point may be in a float column.
        if not floats or mark == "." or data.count(b".") == _points_in_text(cells):
            return cells
    return None


def _points_in_text(cells: pl.DataFrame) -> int:
    text = [column for column in cells if column.dtype == pl.String]
    return sum(int(column.str.count_matches(".", literal=True).sum()) for column in text)


def _parse_ragged(data: bytes, separator: str, width: int, line: int) -> tuple[pl.DataFrame, Flags]:
    rows = list(csv.reader(io.StringIO(data.decode()), delimiter=separator, skipinitialspace=True))
    for at, row in enumerate(rows):
        if any(cell.count("\n") and cell.count(separator) >= width - 1 for cell in row):
            raise InputError(f"line {line + at} opens a quotation mark that takes in the rows after it")
        if len(row) > width and "".join(row[width:]).strip() and any(is_number(cell.strip()) for cell in row):
            raise too_many_cells(line + at, len(row), width)
    return text_frame(rows, width), np.array([len(row) < width for row in rows], bool)


def _short_rows(data: bytes, separator: str, cells: pl.DataFrame) -> Flags | None:
    """Polars pads them to look like rows whose last cells are empty. None if quotes hide which they are."""
    between = separator.encode()
    if not cells.to_series(-1).null_count() or data.count(between) == len(cells) * (cells.width - 1):
        return np.zeros(len(cells), bool)
    if b'"' in data:
        return None
    return np.array([line.count(between) < cells.width - 1 for line in data.split(b"\n")[: len(cells)]], bool)
