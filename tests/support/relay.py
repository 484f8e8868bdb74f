"""The network between gateway and PLC: a loopback relay that can go slow or dead, and keep its traffic."""

import socket
import threading
import time
from contextlib import suppress


class Relay:
    def __init__(self, target_port, *, capture=False):
        self._target, self._capture = ("127.0.0.1", target_port), capture
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"opc.tcp://127.0.0.1:{self._listener.getsockname()[1]}"
        self.delay = 0.0  # seconds added to each reply
        self.traffic = bytearray()
        self._pulled = False
        self._lines = {}  # the two sockets of a connection -> whether it still carries bytes

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        _shut(self._listener, *(end for line in list(self._lines) for end in line))

    def pull_cable(self):
        """Open connections stay half open for good, and so do those made until `plug_in`."""
        self._pulled = True
        self._lines.update(dict.fromkeys(list(self._lines), False))

    def plug_in(self):
        self._pulled = False

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                try:
                    line = near, socket.create_connection(self._target)
                except OSError:
                    near.close()
                    continue
                self._lines[line] = not self._pulled
                for source, sink in (line, line[::-1]):
                    threading.Thread(target=self._pump, args=(line, source, sink), daemon=True).start()

    def _pump(self, line, source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(2**16):
                if self._capture:
                    self.traffic += data
                if self.delay and source is line[1]:
                    time.sleep(self.delay)
                if self._lines[line]:
                    sink.sendall(data)
        if self._lines[line]:
            _shut(*line)


def _shut(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
        each.close()
