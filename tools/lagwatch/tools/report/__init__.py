"""Training and back-test reports, each one HTML file with no scripts and no outside assets."""

from lagwatch.tools.report.backtest import write_backtest_report
from lagwatch.tools.report.training import write_training_report

__all__ = ["write_backtest_report", "write_training_report"]
