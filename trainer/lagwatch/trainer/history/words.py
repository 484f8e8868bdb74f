"""The headings and units that historians write, in the languages that they most often write them."""

import re

from lagwatch.shared_format import names as shared_names


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Headings are compared in the form that `squeeze` gives.
TAG = _set(
    "tag tags tagname tagpath tagid name varname variable variablename variablenname point pointname pipoint"
    " item itemid itemname path field signal sensor sensorid channel attribute parameter metric nodeid"
    " displayname messstelle 位号 alias datasource entityid measurename"
)
TAG_QUALIFIER = _set("measurement asset element device equipment machine host site plant area server")
VALUE = _set(
    "value values val varvalue tagvalue valuey realvalue floatvalue intvalue numericvalue doublevalue"
    " iptrendvalue ipvalue ipinputvalue reading wert messwert valeur valor valore 值 数值"
)
QUALITY = _set(
    "quality qual q qualitycode qualitydetail opcquality dataquality valuequality dataintegrity status sts"
    " statuscode valuestatus qstatus iptrendqstatus iptrendqlevel ipinputquality confidence qualität"
    " qualitaet qualité calidad 质量"
)
VALID_FLAG = _set("validity valid isvalid good isgood gültigkeit")
DOUBT_FLAG = _set("questionable isquestionable bad isbad")
JUDGES = QUALITY | VALID_FLAG | DOUBT_FLAG
UNIT = _set(
    "unit units uom eu engunit engunits engineeringunit engineeringunits ipengunits unitofmeasure"
    " unitsabbreviation einheit unité"
)
MILLISECONDS = _set("ms msec millitm millis millisecond milliseconds")
CALENDAR = tuple(
    map(
        _set,
        (
            "year yr yyyy jahr année año 年",
            "month mon mo monat mois mes 月",
            "day dy dd jour día 日",
            "hour hr hh stunde 时 時",
            "minute min minuto 分",
            "second sec ss sekunde 秒",
        ),
    )
)
OFFSET = _set("offset utcoffset gmtoffset tzoffset tz timezone zone")
ROW_NUMBER = _set("index idx id row rownumber record recordnumber no nr sample unnamed0 indexlevel0")
INFLUX_FRAMING = _set("result table start stop")
SUMMARY = _set("total totals sum average avg mean min minimum max maximum count std stdev stddev median")

_TIME = _set(
    "time timestamp timestamps datetime date t ts tstamp epoch unix unixtime timestring zeit zeitstempel"
    " datum uhrzeit fecha hora heure horodatage temps tiempo tijd ora 时间 日期 时间戳 時間 日時 время дата"
)
_BESIDE_TIME = _set(
    "stamp string utc gmt local excel serial iso and of sample event source server log record ip trend"
    " elapsed in"
)
TIME_UNITS = {
    word: unit
    for unit, words in {
        "s": "s sec secs second seconds",
        "ms": "ms msec millis milliseconds",
        "us": "us micros",
        "ns": "ns nanos",
        "min": "min minutes",
        "h": "h hr hours",
    }.items()
    for word in words.split()
}

_UNIT = re.compile(
    r"[°º].{0,2}|deg\.? ?[cfk]?|%.{0,5}|-|[kmµu]?(?:pa|bar|psi|w|wh|va|var|v|a|g|l|m|s|j|hz|n|nm|mol)[ag]?"
    r"|k|c|f|t|h|cm|ft|in|lb|min|rpm|ph|pp[mb]|[ns]?m[23²³]|gpm|s?cfm|bpd|pct|percent|mmhg|mmh2o|inh2o|cp"
    r"|[\w³²°]{1,6}/(?:h|hr|s|sec|min|d|day|l|kg|m[23²³]|cm2?)",
    re.IGNORECASE,
)
_TYPE = "int|integer|long|float|double|dbl|real|bool|boolean|num|numeric|analog|digital|discrete"
_TYPED_VALUE = re.compile(rf"(?:measure)?(?:value|val)(?:{_TYPE})|(?:{_TYPE})(?:value|val|v)")
_QUALITY_WORDS = r"(?:opc|data)?(?:quality|qual|status|state|flag)(?:code|id|text|string|status|flag)?"
_BESIDE_QUALITY = re.compile(rf"{_QUALITY_WORDS}(.*)|(.+?){_QUALITY_WORDS}")
_COUNTS_ROWS = re.compile(r"seq|sequence|line|scan|counter|序号|.*(?:no|nr|num|number|id|ndx|idx|index)")
_WORD = re.compile(r"[^\W_]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_BRACKETED = re.compile(r"(.*?)\s*[\[(]([^\[\]()]*)[\])]")


def squeeze(heading: str) -> str:
    return "".join(_WORD.findall(heading.casefold()))


def words_of(heading: str) -> list[str]:
    return _WORD.findall(_HUMP.sub(" ", heading).casefold())


def is_time_heading(heading: str) -> bool:
    """True for "Time (UTC)" and "t_stamp", but not for a tag such as "Residence time"."""
    words = set(words_of(heading))
    return bool(words & _TIME) and not words - _TIME - _BESIDE_TIME - TIME_UNITS.keys()


def is_value_heading(word: str) -> bool:
    """Databases keep a column for each type, such as value_int or dbl_v."""
    return word in VALUE or _TYPED_VALUE.fullmatch(word) is not None


def tag_beside_quality(word: str) -> str | None:
    """What is left of "Quality FI101" or "FI101QualityCode". None if the heading has no such words."""
    match = _BESIDE_QUALITY.fullmatch(word)
    return match[1] or match[2] or "" if match else None


def may_count_rows(word: str) -> bool:
    return _COUNTS_ROWS.fullmatch(word) is not None


def has_unit(cell: str) -> bool:
    """As 3.2 bar does. 101A is a name."""
    unit = cell.lstrip("-0123456789.,")
    return (
        unit != cell
        and not (unit[:1].isalpha() and cell.removesuffix(unit).isdigit())
        and is_unit(unit.strip())
    )


def is_unit(cell: str) -> bool:
    bracketed = _BRACKETED.fullmatch(cell)
    return bool(_UNIT.fullmatch(cell) or (bracketed and not bracketed[1]))


def split_unit(heading: str) -> tuple[str, str]:
    """The name and unit in "FI101 [kg/h]"; the unit is empty if there is none."""
    bracketed = _BRACKETED.fullmatch(heading)
    if bracketed and (not bracketed[1] or _UNIT.fullmatch(bracketed[2])):
        return bracketed[1], bracketed[2]
    return heading, ""


def split_suffix(heading: str) -> tuple[str, str]:
    """FI101.Quality as its tag and its last word."""
    match = re.fullmatch(r"(.+?)[\s._:/(\[-]+([^\W_]+)[)\]]?", heading)
    return (match[1], match[2].casefold()) if match else ("", squeeze(heading))


def without_value_suffix(heading: str) -> str:
    stem, suffix = split_suffix(heading)
    return stem if stem and suffix in VALUE else heading


def without_count(heading: str) -> str:
    """Sts_01, or Quality.1 as pandas renames a repeat, without its number."""
    return re.sub(r"[._]\d+$", "", heading)


def listing(names: list[str], most: int = 12) -> str:
    """The reader's messages name more than the trainer's, since each name is something to mend in a file."""
    return shared_names.listing(names, most)
