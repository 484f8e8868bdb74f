"""Runs the very commands of docs/commissioning.md, in an empty folder. Only the port differs."""

import os
import pty
import re
import shlex
import subprocess
from pathlib import Path

from lagwatch.tools.simulator.faults import FAULTS
from tests.support.simulator import command_process, simulate_command

PAGE = (Path(__file__).parents[2] / "docs/commissioning.md").read_text()
URL = "opc.tcp://127.0.0.1:4840"


def type_in(folder, words):
    """At a terminal, answering yes to any question."""
    keyboard, terminal = pty.openpty()
    try:
        os.write(keyboard, b"y\n")
        with command_process(folder, *words, stdin=terminal, stderr=subprocess.STDOUT) as process:
            output, _ = process.communicate()
    finally:
        os.close(keyboard)
        os.close(terminal)
    assert process.returncode == 0, output
    return output


def words_in(text):
    return re.sub(r"[\d.,]*\d", "N", text).split()


def test_the_walkthrough_works_as_written(tmp_path):
    start, *steps = re.findall(r"```console\n\$ lagwatch (.*)\n([^`]*)```", PAGE)
    assert start[0] == "simulate"
    assert [command.split()[0] for command, _ in steps] == [
        *("trust", "browse", "record", "train", "init", "check", "run", "replay")
    ]
    with simulate_command(tmp_path) as url:
        for command, shown in steps:
            output = type_in(tmp_path, shlex.split(command.replace(URL, url)))
            printed = [words_in(line) for line in output.splitlines()]
            for line in shown.splitlines():
                assert words_in(line) in printed, output
    assert re.search(r"\b10 .*bit for bit", output)


def test_the_page_lists_every_fault():
    for name, fault in FAULTS.items():
        assert f"| {name} | {fault.description} |".casefold() in PAGE.casefold()
