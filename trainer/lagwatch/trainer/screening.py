"""Finds the tags and readings that would make a monitor blind or jumpy, and says why in plant terms."""

import numpy as np

from lagwatch.shared_format.arrays import Floats
from lagwatch.trainer.survey import Survey

# A deviation under this share of the value is float64 rounding; a range under the next, float32 flicker.
_ROUNDING = 2.0**-41
_FLICKER = 2.0**-21
_LEAST_DEVIATION = 1e-100  # its square must not underflow
_LEAST_COVERAGE = 0.5
_MOST_AT_ONE_VALUE = 0.95
# With fewer moves, some folds of the cross-validation see hardly any.
_LEAST_MOVES = 30
_LONG_HOLD = 20  # samples
# Shares of the samples in which a tag stands still: mostly, and so nearly always that any large step is odd.
_MOSTLY_STILL, _ALL_BUT_STILL = 0.8, 0.99
# A counter's resets are at most this share of its steps, and span at least this share of its range.
_MOST_RESETS, _LEAST_RESET = 0.02, 0.25
# A level and the valve that controls it may differ by little more than float32 rounding, yet are two things.
_DUPLICATE_RESIDUAL = 1e-13
# A wild reading lies so many spans beyond the values that are left without this share at each end.
_WILD_SPANS, _WILD_TAIL = 20, 0.005
# What instruments and loggers write for "no reading". These are wild however often they come.
_CODES = (999, 999.25, 999.9, 9999, 9999.9, 99_999, 999_999, 32_767, 32_768, 65_535)
_SIGNED_CODES = np.outer([-1, 1], _CODES).ravel()


def credible_bounds(found: Survey) -> Floats:
    """Bounds that shut out rare values, and codes such as -9999, that lie far from all others."""
    bounds = found.scope.bounds.copy()
    for column, readings in zip(found.scope.columns, found.ordered, strict=True):
        ordered = _without_codes(readings)
        tail = max(int(_WILD_TAIL * len(ordered)), 2)
        if len(ordered) > 10 * tail and (span := ordered[-1 - tail] - ordered[tail]) > 0:
            wide = ordered[tail] - _WILD_SPANS * span, ordered[-1 - tail] + _WILD_SPANS * span
            bounds[:, column] = np.clip(wide, *bounds[:, column])
    return bounds


def _without_codes(ordered: Floats) -> Floats:
    starts, stops = ordered.searchsorted(_SIGNED_CODES), ordered.searchsorted(_SIGNED_CODES, "right")
    return ordered[~np.isin(ordered, _SIGNED_CODES)] if (stops > starts).any() else ordered


def screen(found: Survey, insisted: set[int]) -> dict[int, str]:
    """Column -> why it is dropped. Insisting keeps any tag that can be standardised."""
    columns, live_rows = found.scope.columns.tolist(), int(np.count_nonzero(found.live))
    reasons = {}
    for tag, column in enumerate(columns):
        reason = _dead(found, tag)
        if not reason and column not in insisted:
            reason = _mostly_missing(found, tag, live_rows) or _nearly_constant(found, tag)
            reason = reason or _stepping(found, tag) or _counting(found, tag)
        if reason:
            reasons[column] = reason
    left = [tag for tag, column in enumerate(columns) if column not in reasons]
    copies = {columns[tag]: why for tag, why in _duplicates(found, left).items()}
    return reasons | {column: why for column, why in copies.items() if column not in insisted}


def _dead(found: Survey, tag: int) -> str | None:
    mean, deviation = found.profile.mean[tag], found.profile.deviation[tag]
    if found.tally.readings[tag] == 0:
        return "missing: it has no readings"
    if deviation <= max(_ROUNDING * abs(mean), _LEAST_DEVIATION):
        return f"dead: it is constant at {mean:g}"
    return None


def _mostly_missing(found: Survey, tag: int, live_rows: int) -> str | None:
    if found.tally.readings[tag] < _LEAST_COVERAGE * live_rows:
        return f"mostly missing: it has readings in {found.tally.readings[tag]:,} of {live_rows:,} rows"
    return None


def _nearly_constant(found: Survey, tag: int) -> str | None:
    ordered, profile = found.ordered[tag], found.profile
    if not len(ordered):
        return None
    usual = ordered[len(ordered) // 2]
    if (share := np.mean(ordered == usual)) >= _MOST_AT_ONE_VALUE:
        return f"nearly constant: {min(share, 0.999):.1%} of its readings are {usual + 0:g}"
    if (
        profile.high[tag] - profile.low[tag] <= _FLICKER * abs(usual)
        and np.count_nonzero(np.diff(ordered)) < 4
    ):
        return f"nearly constant: only the last digit of {usual:g} flickers"
    return None


def _stepping(found: Survey, tag: int) -> str | None:
    """A coarse or slow instrument also holds its value, but it moves often, or by small steps."""
    still, moves = found.profile.still_share[tag], found.tally.moves[tag]
    few = still > _MOSTLY_STILL and moves < min(_LEAST_MOVES, found.tally.readings[tag] / _LONG_HOLD)
    step = found.profile.step_deviation[tag] / np.sqrt(max(1 - still, 1e-12))
    if few or (still > _ALL_BUT_STILL and step > found.profile.deviation[tag] / 2):
        times = {0: "only across gaps", 1: "only once"}.get(moves, f"only {moves:,} times")
        return f"stepping: it moves {times}, like a setpoint or lab value; each step would alarm"
    return None


def _counting(found: Survey, tag: int) -> str | None:
    """A counter may be reset or roll over, which is a rare jump across much of its range."""
    tally = found.tally
    back, onward = sorted([tally.rises[tag], tally.falls[tag]])
    jumps = tally.step_squares[tag] >= back * (_LEAST_RESET * (tally.high[tag] - tally.low[tag])) ** 2
    if onward < _LEAST_MOVES or back > _MOST_RESETS * onward or not jumps:
        return None
    way = "rises" if onward == tally.rises[tag] else "falls"
    if back:
        return f"counting: it only ever {way} between resets, like a totaliser; each reset would alarm"
    return f"counting: it only ever {way}, like a totaliser; it would soon leave its range"


def _duplicates(found: Survey, tags: list[int]) -> dict[int, str]:
    """Of tags that are one signal, but for units, the one with most readings stays."""
    same, names = 1 - found.correlations**2 < _DUPLICATE_RESIDUAL, found.tags
    kept, copies = np.zeros(len(same), bool), {}
    for tag in sorted(tags, key=lambda tag: -found.tally.readings[tag]):
        if (twins := same[tag] & kept).any():
            copies[tag] = f"duplicate: it is the same signal as {names[twins.argmax()]}"
        else:
            kept[tag] = True
    return copies
