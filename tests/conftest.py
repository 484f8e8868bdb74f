import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SHARED = Path(os.environ.get("LAGWATCH_SHARED", Path(__file__).parents[2] / "shared"))


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail each test that would be skipped")


def pytest_collection_modifyitems(items):
    """Tests with a time limit of their own are long. Started last, they would leave the other cores idle."""
    items.sort(key=lambda item: item.get_closest_marker("timeout") is None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"skipped under --no-skips: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shared():
    """The folder that holds the public benchmark `data` and the sample historian `inputs`."""
    if not (SHARED / "data").is_dir():
        pytest.skip(f"no benchmark data in {SHARED}; set LAGWATCH_SHARED")
    return SHARED


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def lagwatch(capsys, caplog):
    """Runs the command in this process."""
    from lagwatch.tools.cli import main

    def run(*words):
        caplog.clear()
        try:
            code = main([str(word) for word in words])
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        return Outcome(code, out, "\n".join([*caplog.messages, err]))

    return run
