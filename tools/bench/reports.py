"""What `--report` adds to training and to a back-test, and how large the files are."""

import tempfile
from pathlib import Path

from bench.race import plant_like_rows, race
from lagwatch.shared_format.progress import no_progress
from lagwatch.tools.backtest.run import backtest
from lagwatch.tools.backtest.summary import summarise
from lagwatch.tools.console import print_table
from lagwatch.tools.report import write_backtest_report, write_training_report
from lagwatch.trainer import Settings, fit
from lagwatch.trainer.history import as_history
from lagwatch.trainer.training import train_keeping_data

SHAPES = ((5_000, 52), (1_000_000, 20), (10_000, 500))
UPSET_EVERY = 250


def measure(rows: int, tags: int, folder: Path) -> list[str]:
    history = as_history(plant_like_rows(rows, tags), period=1)
    later = plant_like_rows(rows, tags, seed=1)
    later.reshape(-1, UPSET_EVERY, tags)[:, 100:120, 0] += 100
    model, screened = train_keeping_data(history, Settings(), no_progress)
    test = backtest(model, as_history(later, period=1))
    training, scoring = folder / "training.html", folder / "backtest.html"
    seconds = race(
        {
            "training": lambda: fit(history),
            "training report": lambda: write_training_report(training, model, history, screened=screened),
            "back-test": lambda: summarise(backtest(model, test.history)),
            "back-test report": lambda: write_backtest_report(scoring, test, summarise(test)),
        },
        rounds=2,
    )
    figures = [f"{rows:,} x {tags}", f"{len(test.episodes):,}"]
    for job, report in (("training", training), ("back-test", scoring)):
        figures += [
            f"{seconds[f'{job} report'] / seconds[job]:.2f}x",
            f"{report.stat().st_size / 1e6:.2f} MB",
        ]
    return figures


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        results = [measure(rows, tags, Path(folder)) for rows, tags in SHAPES]
    print_table(results, ("Rows x tags", "Alarms", "Report/training", "Size", "Report/back-test", "Size"))


if __name__ == "__main__":
    main()
