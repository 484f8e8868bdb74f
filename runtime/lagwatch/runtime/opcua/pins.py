"""Remembers which namespace an `ns=N` node meant, since N may mean another after a PLC download."""

import logging
from collections.abc import Sequence
from pathlib import Path

import msgspec

from lagwatch.runtime.opcua.nodes import NodeAddress, parse_node
from lagwatch.shared_format.atomic import atomic_write
from lagwatch.shared_format.errors import InputError

log = logging.getLogger(__name__)


class Pins:
    """By the node's whole text, so that an id which the user has rewritten is taken at its word."""

    def __init__(self, state_dir: Path, url: str) -> None:
        self._path = state_dir / "namespaces.json"
        try:
            self._servers = msgspec.json.decode(self._path.read_bytes(), type=dict[str, dict[str, str]])
        except FileNotFoundError:
            self._servers = {}
        except msgspec.DecodeError as error:
            raise InputError(
                f"{self._path} is damaged ({error}); check the ns=N ids, then delete it"
            ) from None
        self._uris = self._servers.setdefault(url, {})
        self._saved = len(self._uris)
        self._reported: set[tuple[int, str]] = set()

    def address(self, text: str, namespaces: Sequence[str]) -> NodeAddress:
        written = parse_node(text)
        index = written.namespace
        if isinstance(index, str) or index == 0:
            return written
        current = namespaces[index] if index < len(namespaces) else None
        if (uri := self._uris.get(text, current)) is None:
            return written
        self._uris[text] = uri
        if uri != current and (index, uri) not in self._reported:
            self._reported.add((index, uri))
            log.warning(
                "ns=%d was %r when first read and no longer is; lagwatch keeps to that namespace. "
                "To take the index as it is now, delete %s and restart",
                *(index, uri, self._path),
            )
        return NodeAddress(uri, written.identifier)

    def save(self) -> None:
        if len(self._uris) == self._saved:
            return
        self._saved = len(self._uris)
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(self._path) as stream:
                stream.write(msgspec.json.format(msgspec.json.encode(self._servers)))
        except OSError as error:
            log.warning("The namespaces behind ns=N hold for this run only: %s", error)
