"""A back-test's figures as tables for the terminal."""

from collections.abc import Sequence
from datetime import timedelta

from lagwatch.tools.backtest.summary import Alarm, BlamedTag, Fault, Summary
from lagwatch.tools.console import print_table

_MOST_ALARMS_LISTED = 20


def percent(share: float | None) -> str:
    return "none scored" if share is None else f"{share:.1%}"


def headline_figures(summary: Summary) -> dict[str, str]:
    statuses = ", ".join(f"{count:,} {name}" for name, count in summary.statuses.items() if count)
    figures = {
        "Rows": f"{summary.rows:,} ({statuses})",
        "Over a limit": percent(summary.exceed_share),
        "Alarms": f"{len(summary.alarms):,}, active for {summary.alarm_share:.1%} of the rows",
    }
    if evaluation := summary.evaluation:
        daily = evaluation.false_alarms_per_day
        figures["Detection"] = f"{evaluation.detection:.1%} of faulty samples"
        figures["Normal over a limit"] = percent(evaluation.false_alarm_share)
        figures["False alarms"] = f"{evaluation.false_alarms}" + (f" ({daily:.2g} a day)" if daily else "")
    return figures


def print_backtest(summary: Summary) -> None:
    print_table(headline_figures(summary).items())
    if summary.evaluation:
        print()
        rows = [(f.start, f.end, percent(f.detection), _delay(f)) for f in summary.evaluation.faults]
        print_table(rows, ("Fault from", "To", "Detection", "Alarm"))
    print_alarms(summary.alarms, "Alarm from")


def print_alarms(alarms: Sequence[Alarm], title: str) -> None:
    if not alarms:
        return
    print()
    rows = [
        (alarm.start, alarm.samples, f"{alarm.peak:.1f}x", _blame(alarm.top_tags))
        for alarm in alarms[:_MOST_ALARMS_LISTED]
    ]
    print_table(rows, (title, "Samples", "Peak/limit", "Top tags"))
    if len(alarms) > len(rows):
        print(f"... and {len(alarms) - len(rows):,} more; --json lists them all")


def _blame(tags: Sequence[BlamedTag]) -> str:
    names = [f"{tag.tag} {tag.direction}" for tag in tags]
    if tags:
        names[0] += f" ({f'{tags[0].value:.5g} {tags[0].unit}'.strip()}, expected {tags[0].expected:.5g})"
    return ", ".join(names)


def _delay(fault: Fault) -> str:
    if fault.already_in_alarm:
        return "already active"
    if fault.delay_samples is None:
        return "none"
    duration = "" if fault.delay_seconds is None else f" ({timedelta(seconds=fault.delay_seconds)})"
    return f"after {fault.delay_samples} samples{duration}"
