import numpy as np
import pytest

from lagwatch.tools.backtest.run import backtest
from lagwatch.tools.backtest.summary import summarise
from lagwatch.tools.report import write_backtest_report, write_training_report
from lagwatch.trainer.history import History, parse_instant
from tests.support.browser import browser, tab  # noqa: F401


class Reports:
    """Writes a report and opens it in the browser."""

    def __init__(self, path, tab):  # noqa: F811
        self.path, self.tab, self.page = path, tab, tab.page
        self.page.on("console", lambda message: tab.errors.append(message.text))

    @staticmethod
    def history(rows, tags=None, period=1.0):
        tags = tuple(tags or (f"T{column}" for column in range(rows.shape[1])))
        times = period and parse_instant("2025-03-01") + np.arange(len(rows)) * round(period * 1e6)
        return History(tags, ("bar",) * len(tags), rows, times, period)

    def training(self, model, history):
        write_training_report(self.path, model, history)
        self.open()

    def backtest(self, model, history, faults=(), **options):
        test = backtest(model, history)
        write_backtest_report(self.path, test, summarise(test, faults), **options)
        self.open()
        return test

    def open(self):
        assert self.path.stat().st_size < 3_000_000
        self.page.goto(self.path.as_uri())

    def text(self, selector="body"):
        return " ".join(self.page.locator(selector).inner_text().split())

    def count(self, selector):
        return self.page.locator(selector).count()


@pytest.fixture
def reports(tmp_path, tab):  # noqa: F811
    return Reports(tmp_path / "report.html", tab)
