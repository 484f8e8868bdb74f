"""Runs a site and ranks its units by how far their models can be trusted."""

import argparse
import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, get_args

from lagwatch.shared_format import Model
from lagwatch.shared_format.provenance import Grade
from lagwatch.tools.console import print_json, print_table, printable
from lagwatch.tools.site.execution import Job, Standing, run_locally, run_on_cluster
from lagwatch.tools.site.manifest import Command, read_site
from lagwatch.tools.training_summary import expected_false_alarms, summary

if TYPE_CHECKING:
    from lagwatch.tools.backtest.summary import Summary

log = logging.getLogger(__name__)


def training_standing(model: Model) -> Standing:
    """By verdict, then fewest warnings, then fewest false alarms."""
    assessment = model.assessment
    return Standing(
        doubt=(
            get_args(Grade).index(assessment.grade),
            len(assessment.warnings),
            model.false_alarms_per_day or assessment.false_alarm_rate,
        ),
        figures={
            "Verdict": assessment.grade,
            "Tags": f"{len(model.used)} of {len(model.columns)}",
            "Rows": f"{model.provenance.rows:,}",
            "Warnings": str(len(assessment.warnings)),
            "Expect": expected_false_alarms(model),
        },
        details=summary(model),
    )


def scoring_standing(result: Summary) -> Standing:
    """By the share of samples that it got wrong or could not score. Unlabelled data counts as normal."""
    from lagwatch.tools.backtest.text import percent

    evaluation = result.evaluation
    unscored = result.statuses["invalid"] / result.rows
    over = evaluation.false_alarm_share if evaluation else result.exceed_share
    missed = 1 - evaluation.detection if evaluation else 0
    return Standing(
        doubt=(unscored + (1 if over is None else over) + missed,),
        figures={
            "Rows": f"{result.rows:,}",
            "Invalid": percent(unscored),
            "Over a limit": percent(over),
            "Detection": percent(evaluation.detection) if evaluation else "",
            "Alarms": f"{len(result.alarms):,}",
        },
        details=result,
    )


def run_site(
    command: Command,
    add_arguments: Callable[[argparse.ArgumentParser], None],
    job: Job,
    args: argparse.Namespace,
) -> int:
    site = read_site(command, add_arguments, args)
    if args.scheduler:
        results = run_on_cluster(job, site.arguments, args.scheduler)
    else:
        results = run_locally(job, site.arguments, args.jobs)
    ranked, failed = [], dict(site.refused)
    for done, (name, standing) in enumerate(results, 1):
        log.info("%d of %d: %s", done, len(site.arguments), printable(name))
        for note in standing.notes:
            log.info("%s: %s", printable(name), printable(note))
        if standing.error is None:
            ranked.append((name, standing))
        else:
            failed[name] = standing.error
    ranked.sort(key=lambda unit: (unit[1].doubt, unit[0]))
    if args.json:
        units = [
            {"unit": name, "summary": standing.details, "notes": standing.notes} for name, standing in ranked
        ]
        print_json({"ranked": units, "failed": dict(sorted(failed.items()))})
    else:
        _print_ranking(ranked, failed)
    return 1 if failed else 0


def _print_ranking(ranked: list[tuple[str, Standing]], failed: dict[str, str]) -> None:
    if ranked:
        rows = [(rank, name, *standing.figures.values()) for rank, (name, standing) in enumerate(ranked, 1)]
        print_table(rows, ("Rank", "Unit", *ranked[0][1].figures))
    if failed:
        print()
        print_table(sorted(failed.items()), ("Failed", "Why"))
