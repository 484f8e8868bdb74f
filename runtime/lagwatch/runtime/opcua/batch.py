"""The fast read: each request is encoded once, and replies go straight into numpy.

This is the one module that reaches into asyncua. It keeps asyncua's session and secure channel.
"""

import asyncio
from collections.abc import Sequence

import numpy as np
from asyncua import ua
from asyncua.common.utils import Buffer
from asyncua.ua.ua_binary import nodeid_from_binary, nodeid_to_binary, struct_from_binary, struct_to_binary

from lagwatch.runtime.opcua.connection import NAMESPACE_ARRAY, Connection, read_parameters
from lagwatch.runtime.opcua.reply_layout import ReplyLayout
from lagwatch.runtime.reading import Reading

_READ_REQUEST = nodeid_to_binary(ua.ReadRequest().TypeId)
_READ_RESPONSE = ua.ReadResponse().TypeId
# A ReadResponse's type id, and where its header ends when it has a Good result and no diagnostics.
_PLAIN_OPENING = nodeid_to_binary(_READ_RESPONSE)
_RESULT_AT, _PLAIN_HEADER_BYTES = 16, 28
_PLAIN_ENDINGS = (bytes(12), bytes(5) + b"\xff" * 4 + bytes(3))


class BatchReader:
    """Reads the same nodes again and again. None stands for a node whose namespace the server lacks."""

    def __init__(self, connection: Connection, nodes: Sequence[ua.NodeId | None]) -> None:
        self.connection = connection
        self._wanted = len(nodes)
        self._unresolved = [place for place, node in enumerate(nodes) if node is None]
        # Some servers renumber their namespaces within a session, so each read ends by proving the table.
        self._nodes = [*(ua.NodeId() if node is None else node for node in nodes), NAMESPACE_ARRAY]
        self._requests: dict[tuple[int, int], bytes] = {}
        self._layouts: dict[tuple[int, int], ReplyLayout] = {}

    async def read(self) -> Reading:
        parts = await self.connection.in_chunks(len(self._nodes), self._read_span)
        raw = parts[0].raw if len(parts) == 1 else np.concatenate([part.raw for part in parts])
        if not self._unresolved and all(part.statuses is None for part in parts):
            return Reading(raw, None)
        statuses = np.concatenate([part.all_statuses for part in parts])
        statuses[self._unresolved] = ua.StatusCodes.BadNodeIdUnknown
        return Reading(raw, statuses)

    async def _read_span(self, start: int, stop: int) -> Reading:
        span = start, stop
        if span not in self._requests:
            parameters = read_parameters(self._nodes[start:stop], ua.AttributeIds.Value)
            self._requests[span] = struct_to_binary(parameters)
        body = results_of(await self._exchange(self._requests[span]))
        layout = self._layouts.get(span)
        if layout is None or not layout.fits(body):
            layout = ReplyLayout(body, stop - start)
            if stop > self._wanted and layout.others.get(self._wanted - start) != self.connection.namespaces:
                raise ua.UaError("the server's namespaces have changed")
            self._layouts[span] = layout
        return layout.decode(body, min(stop, self._wanted) - start)

    async def _exchange(self, parameters: bytes) -> Buffer:
        protocol, timeout = self.connection.client.uaclient.protocol, self.connection.settings.timeout
        if protocol is None or protocol.transport is None:
            raise ConnectionError("the connection is closed")
        header = ua.RequestHeader()
        protocol._setup_request_header(header, timeout)
        protocol.revolve_security_token()
        protocol._request_id = protocol._request_id % 0xFFFF_0000 + 1
        protocol._request_handle %= 0xFFFF_0000
        request = b"".join((_READ_REQUEST, struct_to_binary(header), parameters))
        reply: asyncio.Future[Buffer] = asyncio.get_running_loop().create_future()
        protocol._callbackmap[protocol._request_id] = reply
        protocol.transport.write(
            protocol._connection.message_to_binary(request, request_id=protocol._request_id)
        )
        async with asyncio.timeout(timeout):
            return await reply


def results_of(reply: Buffer) -> bytes:
    """What follows the header of a successful ReadResponse."""
    whole: bytes = reply.read(len(reply))
    if whole.startswith(_PLAIN_OPENING) and whole[_RESULT_AT:_PLAIN_HEADER_BYTES] in _PLAIN_ENDINGS:
        return whole[_PLAIN_HEADER_BYTES:]
    rest = Buffer(whole)
    kind = nodeid_from_binary(rest)
    struct_from_binary(ua.ResponseHeader, rest).ServiceResult.check()
    if kind != _READ_RESPONSE:
        raise ua.UaError("the server answered a read with something else")
    return whole[rest.cur_pos :]
