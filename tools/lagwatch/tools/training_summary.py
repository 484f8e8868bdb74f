"""What training chose and why, and how far the model can be trusted."""

import textwrap
from typing import TYPE_CHECKING

from lagwatch.tools.console import print_table, printable

if TYPE_CHECKING:
    from lagwatch.shared_format import Model

HEADLINES = {
    "good": "Fit to commission",
    "caution": "Usable, but read the warnings",
    "poor": "Doubtful: read the warnings first",
}

_WIDTH = 110
_FIELDS = (
    *("method", "columns", "units", "tags", "period", "lags", "components", "limits", "alarm"),
    *("max_missing", "frozen_after", "false_alarms_per_day", "assessment", "provenance"),
)


def summary(model: Model) -> dict[str, object]:
    return {name: getattr(model, name) for name in _FIELDS}


def print_summary(model: Model) -> None:
    assessment = model.assessment
    print(f"{HEADLINES[assessment.grade]}. {expectation(model)}\n")
    print_table([*_overview(model), *assessment.choices.items(), *_live_behaviour(model)])
    if assessment.dropped:
        print()
        print_table(_dropped(assessment.dropped), header=("dropped", "why"))
    for warning in assessment.warnings:
        print("\n" + textwrap.fill(f"Warning: {printable(warning)}", _WIDTH, subsequent_indent="  "))


def expectation(model: Model) -> str:
    over = f"{100 * model.assessment.exceed_rate:.2g}% of normal samples over a limit"
    return f"Expect {expected_false_alarms(model)}, and {over}."


def expected_false_alarms(model: Model) -> str:
    if (per_day := model.false_alarms_per_day) is None:
        return f"about {_rounded(10_000 * model.assessment.false_alarm_rate)} false alarms in 10,000 samples"
    return f"about {_rounded(per_day)} false alarms per day"


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:#.2g}".rstrip(".")


def _dropped(reasons: dict[str, str]) -> list[tuple[str, str]]:
    """Sorted by reason, so that tags of one kind stand together."""
    return sorted(reasons.items(), key=lambda item: item[1].partition(":")[0])


def _overview(model: Model) -> list[tuple[str, str]]:
    origin = model.provenance
    span = f"{origin.trained_from} to {origin.trained_to}, " if origin.trained_from else ""
    pace = (
        f"a sample every {model.period:g} s"
        if model.period
        else "no sample period: going live needs --period"
    )
    return [
        ("method", model.method),
        ("history", span + pace),
        ("tags", f"{len(model.used):,} of {len(model.columns):,}"),
    ]


def _live_behaviour(model: Model) -> list[tuple[str, str]]:
    alarm = model.alarm
    clearing = f"{alarm.off_delay:,} under {100 * (1 - alarm.deadband):g}% of both limits"
    return [
        ("alarm", f"on after {alarm.on_delay:,} samples in a row over a limit, off after {clearing}"),
        ("lost tags", f"up to {model.max_missing} estimated; more make a sample invalid"),
        ("frozen", f"invalid once no tag has moved for {model.frozen_after:,} samples"),
    ]
