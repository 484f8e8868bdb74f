"""The HTTP listener."""

import socket
from contextlib import ExitStack, suppress

import pytest

from lagwatch.runtime.outputs.settings import PageSettings
from lagwatch.runtime.outputs.web import MAX_CONNECTIONS
from lagwatch.shared_format import JobError
from tests.outputs.rig import Rig, fetch
from tests.support.plc import wait_until


def test_only_expected_host_names_are_served(tmp_path, port):
    with Rig(tmp_path, page=PageSettings(port=port, allowed_hosts=("Gateway.Example",))).running():
        for host in (f"localhost:{port}", "127.0.0.1:9000", f"[::1]:{port}", "gateway.example"):
            assert fetch(port, "/", Host=host).status == 200
        for host in (f"other.example:{port}", "localhost.other.example", ""):
            reply = fetch(port, "/api/overview", Host=host)
            assert (reply.status, "allowed_hosts" in reply.text, "reactor" in reply.text) == (
                403,
                True,
                False,
            )


def test_the_page_is_read_only_and_refuses_odd_requests(tmp_path, port):
    with Rig(tmp_path, page=PageSettings(port=port)).running():
        assert fetch(port, "/", "HEAD").headers["Content-Security-Policy"].startswith("default-src 'self'")
        assert {fetch(port, "/api/overview", method).status for method in ("POST", "PUT", "DELETE")} == {501}
        assert {fetch(port, path).status for path in ("/../output.py", "/uplot/", "/nothing")} == {404}
        assert fetch(port, "/", Host="[").status == 400
        for query in (
            "",
            "name=nobody",
            "name=reactor&span=nan",
            "name=reactor&span=0",
            "name=reactor&around=x",
        ):
            assert fetch(port, f"/api/monitor?{query}").status == 400


def test_idle_connections_are_bounded_and_service_returns(tmp_path, port):
    def is_served():
        with suppress(OSError):
            return fetch(port, "/").status == 200

    with Rig(tmp_path, page=PageSettings(port=port)).running():
        with ExitStack() as stack:
            for _ in range(MAX_CONNECTIONS):
                stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            assert not is_served()
        wait_until(is_served)


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        rig = Rig(tmp_path, page=PageSettings(port=port))
        with pytest.raises(JobError, match=f"127.0.0.1:{port}: another program has that port"), rig.running():
            pass
