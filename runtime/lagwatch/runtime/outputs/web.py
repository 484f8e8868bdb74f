"""A small read-only HTTP listener on threads of its own, so that no client can hold up sampling."""

import ipaddress
import logging
import socket
import socketserver
import sys
import threading
from collections.abc import Callable, Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

import msgspec

from lagwatch.runtime.outputs.listening import address, cannot_listen
from lagwatch.runtime.outputs.settings import HttpSettings
from lagwatch.shared_format import InputError

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 32
_WAIT_FOR_PLACE_SECONDS = 0.5
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Reply(NamedTuple):
    body: bytes
    content_type: str
    status: HTTPStatus = HTTPStatus.OK


Query = Mapping[str, str]
type Route = Callable[[Query], Reply]  # may raise InputError


def json_reply(content: object, status: HTTPStatus = HTTPStatus.OK) -> Reply:
    return Reply(msgspec.json.encode(content), "application/json", status)


def _refusal(status: HTTPStatus, why: str) -> Reply:
    return Reply(f"{why}\n".encode(), "text/plain; charset=utf-8", status)


class WebServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = sys.platform != "win32"  # there it would let two programs share the port
    daemon_threads = True
    request_queue_size = MAX_CONNECTIONS

    def __init__(self, settings: HttpSettings, routes: Mapping[str, Route]) -> None:
        self.address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        try:
            super().__init__((settings.host, settings.port), _Handler)
        except OSError as error:
            raise cannot_listen(settings.host, settings.port, error) from error
        self.url = f"http://{address(settings.host, settings.port)}/"
        self._routes = routes
        self._hosts = _accepted_hosts(settings, self.socket.getsockname()[0])
        self._places = threading.BoundedSemaphore(MAX_CONNECTIONS)
        threading.Thread(target=self.serve_forever, name=self.url, daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def answer(self, host: str, target: str) -> Reply:
        try:
            name, request = urlsplit(f"//{host}").hostname, urlsplit(target)
        except ValueError:
            return _refusal(HTTPStatus.BAD_REQUEST, "Malformed address.")
        if self._hosts is not None and name not in self._hosts:
            return _refusal(HTTPStatus.FORBIDDEN, "To use this host name, add it to `allowed_hosts`.")
        if request.path not in self._routes:
            return _refusal(HTTPStatus.NOT_FOUND, "There is no such page.")
        try:
            return self._routes[request.path](dict(parse_qsl(request.query)))
        except InputError as error:
            return _refusal(HTTPStatus.BAD_REQUEST, str(error))

    def process_request(self, request: Any, client_address: Any) -> None:
        if self._places.acquire(timeout=_WAIT_FOR_PLACE_SECONDS):
            super().process_request(request, client_address)
        else:
            self.shutdown_request(request)

    def process_request_thread(self, request: Any, client_address: Any) -> None:
        try:
            super().process_request_thread(request, client_address)
        finally:
            self._places.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            log.exception("%s could not answer a request", self.url)


def _accepted_hosts(settings: HttpSettings, bound: str) -> set[str] | None:
    """Any web site can point its own name at 127.0.0.1, and so read a listener that ignores Host."""
    if not (ipaddress.ip_address(bound).is_loopback or settings.allowed_hosts):
        return None
    return {
        name.lower() for name in ("localhost", "127.0.0.1", "::1", settings.host, *settings.allowed_hosts)
    }


class _Handler(BaseHTTPRequestHandler):
    """The base class refuses every method that is not defined here."""

    server: WebServer
    timeout = 10
    server_version = "lagwatch"
    sys_version = ""

    def do_GET(self) -> None:
        reply = self.server.answer(self.headers.get("Host", ""), self.path)
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.content_type)
        self.send_header("Content-Length", str(len(reply.body)))
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(reply.body)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """Each open page asks several times a second."""
