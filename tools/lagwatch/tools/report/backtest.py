"""The report on a back-test."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lagwatch.tools.backtest.run import Backtest
from lagwatch.tools.backtest.summary import Evaluation, Summary
from lagwatch.tools.report.control import Stretch
from lagwatch.tools.report.page import FilePath, write_page
from lagwatch.tools.report.wording import counted, duration
from lagwatch.trainer.history import parse_instant
from lagwatch.trainer.selection import period_rows

# With a smaller share of the rows scored, a quiet back-test is no clean bill of health.
_ENOUGH_SCORED = 0.95


@dataclass(frozen=True)
class Finding:
    grade: str  # good, caution or poor, as for a model
    headline: str


def write_backtest_report(
    path: FilePath, test: Backtest, summary: Summary, *, sources: Sequence[FilePath] = ()
) -> None:
    """Of the `sources`, only the file names are shown."""
    faults = summary.evaluation.faults if summary.evaluation else []
    faulty = period_rows(test.history, [f"{fault.start}..{fault.end}" for fault in faults], None)
    scored = int(np.count_nonzero(test.scores.scored))
    write_page(
        path,
        "backtest.html",
        test,
        summary,
        Stretch("Known fault", "fault", faulty),
        sources,
        verdict=_finding(test, summary, scored),
        scored_rows=scored,
        rows_in_training_period=_rows_in_training_period(test),
    )


def _finding(test: Backtest, summary: Summary, scored: int) -> Finding:
    if not scored:
        return Finding("poor", "No row could be scored, so this data says nothing about the process")
    if summary.evaluation:
        finding = _against_faults(summary.evaluation)
    else:
        alarms = counted(len(summary.alarms), "alarm") if summary.alarms else "No alarm"
        headline = f"{alarms} in {duration(scored, test.history.period)} of scored data"
        finding = Finding("caution" if summary.alarms else "good", headline)
    if scored >= _ENOUGH_SCORED * (summary.rows - test.model.lags):
        return finding
    unscored = f"{finding.headline}; {counted(summary.rows - scored, 'row')} could not be scored"
    return Finding("poor" if finding.grade == "poor" else "caution", unscored)


def _against_faults(evaluation: Evaluation) -> Finding:
    """An alarm that was on before the fault began did not detect it."""
    faults, false_alarms = evaluation.faults, evaluation.false_alarms
    caught = sum(fault.delay_samples is not None and not fault.already_in_alarm for fault in faults)
    others = counted(false_alarms, "false alarm") if false_alarms else "no false alarm"
    grade = "poor" if not caught else "caution" if caught < len(faults) or false_alarms else "good"
    return Finding(grade, f"{caught} of {counted(len(faults), 'known fault')} raised an alarm, with {others}")


def _rows_in_training_period(test: Backtest) -> int:
    origin, times = test.model.provenance, test.history.times
    if times is None or origin.trained_from is None or origin.trained_to is None:
        return 0
    first, last = parse_instant(origin.trained_from), parse_instant(origin.trained_to)
    return int(times.searchsorted(last, "right") - times.searchsorted(first))
