from pathlib import Path

import pytest

from lagwatch.tools.simulator.plant import TAGS, UNITS, Plant
from lagwatch.tools.simulator.playback import plant_feed
from lagwatch.trainer import fit
from lagwatch.trainer.history import History
from tests.support.plc import Plc
from tests.support.simulator import simulator


@pytest.fixture(scope="session")
def plant_model():
    return fit(History(TAGS, UNITS, Plant(seed=1).sample(4000), period=1.0))


@pytest.fixture(scope="session")
def plant_rows():
    """Healthy, and unseen by the model."""
    return Plant(seed=2).sample(3000)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Another vendor's server, with the nodes of site.js and tight limits."""
    tags = {
        "Running": {"type": "Boolean", "value": True},
        "Count": {"type": "Int64", "value": 7},
        "Broken": {"value": 3.0, "status": "BadSensorFailure"},
        "Recipe": {"type": "String", "value": "A"},
        "Profile": {"value": [1.0, 2.0]},
    }
    setup = str(Path(__file__).with_name("site.js"))
    with Plc(
        tmp_path_factory.mktemp("site"), tags, setup=setup, readLimit=100, limits={"maxNodesPerBrowse": 8}
    ) as plc:
        yield plc


@pytest.fixture(scope="session")
def plant_url(tmp_path_factory):
    """The simulator at ten times its real speed, with 3000 rows of history."""
    with simulator(plant_feed(Plant(seed=3), speed=10, past=3000), tmp_path_factory.mktemp("plant")) as url:
        yield url
