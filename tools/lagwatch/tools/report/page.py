"""Fills a report's template and writes the file."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from lagwatch.shared_format import checksum
from lagwatch.shared_format.atomic import atomic_write
from lagwatch.tools.backtest.run import Backtest
from lagwatch.tools.backtest.summary import Summary
from lagwatch.tools.backtest.text import percent
from lagwatch.tools.console import printable
from lagwatch.tools.report import wording
from lagwatch.tools.report.chart import CANVAS
from lagwatch.tools.report.control import Stretch, control_charts
from lagwatch.tools.report.episodes import describe_episodes
from lagwatch.trainer.selection import describe_row

type FilePath = str | os.PathLike[str]


def write_page(
    path: FilePath,
    template: str,
    test: Backtest,
    summary: Summary,
    marked: Stretch,
    sources: Sequence[FilePath],
    **particulars: object,
) -> None:
    """Adds what both reports show to the `particulars` of one."""
    history = test.history
    html = (
        _environment()
        .get_template(template)
        .render(
            model=test.model,
            checksum=checksum(test.model),
            history=history,
            first=describe_row(history, 0),
            last=describe_row(history, len(history) - 1),
            summary=summary,
            sources=[Path(source).name for source in sources],
            notes=[_without_folders(note, sources) for note in history.notes] if sources else [],
            control=control_charts(test, marked),
            episodes=describe_episodes(test, summary.alarms, marked),
            **particulars,
        )
    )
    with atomic_write(path) as stream:
        # A file name need not be valid Unicode.
        stream.write(html.encode(errors="replace"))


def _without_folders(note: str, sources: Sequence[FilePath]) -> str:
    """The reader starts a note on one file with its path, which is nobody else's business."""
    for path in map(Path, sources):
        if note.startswith(str(path)):
            return path.name + note.removeprefix(str(path))
    return note


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("lagwatch.tools.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["CANVAS"] = CANVAS
    environment.filters |= {
        "counted": wording.counted,
        "duration": wording.duration,
        "moment": wording.moment,
        "name": wording.short_name,
        "number": wording.number,
        "percent": percent,
        "printable": printable,
        "reading": wording.reading,
        "whole": "{:,}".format,
    }
    return environment
