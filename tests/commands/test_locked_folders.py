"""What may not be looked at is never taken for absent."""

import os
import subprocess
import sys

import pytest

from lagwatch.runtime.certificates import own_identity
from tests.support.simulator import dead_url

HELD_TO_PERMISSIONS = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)


@pytest.fixture
def with_locked(tmp_path):
    def run(folder, *words):
        folder.chmod(0o600)
        try:
            command = [*HELD_TO_PERMISSIONS, sys.executable, "-m", "lagwatch.tools", *words]
            return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        finally:
            folder.chmod(0o700)

    return run


@pytest.mark.parametrize(
    "command",
    ["replay m.lwm locked/h.csv", "train locked/h.csv -o x.lwm", "train h.csv -o locked/below/x.lwm"],
)
@pytest.mark.usefixtures("model_file")
def test_the_message_names_the_permission(command, with_locked, write_history, faulty_rows, tmp_path):
    (tmp_path / "locked/below").mkdir(parents=True)
    for name in ("h.csv", "locked/h.csv"):
        write_history(name, faulty_rows)
    done = with_locked(tmp_path / "locked", *command.split())
    assert done.returncode == 2 and "Permission denied" in done.stderr


def test_only_that_unit_of_a_site_fails(with_locked, write_history, faulty_rows, tmp_path):
    (tmp_path / "locked").mkdir()
    write_history("h.csv", faulty_rows)
    units = {"shut": "locked/*.csv", "open": "h.csv"}
    (tmp_path / "site.toml").write_text(
        "".join(f"[[unit]]\nname = '{name}'\ntrain.data = '{data}'\n" for name, data in units.items())
    )
    done = with_locked(tmp_path / "locked", "train", "--manifest", "site.toml")
    assert "locked/*.csv: Permission denied" in done.stdout
    assert [path.name for path in (tmp_path / "models").iterdir()] == ["open.lwm"]


def test_the_gateway_keeps_its_key(with_locked, tmp_path):
    key_file = own_identity(tmp_path, "client").key_path
    key = key_file.read_bytes()
    with dead_url() as url:
        done = with_locked(key_file.parent, "browse", url, "--state-dir", ".")
    assert key_file.read_bytes() == key
    assert done.returncode == 2 and "Permission denied" in done.stderr
