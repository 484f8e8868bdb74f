"""Builds the 6,000 nodes that every OPC UA server has, in about half the memory that asyncua takes.

It relies on asyncua's internals, like the fast read path; a test compares the result with asyncua's own.
"""

from importlib.util import module_from_spec, spec_from_file_location
from itertools import islice
from pathlib import Path
from typing import Any

import asyncua.server
from asyncua import ua
from asyncua.server.address_space import NodeData
from asyncua.server.internal_server import InternalServer

_PARTS = Path(asyncua.server.__file__).with_name("standard_address_space")
_NOT_SHARED = (ua.AttributeIds.Value, ua.AttributeIds.NodeId)


class _Builder:
    """Takes the calls of asyncua's generated code. What names a node that comes later has to wait."""

    def __init__(self, core: InternalServer) -> None:
        self._service = core.node_mgt_service
        self.waiting_nodes: list[ua.AddNodesItem] = []
        self.waiting_references: list[ua.AddReferencesItem] = []

    def add_nodes(self, nodes: list[ua.AddNodesItem]) -> None:
        self.waiting_nodes += self._service.try_add_nodes(nodes, check=False)

    def add_references(self, references: list[ua.AddReferencesItem]) -> None:
        self.waiting_references += self._service.try_add_references(references)


def add_standard_nodes(core: InternalServer) -> None:
    builder = _Builder(core)
    shared: dict[object, Any] = {}
    for number in range(1, len(list(_PARTS.glob("*_services_*.py"))) + 1):
        done = len(core.aspace.keys())
        _run_part(number, builder)
        for node in islice(core.aspace.keys(), done, None):
            _share_equal_parts(core.aspace[node], shared)
    builder.add_nodes(list(builder.waiting_nodes))
    builder.add_references(list(builder.waiting_references))


def _run_part(number: int, builder: _Builder) -> None:
    """Not by `import`, which would keep 11 MiB of code that is never needed again."""
    spec = spec_from_file_location("part", _PARTS / f"standard_address_space_services_{number}.py")
    assert spec and spec.loader
    spec.loader.exec_module(part := module_from_spec(spec))
    getattr(part, f"create_standard_address_space_Services_{number}")(builder)
    vars(part).clear()  # a cycle, which would wait for the garbage collector


def _share_equal_parts(node: NodeData, shared: dict[object, Any]) -> None:
    """Safe, since asyncua replaces these objects and never changes them."""
    for name, attribute in node.attributes.items():
        if name not in _NOT_SHARED and attribute.value is not None:
            value = attribute.value.to_python()
            key = value if isinstance(value, int | float | None) else repr(value)
            attribute.value = shared.setdefault((name, key), attribute.value)
    for reference in node.references:
        for field in ("ReferenceTypeId", "TypeDefinition"):
            kind = getattr(reference, field)
            setattr(reference, field, shared.setdefault((type(kind), kind), kind))
