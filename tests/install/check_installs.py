"""The base package, installed as users install it. It needs a package index, so only `.ci/run` names it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from lagwatch.tools.simulator.plant import TAGS
from tests.support.simulator import PLAIN, simulate_command

ROOT = Path(__file__).parents[2]
TRAINER_LIBRARIES = {"scipy", "polars", "python-calamine", "pillow", "jinja2", "pandas", "scikit-learn"}


def run(*words, cwd, code=0):
    done = subprocess.run([str(word) for word in words], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    return done


def from_wheelhouse(folder):
    run(sys.executable, "-m", "pip", "wheel", "--wheel-dir", "wheelhouse", ROOT, cwd=folder)
    return "--no-index", "--find-links", "wheelhouse", "lagwatch"


def from_git(_folder):
    return (f"git+{ROOT.as_uri()}",)


@pytest.mark.parametrize("source", [from_wheelhouse, from_git])
def test_the_base_install_scores_live(source, tmp_path, lagwatch):
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    pip, installed = tmp_path / "venv/bin/pip", tmp_path / "venv/bin/lagwatch"
    run(pip, "install", "--no-compile", *source(tmp_path), cwd=tmp_path)
    packages = json.loads(run(pip, "list", "--format", "json", cwd=tmp_path).stdout)
    assert not TRAINER_LIBRARIES & {package["name"].lower() for package in packages}

    with simulate_command(tmp_path, "--state-dir", "plc") as url:
        run(installed, "record", url, *PLAIN, "--history", "2h", "-o", "h.csv", cwd=tmp_path)
        assert (
            "lagwatch[train]" in run(installed, "train", "h.csv", "-o", "m.lwm", cwd=tmp_path, code=2).stderr
        )
        assert lagwatch("train", tmp_path / "h.csv", "-o", tmp_path / "m.lwm").code == 0
        assert TAGS[0] in run(installed, "inspect", "m.lwm", cwd=tmp_path).stdout
        run(installed, "init", "m.lwm", url, *PLAIN, "-o", "gateway.toml", cwd=tmp_path)
        lines = run(installed, "run", "gateway.toml", "--jsonl", "--samples", 10, cwd=tmp_path).stdout
    assert "ok" in {json.loads(line)["status"] for line in lines.splitlines()}
    assert lagwatch("replay", tmp_path / "m.lwm", tmp_path / "state/journal.sqlite").code == 0
