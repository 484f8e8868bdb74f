"""Which quality codes mean that a value can be trusted."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from lagwatch.shared_format.arrays import Flags
from lagwatch.shared_format.errors import InputError
from lagwatch.trainer.history import words
from lagwatch.trainer.history.sources.source import PADDING

_GOOD = re.compile(
    r"(?:opc[ _]?)?(?:quality[ _:]*)?good"
    r"|(?:g|ok|okay|valid|normal|gut|bon|bonne|buen[oa]|buon[oa]|bom|boa|好|良好)$"
)
_NOT_GOOD = re.compile(r"bad|uncertain|questionable|suspect|invalid|stale|error|schlecht")
_FLAGS = {"true": 1, "yes": 1, "wahr": 1, "false": 0, "no": 0, "falsch": 0}


def _code(cell: str) -> int | None:
    if re.fullmatch(r"0x[0-9a-f]{1,8}", cell):
        return int(cell, 16)
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        return _FLAGS.get(cell)
    return int(number) % 2**32 if number.is_integer() else None


def _is_good_da(code: int) -> bool:
    """OPC DA's good range, and WinCC's from 128. Vendors put their own bits in the high byte."""
    return 128 <= code < 224 or (code < 2**16 and code & 0xFC == 192)


def looks_like_quality(cells: Iterable[str]) -> bool:
    """Tells a quality column from a tag that happens to be called Quality or Status."""
    folded = [cell.casefold() for cell in cells]
    known = sum(bool(_GOOD.match(cell) or _NOT_GOOD.match(cell) or _code(cell) == 192) for cell in folded)
    return known > len(folded) / 2


def says_good(cells: Sequence[str]) -> bool:
    """Stricter, for a heading that proves little. OK and Normal may be an alarm's states."""
    telling = sum(cell == "192" or cell.casefold().startswith(("good", "bad", "uncertain")) for cell in cells)
    return telling > len(cells) / 2


@dataclass(frozen=True)
class Scheme:
    """Zero is bad in OPC DA but good in OPC UA and PI, so numbers need a scheme. Words do not."""

    name: Literal["da", "ua", "listed", "code"]
    good: frozenset[str | int] = frozenset()

    def accepts(self, cell: str) -> bool:
        code = _code(cell)
        if self.name == "listed":
            return cell in self.good or code in self.good
        if code is None:
            return not cell or (_GOOD.match(cell) is not None and _NOT_GOOD.search(cell) is None)
        if self.name == "code":
            return code in self.good
        return _is_good_da(code) if self.name == "da" else code < 2**30

    def good_rows(self, cells: pl.Series) -> Flags:
        lengths, runs = cells.rle().struct.unnest()
        distinct = runs.unique()
        good = distinct.filter([self.accepts(cell) for cell in _fold(distinct)])
        return runs.is_in(good.implode(), nulls_equal=True).to_numpy().repeat(lengths.to_numpy())


def _fold(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).fill_null("").str.strip_chars(PADDING + '"').str.to_lowercase()


def find_scheme(heading: str, columns: Iterable[pl.Series], listed: str | None, notes: list[str]) -> Scheme:
    """Reads on through `columns` only until a code gives the scheme away."""
    if words.squeeze(heading) in words.DOUBT_FLAG:
        return Scheme("code", frozenset([0]))
    if listed is not None:
        cells = [cell.strip().casefold() for cell in listed.split(",")]
        return Scheme("listed", frozenset(cell if (code := _code(cell)) is None else code for cell in cells))
    if words.squeeze(heading) in words.VALID_FLAG:
        return Scheme("code", frozenset([1]))
    seen: Counter[str] = Counter()
    for column in columns:
        seen.update(dict(_fold(column).value_counts().iter_rows()))
        codes = {code for cell in seen if (code := _code(cell)) is not None}
        if any(code >= 2**30 for code in codes):
            return Scheme("ua")
        if 192 in codes or (not codes and any(map(_GOOD.match, seen))):
            return Scheme("da")
    return _scheme_by_count(heading, seen, notes)


def _scheme_by_count(heading: str, seen: Counter[str], notes: list[str]) -> Scheme:
    if not seen or ("" in seen and seen.most_common(1)[0][0] == "") or all(map(_NOT_GOOD.search, seen)):
        return Scheme("da")
    commonest, count = seen.most_common(1)[0]
    code = _code(commonest)
    if code is not None and _is_good_da(code):
        return Scheme("da")
    if commonest in _FLAGS:
        return Scheme("code", frozenset([1]))
    if code not in (0, 1, 3, 100) or count < 0.9 * seen.total():
        raise InputError(
            f"column {heading!r} has the codes {words.listing([cell for cell, _ in seen.most_common()])}, "
            "and which of them are good is not clear; name those, as in --good-quality 0"
        )
    notes.append(f"took {commonest} in column {heading!r} to mean good; --good-quality changes that")
    return Scheme("code", frozenset([code]))
