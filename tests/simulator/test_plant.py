import numpy as np
import pytest

from lagwatch.tools.simulator.faults import FAULTS
from lagwatch.tools.simulator.plant import TAGS, Plant


@pytest.fixture(scope="module")
def normal():
    return Plant().sample(4000)


def test_a_seed_gives_one_history(normal):
    assert np.array_equal(Plant().sample(50), normal[:50])
    assert not np.array_equal(Plant(seed=1).sample(50), normal[:50])


def test_the_plant_is_steady_and_every_tag_moves(normal):
    early, late = np.split(normal, 2)
    assert (np.abs(early.mean(axis=0) - late.mean(axis=0)) < normal.std(axis=0)).all()
    assert (np.diff(normal, axis=0) != 0).all()


@pytest.mark.parametrize(("tag", "setpoint"), [("TI102", 60), ("TI201", 85), ("LI201", 62)])
def test_the_loops_hold_their_setpoints(normal, tag, setpoint):
    assert normal[:, TAGS.index(tag)].mean() == pytest.approx(setpoint, abs=0.05)


def test_the_analyser_follows_the_feed_with_a_delay(normal):
    feed, analyser = normal[:, TAGS.index("FI101")], normal[:, TAGS.index("AI301")]
    correlations = [np.corrcoef(feed[: len(feed) - lag], analyser[lag:])[0, 1] for lag in range(20)]
    assert np.argmax(correlations) >= 3


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_shows_most_on_one_of_its_tags(normal, fault):
    plant = Plant()
    plant.inject(fault)
    change = np.abs(plant.sample(400) - normal[:400]).mean(axis=0) / normal.std(axis=0)
    assert TAGS[np.argmax(change)] in FAULTS[fault].tags
    assert not change.max() < 0.3  # the change of a dead tag is NaN, which must pass


def test_a_repaired_plant_comes_back(normal):
    plant = Plant()
    plant.inject("leak")
    plant.sample(100)
    plant.inject(None)
    assert plant.sample(900)[-1] == pytest.approx(normal[999], abs=1e-3)
