import pytest

from lagwatch.shared_format import load
from lagwatch.tools.journal_replay import replay_journal
from tests.support.gateway import monitor_section, write_config
from tests.support.models import make_model, process_rows
from tests.support.plc import Plc

TAGS = ("T0", "T1", "T2", "T3", "T4")


@pytest.fixture(scope="session")
def model():
    return make_model(method="predictive", period=0.05)


@pytest.fixture(scope="session")
def rows(model):
    """Healthy even when some are skipped or they start again, so that only a test's fault can alarm."""
    means = model.profile.mean
    return means + 0.2 * (process_rows(997, len(TAGS), seed=1) - means)


@pytest.fixture(scope="session")
def lasting_plc(tmp_path_factory):
    with Plc(tmp_path_factory.mktemp("plc"), [*TAGS, "Run", "Mode"]) as plc:
        yield plc


@pytest.fixture
def plc(lasting_plc, rows):
    """Shared between tests, which must leave it running."""
    lasting_plc.set(*TAGS, "Run", "Mode", type="Double", value=1, status="Good", bias=0)
    lasting_plc.ask("reset_counts")
    lasting_plc.play(TAGS, rows)
    return lasting_plc


@pytest.fixture
def own_plc(tmp_path, rows):
    """Makes a server with options, for a test to start and stop."""

    def make(**options):
        plc = Plc(tmp_path / "plc", TAGS, **options)
        plc.play(TAGS, rows)
        return plc

    return make


@pytest.fixture
def configure(tmp_path, model):
    """Writes a config with the one monitor `unit`."""

    def write(url, *, opcua='security = "none"', model=model, **section):
        return write_config(tmp_path, url, monitor_section(tmp_path, "unit", model, **section), opcua=opcua)

    return write


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "state" / "journal.sqlite"


@pytest.fixture
def replayed(tmp_path, journal):
    """Proves the journal against a model file, and gives the number of rows."""

    def replay(name="unit"):
        outcome = replay_journal(journal, load(tmp_path / f"{name}.lwm"))
        assert outcome.difference is None
        return outcome.rows.total()

    return replay
