"""The text around a time of day: the date, AM or PM, and the zone. A file has few distinct ones."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

# Python and polars both run these. The groups: text before, hour, minute, second, fraction, text after.
CLOCK = r"^(|.*?[^0-9:+])([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:[.,:]([0-9]+))?)?([^0-9:].*|)$"
OTHER_CLOCKS = (
    r"^([0-9]{8})[T _]?([0-9]{2})([0-9]{2})([0-9]{2})",  # 20250314T100000
    r"^([0-9./-]{6,10})[ T_-]([0-9]{1,2})[.-]([0-9]{2})[.-]([0-9]{2})",  # 14.03.2025 10.00.00
    r"^([0-9]{2}[/-]?[A-Za-z]{3}[/-]?[0-9]{2,4})[ :]([0-9]{2})[.:]([0-9]{2})[.:]([0-9]{2})",  # Oracle, SAS
)
MIDNIGHT = r"[ T](0?0:00(:00(\.0+)?)?|12:00(:00)? AM)$"

_MONTH_NAMES = (
    "jan ene gen",
    "feb fev",
    "mar mrz maer mrt maa",
    "apr avr abr",
    "may mai mei mag maj",
    "jun juin giu",
    "jul juil lug",
    "aug aou ago",
    "sep set",
    "oct okt ott out",
    "nov",
    "dec dez dic",
)
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun|die|mit|don|fre|sam|son)[a-z]*\.?,?\s")
_HALF_DAY = re.compile(r"(?<![a-z])([ap])\.? ?m\b\.?|(上午|午前|오전)|下午|午後|오후")
_OFFSET = re.compile(r"(?<!\w)(?:utc|gmt)?\s*([+-])(\d\d?)(?::?(\d\d))?(?!\d)(?:\s*(?:[\[(].*|[a-z]{3,5}$))?")
_ZONE = re.compile(r"\b(?:z|utc|gmt|mes?z|[a-z]{1,3}[sd]t|[cew]et)\b")
# Those that mean one thing worldwide. CST, IST and BST do not.
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "mez": 1, "cest": 2, "mesz": 2}
_ZONE_HOURS |= {"eet": 2, "eest": 3, "jst": 9, "edt": -4, "est": -5, "mdt": -6, "mst": -7, "pdt": -7}
_EPOCH = date(1970, 1, 1).toordinal()
ORDERS = ("dmy", "mdy", "ymd")


@dataclass(frozen=True)
class Day:
    text: str
    readings: dict[str, int]  # days since 1970, for each order of day, month and year that gives a date
    offset: int | None = None  # seconds east of UTC
    half: int | None = None  # 0 for AM, 12 for PM
    unknown_zone: str = ""


@lru_cache(maxsize=4096)
def read_day(before: str, after: str) -> Day | None:
    half = offset = None
    date_text, rest = before.casefold(), after.casefold()
    if found := _HALF_DAY.search(f"{date_text} {rest}"):
        half = 0 if found[1] == "a" or found[2] else 12
        date_text, rest = _HALF_DAY.sub(" ", date_text), _HALF_DAY.sub(" ", rest)
    if found := _OFFSET.search(rest):
        offset = int(found[1] + "1") * (int(found[2]) * 3600 + int(found[3] or 0) * 60)
        rest = rest.replace(found[0], " ")
    zone = ""
    if found := _ZONE.search(rest):
        rest = _ZONE.sub(" ", rest)
        if offset is None and found[0] in _ZONE_HOURS:
            offset = _ZONE_HOURS[found[0]] * 3600
        elif offset is None:
            zone = found[0].upper()
    readings = _read_date(f"{date_text} {rest}".strip())
    return Day(before.strip(" T") or after.strip(), readings, offset, half, zone) if readings else None


def _read_date(text: str) -> dict[str, int]:
    plain = unicodedata.normalize("NFKD", re.sub("[年月日]", "-", text))
    plain = _WEEKDAY.sub("", "".join(letter for letter in plain if not unicodedata.combining(letter)))
    plain = re.sub(r"^(\d{4})(\d\d)(\d\d)(?!\d)", r"\1-\2-\3", plain)
    numbers = re.findall(r"[0-9]+", plain)
    names = re.findall(r"[^\W\d_]+", plain)
    names = [name for name in names if name not in ("t", "st", "nd", "rd", "th", "de", "at", "uhr")]
    if len(names) == 1 and len(numbers) == 2:
        month = _MONTHS.get(names[0][:4]) or _MONTHS.get(names[0][:3], 0)
        day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
        return _valid(dict.fromkeys(ORDERS, (year, str(month), day)))
    if names or len(numbers) != 3:
        return {}
    first, second, third = numbers
    if len(first) == 4:
        return _valid(dict.fromkeys(ORDERS, (first, second, third)))
    return _valid(
        {"dmy": (third, second, first), "mdy": (third, first, second), "ymd": (first, second, third)}
    )


def _valid(candidates: dict[str, tuple[str, str, str]]) -> dict[str, int]:
    readings = {}
    for order, (year, month, day) in candidates.items():
        if len(year) in (2, 4) and len(month) <= 2 and len(day) <= 2:
            century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
            try:
                readings[order] = date(century + int(year), int(month), int(day)).toordinal() - _EPOCH
            except ValueError:
                continue
    return readings


def time_kind(cell: str) -> str | None:
    """One of "stamp", "date" and "clock", if the cell is one."""
    if not 4 <= len(cell) <= 80 or re.fullmatch(r"[+-]?\d*[.,]?\d*(?:[eE][+-]?\d+)?", cell):
        return None
    for pattern in OTHER_CLOCKS:
        cell = re.sub(pattern, r"\1 \2:\3:\4", cell)
    if (clock := re.match(CLOCK, cell)) is None:
        return "date" if read_day(cell, "") else None
    if read_day(clock[1], clock[6]):
        return "stamp"
    return "clock" if read_day(f"2000-01-01 {clock[1]}", clock[6]) else None
