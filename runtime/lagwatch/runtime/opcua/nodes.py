"""Node ids as users write them, and as one session knows them."""

import base64
import re
import uuid
from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

from asyncua import ua

from lagwatch.shared_format.errors import InputError

_FORM = re.compile(r"(?:ns=(?P<index>\d{1,5});|nsu=(?P<uri>.+?);)?(?P<kind>[isgb])=(?P<name>.+)", re.DOTALL)


class NodeAddress(NamedTuple):
    namespace: int | str  # an index or a URI
    identifier: Any

    def resolve(self, namespaces: Sequence[str]) -> ua.NodeId | None:
        """None if the server has no such namespace."""
        if isinstance(self.namespace, int):
            known = self.namespace < len(namespaces)
            return ua.NodeId(self.identifier, self.namespace) if known else None
        for uri in (self.namespace, unquote(self.namespace)):
            if uri in namespaces:
                return ua.NodeId(self.identifier, namespaces.index(uri))
        return None


def parse_node(text: str) -> NodeAddress:
    if parts := _FORM.fullmatch(text):
        try:
            return NodeAddress(
                parts["uri"] or int(parts["index"] or 0), _identifier(parts["kind"], parts["name"])
            )
        except ValueError:
            pass
    raise InputError(f"{text!r} is not a node id; write it as nsu=urn:plc;s=FI101 or ns=2;i=1001")


def _identifier(kind: str, name: str) -> int | str | uuid.UUID | bytes:
    if kind == "g":
        return uuid.UUID(name)
    if kind == "b":
        return base64.b64decode(name, validate=True)
    if kind == "i" and not 0 <= int(name) < 2**32:
        raise ValueError(name)
    return int(name) if kind == "i" else name


def node_text(node: ua.NodeId, namespaces: Sequence[str]) -> str:
    """The form that outlives a change of the server's namespace indexes."""
    name: object = node.Identifier
    if isinstance(name, bytes):
        local = f"b={base64.b64encode(name).decode()}"
    else:
        local = f"{'i' if isinstance(name, int) else 's' if isinstance(name, str) else 'g'}={name}"
    if not 0 < node.NamespaceIndex < len(namespaces):
        return f"ns={node.NamespaceIndex};{local}"
    return f"nsu={namespaces[node.NamespaceIndex].replace('%', '%25').replace(';', '%3B')};{local}"
