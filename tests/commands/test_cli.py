import subprocess
import sys

import pytest

from lagwatch.tools.cli import COMMANDS

IMPORTS = """
import contextlib, sys
from lagwatch.tools.cli import COMMANDS, main
for words in [["--help"], *([name, "--help"] for name in COMMANDS), ["inspect", sys.argv[1]]]:
    with contextlib.suppress(SystemExit):
        assert main(words) == 0, words
    heavy = {"numba", "asyncua", "polars", "scipy", "jinja2"} & set(sys.modules)
    assert not heavy, (words, heavy)
"""


def test_help_and_inspect_import_nothing_heavy(model_file):
    done = subprocess.run([sys.executable, "-c", IMPORTS, model_file], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_each_help_has_an_example(lagwatch, command):
    done = lagwatch(command, "--help")
    assert done.code == 0 and f"  lagwatch {command}" in done.out.partition("examples:")[2]


def test_no_command_or_an_unknown_one_is_bad_input(lagwatch):
    assert lagwatch().code == 2
    unknown = lagwatch("trian")
    assert unknown.code == 2 and "invalid choice" in unknown.err and "meant 'train'" in unknown.err
