import argparse
import json
import os

import pytest
from distributed import LocalCluster

from lagwatch.shared_format import load
from lagwatch.tools.site.execution import run_locally
from tests.support.models import process_rows
from tests.support.site_jobs import die_if_asked, name_own_process

MANIFEST = """
[train]
alpha = 0.005

[[unit]]
name = "reactor"
train = { data = "reactor-?.csv", lags = 1, exclude = ["T0", "T1"], from = 2025-03-14T10:00:10 }
score = { data = "faulty.csv" }

[[unit]]
name = "压缩机"
train = { data = ["reactor-a.csv"], method = "classic", model_version = "7" }
score = { data = "reactor-a.csv" }

[[unit]]
name = "empty"
train = { data = "empty.csv" }

[[unit]]
name = "misspelt"
train = { data = "reactor-a.csv", lagz = 1 }
"""


@pytest.fixture
def manifest(tmp_path, write_history, faulty_rows):
    write_history("reactor-a.csv", process_rows(1500, 8))
    write_history("faulty.csv", faulty_rows)
    (tmp_path / "empty.csv").touch()
    (tmp_path / "site.toml").write_text(MANIFEST, "utf-8-sig", newline="\r\n")
    return tmp_path / "site.toml"


@pytest.fixture(params=["processes", "dask"])
def where(request):
    if request.param == "processes":
        yield ("--jobs", 2)
        return
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        yield ("--scheduler", cluster.scheduler_address)


def test_a_site_trains_and_scores_past_its_bad_units(lagwatch, manifest, where):
    done = lagwatch("train", "--manifest", manifest, "--on-delay", 7, "--exclude", "T5", "--json", *where)
    result = json.loads(done.out)
    assert done.code == 1 and {unit["unit"] for unit in result["ranked"]} == {"reactor", "压缩机"}
    assert "empty.csv" in result["failed"]["empty"] and "did you mean lags" in result["failed"]["misspelt"]
    reactor, other = (load(manifest.parent / "models" / f"{name}.lwm") for name in ("reactor", "压缩机"))
    assert (reactor.lags, reactor.tags[0], reactor.alarm.on_delay) == (1, "T2", 7)
    assert "T5" in reactor.tags and "T5" not in other.tags
    assert reactor.provenance.trained_from == "2025-03-14T10:00:10Z"
    assert (other.method, other.provenance.model_version) == ("classic", "7")
    assert other.provenance.settings["alpha"] == 0.005

    done = lagwatch("score", "--manifest", manifest, *where)
    assert done.code == 1 and "reactor: 8 missing or bad values" in done.err
    lines = done.out.splitlines()
    assert [line.split()[:2] for line in lines[1:3]] == [["1", "压缩机"], ["2", "reactor"]]
    assert (manifest.parent / "scores" / "reactor.csv").read_text().count("\n") == 301


def test_a_dying_process_fails_only_its_own_unit():
    units = {name: argparse.Namespace(die=name == "b") for name in "abc"}
    errors = {name: standing.error for name, standing in run_locally(die_if_asked, units, 2)}
    assert errors == {"a": None, "b": "its process died, perhaps for lack of memory", "c": None}


def test_a_site_keeps_to_the_cores_that_it_is_allowed():
    units, allowed = {name: argparse.Namespace() for name in "abc"}, os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        processes = {standing.details for _, standing in run_locally(name_own_process, units, None)}
    finally:
        os.sched_setaffinity(0, allowed)
    assert len(processes) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[unit]]\nname = '../up'", "cannot be a file name"),
        ("[[unit]]\nname = 'a'\n[[unit]]\nname = 'A'", "two units"),
        ("modles = 'x'\n[[unit]]\nname = 'a'", "modles"),
        ("[[unit]\n", "line 1"),
        ("unit = []", "no unit"),
        ("[[unit]]\nname = 'a'\ndata = 'a.csv'", "train = { data"),
        ('models = "C:\\Users"', "single quotes"),
    ],
)
def test_a_bad_manifest_is_refused_before_anything_is_written(lagwatch, tmp_path, text, cause):
    (tmp_path / "site.toml").write_text(text)
    done = lagwatch("train", "--manifest", tmp_path / "site.toml")
    assert done.code == 2 and cause in done.err and len(list(tmp_path.iterdir())) == 1
