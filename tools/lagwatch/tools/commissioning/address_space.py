"""Walking a server's address space to find its variables."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from asyncua import ua

from lagwatch.runtime.opcua.connection import Connection
from lagwatch.runtime.opcua.failures import status_name
from lagwatch.runtime.opcua.nodes import NodeAddress
from lagwatch.shared_format import InputError, JobError
from lagwatch.shared_format.names import fold_name, near_matches
from lagwatch.shared_format.progress import OnProgress

MAX_NODES = 500_000
MAX_DEPTH = 100
UNIT_PROPERTY = "EngineeringUnits"

_NODES_PER_REQUEST = 200
_REFERENCES_PER_PAGE = 1000
_OBJECTS = ua.NodeIds.ObjectsFolder
_HAS_PROPERTY = ua.NodeIds.HasProperty
_TOO_MANY = (ua.StatusCodes.BadTooManyOperations, ua.StatusCodes.BadResponseTooLarge)
_HIDDEN = (
    ua.StatusCodes.BadNodeIdInvalid,
    ua.StatusCodes.BadUserAccessDenied,
    ua.StatusCodes.BadNodeIdUnknown,
    ua.StatusCodes.BadNodeNotInView,
)


@dataclass
class Place:
    node: ua.NodeId
    path: tuple[str, ...]
    is_variable: bool = False
    unit_node: ua.NodeId | None = None


class Browser:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._batch = _NODES_PER_REQUEST

    async def variables(self, under: str | None, progress: OnProgress) -> list[Place]:
        """Breadth first, so a node with several parents, or in a cycle, comes once, by its shortest path."""
        top = await self._folder(under) if under else Place(_OBJECTS, ())
        seen, waiting = {top.node: top}, deque([top])
        while waiting:
            parents = [waiting.popleft() for _ in range(min(self._batch, len(waiting)))]
            for parent, references in zip(
                parents, await self.children([p.node for p in parents]), strict=True
            ):
                for child in _places_below(parent, references):
                    if child.node not in seen:
                        seen[child.node] = child
                        waiting.append(child)
            if len(seen) > MAX_NODES or len(parents[-1].path) > MAX_DEPTH:
                raise InputError(
                    f"the server has over {MAX_NODES:,} nodes or {MAX_DEPTH} levels; pick a part with --under"
                )
            progress(f"browsing, {len(seen):,} nodes so far", 1 - len(waiting) / len(seen))
        return [place for place in seen.values() if place.is_variable]

    async def children(self, nodes: Sequence[ua.NodeId]) -> list[list[ua.ReferenceDescription]]:
        with self._connection.explained():
            results = await self._browse(nodes)
            found = [await self._all_pages(result) for result in results]
            for place, result in enumerate(results):
                # A server keeps only a few continuation points. They are free again by now.
                if found[place] is None and len(nodes) > 1:
                    found[place] = (await self.children([nodes[place]]))[0]
                elif found[place] is None:
                    raise JobError(
                        f"the server would not list all of {self._connection.node_text(nodes[place])} "
                        f"({status_name(result.StatusCode.value)}); try again, or choose a part with --under"
                    )
        return [self._on_this_server(references or ()) for references in found]

    def _on_this_server(self, references: Iterable[ua.ReferenceDescription]) -> list[ua.ReferenceDescription]:
        """With ids that a request can carry: a reference may give a namespace's URI, or another server."""
        kept = []
        for reference in references:
            target = reference.NodeId
            if uri := getattr(target, "NamespaceUri", None):
                node = NodeAddress(uri, target.Identifier).resolve(self._connection.namespaces)
            else:
                node = ua.NodeId(target.Identifier, target.NamespaceIndex)
            if node is not None and not getattr(target, "ServerIndex", 0):
                reference.NodeId = node
                kept.append(reference)
        return kept

    async def _browse(self, nodes: Sequence[ua.NodeId]) -> list[ua.BrowseResult]:
        wanted = [
            ua.BrowseDescription(
                NodeId=node,
                BrowseDirection=ua.BrowseDirection.Forward,
                ReferenceTypeId=ua.NodeIds.HierarchicalReferences,
                IncludeSubtypes=True,
                NodeClassMask=ua.NodeClass.Object | ua.NodeClass.Variable,
                ResultMask=ua.BrowseResultMask.All,
            )
            for node in nodes
        ]
        request = ua.BrowseParameters(
            RequestedMaxReferencesPerNode=_REFERENCES_PER_PAGE, NodesToBrowse=wanted
        )
        try:
            return list(await self._connection.client.uaclient.browse(request))
        except ua.UaStatusCodeError as error:
            if error.code not in _TOO_MANY or len(nodes) == 1:
                raise
        half = len(nodes) // 2
        self._batch = min(self._batch, half)
        return await self._browse(nodes[:half]) + await self._browse(nodes[half:])

    async def _all_pages(self, result: ua.BrowseResult) -> list[ua.ReferenceDescription] | None:
        """None if the server broke off."""
        references = list(result.References or ())
        for _ in range(MAX_NODES):
            if not result.ContinuationPoint or len(references) > MAX_NODES:
                break
            request = ua.BrowseNextParameters(False, [result.ContinuationPoint])
            (result,) = await self._connection.client.uaclient.browse_next(request)
            references += result.References or ()
        return None if result.StatusCode.is_bad() and result.StatusCode.value not in _HIDDEN else references

    async def _folder(self, path: str) -> Place:
        """Names may hold dots themselves, so the path is consumed name by name and never split."""
        place, rest = Place(_OBJECTS, ()), fold_name(path) + "."
        while rest:
            below = _places_below(place, (await self.children([place.node]))[0])
            fitting = [child for child in below if rest.startswith(fold_name(child.path[-1]) + ".")]
            if not fitting:
                names = sorted(child.path[-1] for child in below)
                hint = near_matches(rest.partition(".")[0], set(names)) or f", only {', '.join(names[:20])}"
                raise InputError(
                    f"--under {path}: {'.'.join(place.path) or 'the server'} has no such part{hint}"
                )
            place = max(fitting, key=lambda child: len(child.path[-1]))
            rest = rest.removeprefix(fold_name(place.path[-1]) + ".")
        return place


def _places_below(parent: Place, references: Sequence[ua.ReferenceDescription]) -> list[Place]:
    """Notes the parent's unit on the way. The standard's own nodes and properties are no plant data."""
    places = []
    for reference in references:
        node, name = reference.NodeId, reference.BrowseName
        standard = node.NamespaceIndex == 0 or (
            reference.ReferenceTypeId == _HAS_PROPERTY and name.NamespaceIndex == 0
        )
        if name.Name == UNIT_PROPERTY:
            parent.unit_node = node
        elif not standard:
            places.append(
                Place(node, (*parent.path, name.Name or ""), reference.NodeClass == ua.NodeClass.Variable)
            )
    return places
