"""One sheet of an Excel or OpenDocument workbook."""

import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from datetime import date
from pathlib import Path

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from lagwatch.shared_format.errors import InputError
from lagwatch.trainer.history.cells.numbers import is_number
from lagwatch.trainer.history.limits import MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS, check_size
from lagwatch.trainer.history.sources.source import HEAD_ROWS, Chunk, refuse_unsplit
from lagwatch.trainer.history.words import listing

Cells = Sequence[Sequence[object]]


class Workbook:
    separator: str | None = None
    has_schema = False

    def __init__(self, path: Path, sheet: str | None) -> None:
        self.name = str(path)
        try:
            if zipfile.is_zipfile(path):
                with zipfile.ZipFile(path) as archive:
                    size = sum(member.file_size for member in archive.infolist())
                check_size(size, MAX_WORKBOOK_BYTES, "unpacked bytes", "save the sheet as CSV")
            with path.open("rb") as file:
                self._rows = _data_sheet(CalamineWorkbook.from_filelike(file), sheet)
        except (CalamineError, zipfile.BadZipFile) as error:
            raise InputError(
                f"cannot open this as a workbook ({error}); unpack an archive, and remove any password"
            ) from None
        self.head = [[_text(cell) for cell in row] for row in self._rows[:HEAD_ROWS]]

    def chunks(self, start: int, width: int, numeric: Collection[int], mark: str) -> Iterator[Chunk]:
        columns = list(zip(*self._rows[start:], strict=True))
        series = [_series(str(at), column, at in numeric) for at, column in enumerate(columns)]
        yield Chunk.whole(pl.DataFrame(series), start + 1, 1.0)


def _data_sheet(book: CalamineWorkbook, name: str | None) -> Cells:
    if name is not None:
        if name not in book.sheet_names:
            raise InputError(f"--sheet {name!r} is not among its sheets: {listing(book.sheet_names)}")
        return _cells(book, name)
    sheets = {
        sheet.name: _cells(book, sheet.name)
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    }
    sizes = {name: _rows_with_numbers(rows) for name, rows in sheets.items()}
    # A cover sheet or a list of tags has a few numbers too.
    filled = [name for name, size in sizes.items() if size and size >= min(max(sizes.values()) / 2, 20)]
    if not filled:
        refuse_unsplit(max(sheets.values(), key=len, default=[]))
        raise InputError("no sheet holds numbers; if they come from formulas, open and save it in Excel")
    if len(filled) > 1:
        raise InputError(f"several sheets hold data ({listing(filled)}); choose one with --sheet")
    return sheets[filled[0]]


def _cells(book: CalamineWorkbook, name: str) -> Cells:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    check_size(sheet.height * sheet.width, MAX_WORKBOOK_CELLS, "cells", "save the sheet as CSV")
    return sheet.to_python(skip_empty_area=False, preserve_errors=True)


def _rows_with_numbers(rows: Cells) -> int:
    return sum(any(is_number(_text(cell)) for cell in row) for row in rows[:HEAD_ROWS])


def _text(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return " ".join(str(cell).strip().splitlines())


def _series(name: str, cells: Sequence[object], numeric: bool) -> pl.Series:
    if not numeric:
        _refuse_half_converted(cells)
        return pl.Series(name, [_text(cell) or None for cell in cells], pl.String)
    if all(isinstance(cell, float) for cell in cells):
        return pl.Series(name, cells, pl.Float64)
    # With an exponent, a stored number reads the same whatever decimal mark the text beside it has.
    texts = [f"{cell:.16e}" if isinstance(cell, float) else _text(cell) or None for cell in cells]
    return pl.Series(name, texts, pl.String)


def _refuse_half_converted(cells: Sequence[object]) -> None:
    """Excel in another locale swaps day and month where it can, and leaves the other dates as text."""
    days = {cell.day for cell in cells if isinstance(cell, date)}
    texts = (cell for cell in cells if isinstance(cell, str) and re.match(r"\d\d?[./-]\d\d?[./-]\d", cell))
    if days and max(days) <= 12 and (text := next(texts, None)):
        raise InputError(
            f"Excel kept {text!r} as text but converted other dates, and has probably swapped their day and "
            "month; give the file as the historian exported it"
        )
