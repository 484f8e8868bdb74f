"""Telling which mix-up of units would explain a tag's values."""

import re
from typing import NamedTuple

import numpy as np

from lagwatch.shared_format.arrays import Floats


class _Conversion(NamedTuple):
    small: str
    large: str
    factor: float
    offset: float = 0.0


_CONVERSIONS = (
    _Conversion("°C", "°F", 1.8, 32),
    _Conversion("°C", "K", 1, 273.15),
    _Conversion("bar", "psi", 14.5038),
    _Conversion("psi", "kPa", 6.89476),
    _Conversion("m³/h", "US gal/min", 4.40287),
    _Conversion("m³/h", "L/min", 1000 / 60),
    _Conversion("L/s", "m³/h", 3.6),
    _Conversion("kg", "lb", 2.20462),
    _Conversion("m", "ft", 3.28084),
    _Conversion("in", "mm", 25.4),
)
_FACTORS: tuple[float, ...] = (10, 60, 100, 1000, 3600, 10**5, 10**6)


def likely_mix_up(live: Floats, low: float, high: float, trained_unit: str) -> str | None:
    """The conversion that best brings `live` between `low` and `high`, in words."""
    options = {}
    for factor in _FACTORS:
        options[f"{factor:,} times too high"] = live / factor
        options[f"{factor:,} times too low"] = live * factor
    for small, large, factor, offset in _CONVERSIONS:
        if same_unit(trained_unit, small):
            options[f"in {large} where training had {small}"] = (live - offset) / factor
        if same_unit(trained_unit, large):
            options[f"in {small} where training had {large}"] = live * factor + offset
    fitting = [name for name, values in options.items() if low <= np.median(values) <= high]
    # A range about zero fits almost anything that is scaled down.
    if not fitting or low <= 0 <= high:
        return None
    return min(fitting, key=lambda name: abs(np.median(options[name]) - (low + high) / 2))


def same_unit(one: str, other: str) -> bool:
    """Allows for spelling: degC and °C, m3/h and m³/h. An unknown unit is like any."""
    return not one or not other or _fold(one) == _fold(other)


def _fold(unit: str) -> str:
    return re.sub(r"deg(rees?)?|[°\s^]", "", unit.casefold().translate(str.maketrans("²³", "23")))
