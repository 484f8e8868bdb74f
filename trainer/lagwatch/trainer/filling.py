"""Training on history with holes. Short holes are estimated; a long outage costs its rows or its tag."""

from dataclasses import replace

import numpy as np

from lagwatch.shared_format.arrays import Flags, Floats, Integers
from lagwatch.trainer.blocks import blocks, runs, whole_windows
from lagwatch.trainer.data import Estimates, TrainingData, spread_sample
from lagwatch.trainer.history import History
from lagwatch.trainer.moments import window_moments
from lagwatch.trainer.pca import floored_inverse
from lagwatch.trainer.survey import Survey

_LONGEST_HOLE = 10  # samples
# The lags are not chosen yet, so windows are counted with these.
_USUAL_LAGS = 4
# While this share of the windows is whole, the others are simply left out.
_ENOUGH_WHOLE = 0.75
# Patchy tags are dropped until this share of the rows has no outage.
_LEAST_LEFT = 0.5
# Filling holds its rows in memory: so many cells, but at least so many rows for each tag.
_EXCERPT_CELLS, _EXCERPT_ROWS_A_TAG = 2**22, 25
# The rows on each side that a draw looks at -> the windows that this takes, for each tag.
_REACHES = {2: 50, 1: 6}
_SWEEPS = 6
_LEAST_FLOOR = 1e-5
# With many holes in few rows, the draws would copy chance relations into the data, and the limits would
# trust them. A variance floor stops that; it grows with the share missing and the columns for each row.
_FLOOR_GROWTH = 30


def holes_matter(found: Survey) -> bool:
    whole, possible = (
        np.count_nonzero(whole_windows(rows, _USUAL_LAGS)) for rows in (found.holes == 0, found.live)
    )
    return bool(whole < _ENOUGH_WHOLE * min(int(possible), _excerpt_rows(found)))


def patchy_tags(found: Survey, insisted: set[int]) -> dict[int, str]:
    """Column -> why, for the tags whose outages together would cost most of the rows."""
    values = _excerpt(found)[1]
    live = ~np.isnan(values).all(axis=1)
    outages = _outages(values)[live]
    optional = ~np.isin(found.scope.columns, list(insisted))
    by_row, by_tag, reasons = outages.sum(axis=1), outages.mean(axis=0) * optional, {}
    for tag in np.argsort(-by_tag, kind="stable")[: np.count_nonzero(by_tag)]:
        if np.mean(by_row == 0) >= _LEAST_LEFT:
            break
        by_row -= outages[:, tag]
        reasons[int(found.scope.columns[tag])] = (
            f"often missing: out for {by_tag[tag]:.0%} of the rows, and too few rows have all tags"
        )
    return reasons


def fill_holes(data: TrainingData, found: Survey) -> TrainingData:
    """Each short hole gets a draw from its distribution given the other tags and the samples around it.

    The conditional mean alone would make the history look calmer than it is, and the limits too tight.
    """
    origins, values = _excerpt(found)
    missing = np.isnan(values)
    usable = ~_outages(values).any(axis=1) & (2 * missing.sum(axis=1) <= len(data.used))
    missing &= usable[:, None]
    for series, holes in zip(values.T, missing.T, strict=True):
        if holes.any():
            known = np.flatnonzero(~np.isnan(series))
            series[holes] = np.interp(np.flatnonzero(holes), known, series[known])
    history = History(data.tags, ("",) * len(data.used), values)
    _redraw(replace(data, history=history, used=np.arange(len(data.used)), usable=usable), values, missing)
    rows, tags = np.nonzero(missing)
    kept = np.zeros_like(data.usable)
    kept[origins[usable]] = True
    return replace(data, usable=kept, estimates=Estimates(origins[rows], tags, values[missing]))


def _excerpt_rows(found: Survey) -> int:
    tags = len(found.scope.columns)
    return max(_EXCERPT_CELLS // tags, _EXCERPT_ROWS_A_TAG * tags)


def _excerpt(found: Survey) -> tuple[Integers, Floats]:
    """Row numbers and values of the live rows, or of an even sample. A NaN row borders each stretch."""
    chosen = np.zeros_like(found.live)
    chosen[spread_sample(np.flatnonzero(found.live), _excerpt_rows(found))] = True
    border = np.full((1, len(found.scope.columns)), np.nan)
    origins, parts = [np.array([-1])], [border]
    for start, stop in zip(*runs(chosen), strict=True):
        origins.append(np.append(np.arange(start, stop), -1))
        parts += [found.scope.read(range(start, stop)).T, border]
    return np.concatenate(origins), np.ascontiguousarray(np.vstack(parts))


def _outages(values: Floats) -> Flags:
    """Missing cells that lack a reading of their tag shortly before and after."""
    missing = np.isnan(values)
    borders = np.cumsum(missing.all(axis=1))
    outages = np.zeros_like(missing)
    for tag, holes in enumerate(missing.T):
        starts, stops = runs(holes)
        bordered = borders[stops - 1] > np.where(starts > 0, borders[starts - 1], 0)
        outages[holes, tag] = np.repeat(bordered | (stops - starts > _LONGEST_HOLE), stops - starts)
    return outages


def _redraw(excerpt: TrainingData, values: Floats, missing: Flags) -> None:
    """Stochastic EM on the Gaussian window centred on each row. `values` is the excerpt's own table."""
    tags, random = values.shape[1], np.random.default_rng(0)
    reach = next((n for n, rows in _REACHES.items() if len(excerpt.window_ends(2 * n)) >= rows * tags), 0)
    ends, centre = excerpt.window_ends(2 * reach), slice(reach * tags, (reach + 1) * tags)
    holed = ends[missing[ends - reach].any(axis=1)]
    if len(ends) <= tags:
        return
    strain = missing[excerpt.usable].mean() * tags * (2 * reach + 1) / len(ends)
    for sweep in range(_SWEEPS):
        excerpt.progress("estimating missing cells", sweep / _SWEEPS)
        moments = window_moments(excerpt, ends, 2 * reach)
        precision = floored_inverse(moments.covariance, _LEAST_FLOOR + _FLOOR_GROWTH * strain**2)[:, centre]
        for turn in range(reach + 1):  # rows that see each other must not move at once
            moving = holed[holed % (reach + 1) == turn]
            for block in blocks(range(len(moving)), len(precision)):
                rows = moving[block.start : block.stop] - reach
                windows = np.vstack(list(excerpt.windows(rows + reach, 2 * reach)))
                steps = _draw((windows - moments.mean) @ precision, precision[centre], missing[rows], random)
                values[rows] += steps * excerpt.profile.deviation


def _draw(pulls: Floats, precision: Floats, missing: Flags, random: np.random.Generator) -> Floats:
    """How far each missing cell moves to a fresh draw, given precision @ window for each row."""
    steps, counts = np.zeros(missing.shape), missing.sum(axis=1)
    for count in np.unique(counts):
        rows = np.flatnonzero(counts == count)[:, None]
        tags = np.nonzero(missing[rows[:, 0]])[1].reshape(-1, count)
        local = precision[tags[:, :, None], tags[:, None, :]]
        noise = np.linalg.cholesky(local) @ random.standard_normal((len(rows), count, 1))
        steps[rows, tags] = np.linalg.solve(local, noise - pulls[rows, tags, None])[..., 0]
    return steps
