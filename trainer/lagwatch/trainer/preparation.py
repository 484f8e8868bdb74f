"""From history and settings to the data that a method trains on."""

from dataclasses import dataclass, replace

import numpy as np

from lagwatch.shared_format.arrays import Flags, Integers
from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.model import Model
from lagwatch.shared_format.names import listing
from lagwatch.shared_format.progress import OnProgress, no_progress
from lagwatch.trainer.blocks import runs
from lagwatch.trainer.data import TrainingData
from lagwatch.trainer.filling import fill_holes, holes_matter, patchy_tags
from lagwatch.trainer.guards import check_shape, require_rows
from lagwatch.trainer.history import History
from lagwatch.trainer.screening import credible_bounds, screen
from lagwatch.trainer.selection import describe_period, select
from lagwatch.trainer.settings import Settings
from lagwatch.trainer.standstills import frozen_rows
from lagwatch.trainer.survey import Scope, Survey, survey


@dataclass(frozen=True, eq=False)
class Prepared:
    data: TrainingData
    survey: Survey  # of the used tags
    dropped: dict[str, str]
    choices: dict[str, str]
    warnings: tuple[str, ...]


def prepare(history: History, settings: Settings, progress: OnProgress) -> Prepared:
    check_shape(history)
    selection = select(history, settings)
    reasons = dict.fromkeys(selection.excluded, "excluded in the settings")
    found = survey(Scope.of(history, selection.rows, _columns_left(history, reasons)), progress)
    require_rows(int(np.count_nonzero(found.live)), "have readings")
    found, wild = _without_wild_readings(found, progress)
    reasons |= screen(found, selection.insisted)
    found = _without_tags(found, reasons, progress)
    found, frozen = _without_frozen_rows(found, progress)
    if holes_matter(found):
        reasons |= patchy_tags(found, selection.insisted)
        found = _without_tags(found, reasons, progress)
    data = TrainingData(history, found.scope.columns, found.profile, found.skewed, found.holes == 0, progress)
    if holes_matter(found):
        data = fill_holes(data, found)
    dropped = {history.tags[column]: reasons[column] for column in sorted(reasons)}
    return Prepared(
        data, found, dropped, {"rows": _describe_rows(data, found, selection.rows)}, wild + frozen
    )


def training_data(model: Model, history: History, screened: TrainingData | None = None) -> TrainingData:
    """What the model learnt from the history. Without `screened`, that is screened again."""
    data = screened or prepare(history, Settings.from_stored(model.provenance.settings), no_progress).data
    trimmed = [row for span in model.assessment.trimmed for row in range(*span)]
    return data.without(np.array(trimmed, np.int64))


def _columns_left(history: History, reasons: dict[int, str]) -> Integers:
    if len(reasons) == len(history.tags):
        why = listing([f"{history.tags[column]} ({reasons[column]})" for column in sorted(reasons)])
        raise InputError(
            f"no tag is left to monitor: {why}. Train on a period in which the unit was running, "
            "or insist on a tag with --keep"
        )
    return np.delete(np.arange(len(history.tags)), list(reasons))


def _without_tags(found: Survey, reasons: dict[int, str], progress: OnProgress) -> Survey:
    columns = _columns_left(found.scope.history, reasons)
    unchanged = len(columns) == len(found.scope.columns)
    return found if unchanged else survey(replace(found.scope, columns=columns), progress)


def _without_wild_readings(found: Survey, progress: OnProgress) -> tuple[Survey, tuple[str, ...]]:
    bounds, profile, tags = credible_bounds(found), found.profile, found.tags
    low, high = bounds[:, found.scope.columns]
    wild = np.flatnonzero((profile.low < low) | (profile.high > high))
    if not len(wild):
        return found, ()
    tamed = survey(replace(found.scope, bounds=bounds), progress)
    counts, worst = (
        found.tally.readings - tamed.tally.readings,
        np.where(profile.low < low, profile.low, profile.high),
    )
    named = listing([f"{counts[tag]:,} of {tags[tag]} (such as {worst[tag]:g})" for tag in wild])
    return tamed, (
        f"Wild readings were taken as missing, since they would have blinded their tags: {named}. "
        "Live, such a value will be over the limit.",
    )


def _without_frozen_rows(found: Survey, progress: OnProgress) -> tuple[Survey, tuple[str, ...]]:
    frozen, scope = frozen_rows(found), found.scope
    if not frozen.any():
        return found, ()
    require_rows(int(np.count_nonzero(found.live & ~frozen)), "are not frozen")
    periods = [
        describe_period(scope.history, start, stop - 1) for start, stop in zip(*runs(frozen), strict=True)
    ]
    return survey(replace(scope, rows=scope.rows & ~frozen), progress), (
        f"Frozen rows were left out, since no tag moves in them: {listing(periods)}. The source had stopped "
        "updating, or the unit was off.",
    )


def _describe_rows(data: TrainingData, found: Survey, selected: Flags) -> str:
    used, live = np.count_nonzero(data.usable), np.count_nonzero(found.live)
    parts = [f"{used:,} used"]
    if unselected := len(data.usable) - np.count_nonzero(selected):
        parts.append(f"{unselected:,} outside the chosen periods")
    if frozen := np.count_nonzero(selected & ~found.scope.rows):
        parts.append(f"{frozen:,} frozen")
    if live > used:
        parts.append(f"{live - used:,} left out for missing cells")
    if data.estimates and len(data.estimates.rows):
        parts.append(f"{len(data.estimates.rows):,} missing cells estimated from their neighbours")
    return "; ".join(parts)
