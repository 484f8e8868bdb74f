import json
import re
from pathlib import Path

from msgspec.structs import replace

from lagwatch.runtime.config_file import load_config
from lagwatch.shared_format import save
from lagwatch.tools.simulator.address_space import node_of
from lagwatch.tools.simulator.plant import TAGS
from tests.support.models import make_model
from tests.support.simulator import PLAIN


def test_the_config_works_from_another_folder(lagwatch, plant_model, plant_url, tmp_path):
    save(plant_model, "reactor.lwm")
    Path("etc").mkdir()
    outcome = lagwatch("init", "reactor.lwm", plant_url, *PLAIN, "-o", "etc/gateway.toml")
    assert outcome.code == 0
    assert "17 of 17" in outcome.out
    config = load_config("etc/gateway.toml")
    (monitor,) = config.monitors
    assert (config.opcua.url, config.opcua.security) == (plant_url, "none")
    assert (config.state_dir.resolve(), monitor.model.resolve()) == (
        tmp_path / "state",
        tmp_path / "reactor.lwm",
    )
    assert monitor.tags == {tag: node_of(tag) for tag in TAGS}


def test_every_suggestion_in_the_config_is_valid(lagwatch, plant_model, plant_url):
    save(plant_model, "reactor.lwm")
    lagwatch("init", "reactor.lwm", plant_url, *PLAIN)
    path = Path("gateway.toml")
    path.write_text(re.sub(r"^# (?=\[|\w+ = )", "", path.read_text(), flags=re.MULTILINE))
    config = load_config(path)
    assert config.opcua.username and config.monitors[0].run_when
    assert config.outputs.page and config.outputs.server and config.outputs.metrics


def test_unmatched_and_twice_matched_tags_are_listed_and_left_open(lagwatch, site):
    model = make_model(tags=4, dropped=(4,), columns=("fic-7", "PV", "Cuont", "Fast", "Dropped"))
    save(model, "unit.lwm")
    outcome = lagwatch("init", "unit.lwm", site.url, *PLAIN, "--timeout", 30)
    assert outcome.code == 1
    for words in ("Site.Loops.FIC7.PV", "matches 30 nodes", "did you mean Count", "2 of 4"):
        assert words in outcome.out
    assert list(load_config("gateway.toml").monitors[0].tags) == ["fic-7", "Fast"]
    assert Path("gateway.toml").read_text().count("TO DO") == 2

    checked = lagwatch("check", "gateway.toml")
    assert checked.code == 1
    assert "Cuont is missing" in checked.out


def test_a_model_without_a_period_needs_one(lagwatch, plant_model, plant_url):
    save(replace(plant_model, period=None), "reactor.lwm")
    refused = lagwatch("init", "reactor.lwm", plant_url, *PLAIN)
    assert refused.code == 2
    assert "--period" in refused.err
    outcome = lagwatch("init", "reactor.lwm", plant_url, *PLAIN, "--period", "2min", "--json")
    assert len(json.loads(outcome.out)["tags"]) == 17
    assert load_config("gateway.toml").monitors[0].period == 120


def test_it_never_clobbers(lagwatch, plant_model, plant_url):
    save(plant_model, "reactor.lwm")
    Path("gateway.toml").write_text("my edits")
    for target in ("gateway.toml", "reactor.lwm"):
        before = Path(target).read_bytes()
        assert lagwatch("init", "reactor.lwm", plant_url, *PLAIN, "-o", target).code == 2
        assert Path(target).read_bytes() == before
