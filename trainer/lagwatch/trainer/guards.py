"""Refuses data that cannot give a usable model, and warns of data that gives a weak one."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.model import MAX_COLUMNS, MAX_WINDOW
from lagwatch.shared_format.names import listing
from lagwatch.trainer.data import TrainingData
from lagwatch.trainer.history import History
from lagwatch.trainer.settings import Settings
from lagwatch.trainer.survey import Survey

# The rule of thumb for PCA: five rows for each column of the lag matrix.
ROWS_PER_COLUMN = 5

_LEAST_ROWS = 30
# Columns. Beyond it, lags that nobody asked for would cost minutes and gigabytes.
_WIDEST_AUTOMATIC = 2500
_WEAK_CORRELATION = 0.3
_LEAST_AUTOCORRELATION = 0.1
# A tag's deviation over the span of its middle 60%, which is 0.6 for normal values.
_SWOLLEN = 20
_MANY_ESTIMATES = 0.1  # of the cells


def require_rows(rows: int, which: str) -> None:
    if rows < _LEAST_ROWS:
        raise InputError(
            f"too few rows: {rows} {which}, and setting a limit takes at least {_LEAST_ROWS}. "
            "Train on a longer history of normal operation"
        )


def check_shape(history: History) -> None:
    if len(history.tags) > MAX_COLUMNS:
        raise InputError(
            f"the data has {len(history.tags):,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Each column must be a tag, and each row a sample"
        )
    require_rows(len(history), "in all")


def check_size(data: TrainingData, settings: Settings) -> None:
    """For the lags given by hand, or else for none."""
    tags, lags = len(data.used), settings.lags if isinstance(settings.lags, int) else 0
    width, fewer = tags * (lags + 1), "use fewer --lags, " if lags else ""
    shape = f"{tags:,} tags with {lags:,} lags make {width:,} columns"
    if width > MAX_WINDOW:
        raise InputError(f"{shape}, and the limit is {MAX_WINDOW:,}: {fewer}train a model for each unit")
    windows = len(data.window_ends(lags))
    if windows <= width:
        raise InputError(
            f"too few rows: {shape}, but only {windows:,} complete rows are there to fit them. Train on "
            f"{ROWS_PER_COLUMN * width:,} rows or more, {fewer}or --exclude some tags"
        )
    require_rows(windows, f"are complete and follow {lags} complete ones" if lags else "are complete")


def most_lags(data: TrainingData, rows_per_column: float, ceiling: int) -> int:
    """The most that an automatic choice may take."""
    tags = len(data.used)
    for lags in range(min(ceiling, _WIDEST_AUTOMATIC // tags - 1), 0, -1):
        if len(data.window_ends(lags)) >= max(rows_per_column * tags * (lags + 1), _LEAST_ROWS):
            return lags
    return 0


def data_warnings(data: TrainingData, found: Survey, lags: int, settings: Settings) -> Iterator[str]:
    yield from _short_history(data, lags, settings)
    yield from _many_estimates(data)
    yield from _weak_correlation(found)
    if lags == 0 or isinstance(settings.lags, int):
        yield from _no_autocorrelation(found, lags, settings)
    yield from _swollen_tags(found)
    yield from _skewed_tags(found)


def _short_history(data: TrainingData, lags: int, settings: Settings) -> Iterator[str]:
    windows, width = len(data.window_ends(lags)), len(data.used) * (lags + 1)
    # The predictive method's own choice of lags is cross-validated, and its regression is damped.
    if windows < ROWS_PER_COLUMN * (width if isinstance(settings.lags, int) else len(data.used)):
        yield (
            f"Few rows for the columns: {windows:,} rows for {width:,} columns (tags times lags + 1), where "
            f"the rule of thumb asks for {ROWS_PER_COLUMN * width:,}. The limits are wide and uncertain. "
            f"Train on a longer history{' or use fewer --lags' if lags else ''}."
        )
    elif windows < 2 / settings.alpha:
        yield (
            f"Few rows for the limits: {windows:,} rows cannot confirm a false alarm rate of "
            f"{100 * settings.alpha:g}%. Train on {2 / settings.alpha:,.0f} or more."
        )


def _many_estimates(data: TrainingData) -> Iterator[str]:
    share = len(data.estimates.rows) / (data.usable.sum() * len(data.used)) if data.estimates else 0
    if share > _MANY_ESTIMATES:
        yield (
            f"Many missing cells: {share:.0%} of the values trained on are estimates, so the limits are "
            "uncertain. Export the history again, or use a longer --period or --hold."
        )


def _weak_correlation(found: Survey) -> Iterator[str]:
    partners = np.abs(found.correlations - np.diag(found.correlations.diagonal())).max(axis=1)
    if len(partners) == 1:
        yield "Only one tag is in use, so there are no relations between tags to watch."
    elif (alone := np.count_nonzero(partners < _WEAK_CORRELATION)) > len(partners) / 2:
        yield (
            f"Weak correlation: {alone} of {len(partners)} tags have no partner with a correlation of "
            f"{_WEAK_CORRELATION} or more. PCA adds little to a limit on each of them. "
            "Choose tags of one unit that move together."
        )


def _no_autocorrelation(found: Survey, lags: int, settings: Settings) -> Iterator[str]:
    memory = np.abs(1 - (found.profile.step_deviation / found.profile.deviation) ** 2 / 2)
    if (
        settings.lags != 0
        and (memory < np.maximum(_LEAST_AUTOCORRELATION, 4 / np.sqrt(found.tally.readings))).all()
    ):
        cure = "Unless one tag follows another after a delay, use --lags 0." if lags else "No lags are used."
        yield (
            f"No autocorrelation: no tag resembles its previous sample. {cure} "
            "If the process has dynamics, sample it faster."
        )


def _swollen_tags(found: Survey) -> Iterator[str]:
    """Stops, trips and stretches of a code such as -9999 widen a tag's normal range."""
    swollen = [
        name
        for name, ordered, deviation in zip(found.tags, found.ordered, found.profile.deviation, strict=True)
        if len(ordered)
        and 0 < ordered[len(ordered) * 4 // 5] - ordered[len(ordered) // 5] < deviation / _SWOLLEN
    ]
    if swollen:
        yield (
            f"Far excursions in {listing(swollen)} count as normal, so small faults there will pass. "
            "If they are stops, trips or bad values, --exclude those periods."
        )


def _skewed_tags(found: Survey) -> Iterator[str]:
    if skewed := list(compress(found.tags, found.skewed)):
        yield (
            f"Skewed tags: {listing(skewed)} swing much further one way than the other, so false alarms may "
            "be a few times as frequent as stated. A longer history helps most."
        )
