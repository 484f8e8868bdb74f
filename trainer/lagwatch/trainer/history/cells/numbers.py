"""Cells to floats: decimal marks, thousands separators, state words and switches."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from lagwatch.shared_format.arrays import Floats
from lagwatch.shared_format.errors import InputError
from lagwatch.trainer.history.logs import BAD, OFF, ON
from lagwatch.trainer.history.sources.source import PADDING, Chunk

_SLICE_ROWS = 4096
_SPACERS = " '\u2019\u00a0\u202f\u2009"
# The minus sign, the en dash, and the full-width forms of East Asian keyboards.
_LOOKALIKES = {
    "\u2212": "-",
    "\u2013": "-",
    **{chr(ord(letter) + 0xFEE0): letter for letter in "0123456789+-.,"},
}
_OTHER = {".": ",", ",": "."}
_NAMES = {".": "point", ",": "comma"}
_WORDS = {
    **dict.fromkeys(("true", "on", "wahr", "vrai"), ON),
    **dict.fromkeys(("false", "off", "falsch", "faux"), OFF),
    **dict.fromkeys(("", "nan", "null", "none", "undefined"), np.nan),
}


def _style(mark: str) -> str:
    groups = [f"(?:[{spacer}][0-9]{{3}})+" for spacer in (_OTHER[mark], _SPACERS)]
    indian = f"[1-9][0-9]?(?:[{_OTHER[mark]}][0-9]{{2}})+[{_OTHER[mark]}][0-9]{{3}}"
    grouped = f"[1-9][0-9]{{0,2}}(?:{'|'.join(groups)})|{indian}"
    return rf"^[+-]?(?:(?:{grouped}|[0-9]+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+)$"


_STYLES = {mark: _style(mark) for mark in _OTHER}
_DOUBTFUL = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_SCIENTIFIC = r"^[+-]?[0-9]+[.,]?[0-9]*[eE][+-]?[0-9]+$"  # has no thousands, so it reads with either mark
_NEGATIVE = r"^(?:\(([0-9][0-9.,]*)\)|([0-9][0-9.,]*)-)$"  # as Excel's accounting format and SAP write it
_PERCENT = r"([0-9])\s?%$"  # 83.8% is read as it is shown, which is also how a PLC holds it
_NUMBER = re.compile("|".join([*_STYLES.values(), _SCIENTIFIC]))


def is_number(cell: str) -> bool:
    cell = cell if cell.isascii() else cell.translate(str.maketrans(_LOOKALIKES))
    cell = re.sub(_PERCENT, r"\1", cell) if cell.endswith("%") else cell
    return _NUMBER.match(re.sub(_NEGATIVE, r"-\1\2", cell) if cell.endswith((")", "-")) else cell) is not None


def _tidy(cells: pl.Series) -> pl.Series:
    """Excel marks a number that it holds as text with an apostrophe or as ="12.5"."""
    cells = cells.str.strip_chars(PADDING + "\"'=").str.replace_many(_LOOKALIKES)
    return cells.str.replace(_PERCENT, "${1}").str.replace(_NEGATIVE, "-${1}${2}")


def find_mark(frames: Iterable[pl.DataFrame], separator: str | None) -> str:
    """The decimal mark, from the first frame of value cells that has a number with only one reading."""
    doubtful: dict[str, str] = {}
    with_doubt: set[int] = set()
    with_whole: set[int] = set()
    for frame in frames:
        columns = [column for column in frame if column.dtype == pl.String]
        if not columns or frame.is_empty():
            continue
        cells = _tidy(pl.concat(columns, rechunk=True))
        doubt = cells.str.contains(_DOUBTFUL).fill_null(False)
        sure = cells.filter(~doubt)
        if separator is not None:  # a workbook's stored numbers come with exponents, and prove nothing
            sure = sure.str.replace(r"^(.*[0-9])[eE][+-]?[0-9]+$", "${1}0000")
        fits = {mark: sure.str.contains(style) for mark, style in _STYLES.items()}
        votes = {mark: (fits[mark] & ~fits[_OTHER[mark]]).sum() for mark in fits}
        if any(votes.values()):
            return max(votes, key=votes.__getitem__)
        for mark in _OTHER:
            if len(seen := cells.filter(doubt & cells.str.contains(mark, literal=True))):
                doubtful.setdefault(mark, seen[0])
        with_doubt.update(doubt.arg_true() // frame.height)
        with_whole.update(cells.str.contains(r"^-?[1-9][0-9]{1,2}$").arg_true() // frame.height)
        if separator == "," and "," not in doubtful:
            return "."
    return _usual_mark(doubtful, separator, beside_whole=bool(with_doubt & with_whole))


def _usual_mark(doubtful: dict[str, str], separator: str | None, *, beside_whole: bool) -> str:
    """Every mark has three digits after it: a fixed format, unless a column also has numbers such as 987."""
    if not doubtful:
        return "."
    if len(doubtful) == 1 and not beside_whole and ("." in doubtful or separator == ";"):
        return next(iter(doubtful))
    cell = doubtful.get(",") or doubtful["."]
    raise InputError(
        f"{cell!r} may be {cell.replace(',', '.')} or {re.sub('[.,]', '', cell)}, and no other number "
        "settles it; give --decimal point or --decimal comma"
    )


class NumberReader:
    """Reads the value cells of one file. An empty cell is NaN, and a word is BAD, ON or OFF."""

    def __init__(self, mark: str) -> None:
        self.mark = mark
        self.words: dict[str, None] = {}  # the first few, to show the user

    def read(self, chunk: Chunk, columns: Sequence[int]) -> Floats:
        cells = chunk.cells[:, list(columns)]
        kinds = cells.dtypes
        text = [cells.to_series(at) for at, kind in enumerate(kinds) if isinstance(kind, pl.String)]
        if text and len(cells):
            parsed = self._parse(pl.concat(text, rechunk=True), chunk).reshape(len(text), -1)
            cells = cells.with_columns(map(pl.Series, (column.name for column in text), parsed, strict=True))
        if not all(isinstance(kind, pl.Float64) for kind in kinds):
            cells = cells.cast(pl.Float64)
        # Turning columns into rows a slice at a time keeps them in the cache.
        table = np.empty(cells.shape)
        for number, part in enumerate(cells.iter_slices(_SLICE_ROWS)):
            table[number * _SLICE_ROWS :][:_SLICE_ROWS] = part.to_numpy()
        return table

    def _parse(self, cells: pl.Series, chunk: Chunk) -> Floats:
        plain = cells
        if self.mark == ",":
            plain = cells.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
        numbers = plain.cast(pl.Float64, strict=False)
        values: Floats = numbers.to_numpy(writable=True)
        rest = (numbers.is_null() & cells.is_not_null()).arg_true()
        if len(rest):
            values[rest.to_numpy()] = self._parse_odd(_tidy(cells.gather(rest)), rest, chunk)
        return values

    def _parse_odd(self, cells: pl.Series, places: pl.Series, chunk: Chunk) -> Floats:
        fits = cells.str.contains(_STYLES[self.mark])
        foreign = (~fits & cells.str.contains(_STYLES[_OTHER[self.mark]])).arg_true()
        if len(foreign):
            raise InputError(
                f"line {chunk.lines[places[foreign[0]] % len(chunk.cells)]} has {cells[foreign[0]]!r}, but "
                f"the file is read with a decimal {_NAMES[self.mark]}; use one mark throughout, and name "
                "it with --decimal"
            )
        bare = cells.str.replace_all(f"[{_OTHER[self.mark]}{_SPACERS}]", "").zip_with(fits, cells)
        numbers = bare.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        words = cells.str.to_lowercase().replace_strict(_WORDS, default=BAD, return_dtype=pl.Float64)
        if len(self.words) < 5:
            unknown = cells.filter(numbers.is_null() & (words == BAD))
            self.words.update(dict.fromkeys(unknown.unique(maintain_order=True).head(5)))
        return numbers.fill_null(words).to_numpy()
