"""The fast read: each request is encoded once, and replies go straight into numpy.

It keeps asyncua's session and secure channel, and so relies on their internals.
"""

import asyncio
import math
import struct
import time
from collections.abc import Sequence

import numpy as np
from asyncua import ua
from asyncua.common.utils import Buffer
from asyncua.ua.ua_binary import nodeid_from_binary, nodeid_to_binary, struct_from_binary, struct_to_binary

from lagwatch.runtime.opcua.connection import NAMESPACE_ARRAY, NAMESPACES_CHANGED, Connection, read_parameters
from lagwatch.runtime.opcua.reply_layout import TICKS_TO_1970, ReplyLayout
from lagwatch.runtime.reading import Reading

_READ_REQUEST = nodeid_to_binary(ua.ReadRequest().TypeId)
# A RequestHeader after its token: time, handle, diagnostics, audit id, timeout and an empty extension.
_HEADER_TAIL = struct.Struct("<qIIiI3x")
_CHUNK_OVERHEAD = 128  # at most: headers, padding and signature
_READ_RESPONSE = ua.ReadResponse().TypeId
# A ReadResponse's type id, and where its header ends when it has a Good result and no diagnostics.
_PLAIN_OPENING = nodeid_to_binary(_READ_RESPONSE)
_RESULT_AT, _PLAIN_HEADER_BYTES = 16, 28
_PLAIN_ENDINGS = (bytes(12), bytes(5) + b"\xff" * 4 + bytes(3))


class BatchReader:
    """Reads the same nodes again and again. None stands for a node whose namespace the server lacks."""

    def __init__(self, connection: Connection, nodes: Sequence[ua.NodeId | None]) -> None:
        self.connection = connection
        assert connection.client.uaclient.protocol
        self._protocol = connection.client.uaclient.protocol
        self._opening = _READ_REQUEST + nodeid_to_binary(self._protocol.authentication_token)
        self._timeout_ms = round(connection.settings.timeout * 1000)
        self._wanted = len(nodes)
        self._unresolved = [place for place, node in enumerate(nodes) if node is None]
        # Some servers renumber their namespaces within a session, so each read ends by proving the table.
        self._nodes = [*(ua.NodeId() if node is None else node for node in nodes), NAMESPACE_ARRAY]
        self._requests: dict[tuple[int, int], bytes] = {}
        self._layouts: dict[tuple[int, int], ReplyLayout] = {}
        # Encoding thousands of nodes takes longer than a short period, so it is done before the first tick.
        for start in range(0, len(self._nodes), connection.read_limit):
            self._request(start, min(start + connection.read_limit, len(self._nodes)))
        limits = self._protocol._connection._limits
        in_chunks = limits.max_chunk_count * (limits.max_send_buffer - _CHUNK_OVERHEAD)
        self._max_request = min(limits.max_message_size or math.inf, in_chunks or math.inf)

    async def read(self) -> Reading:
        parts = await self.connection.in_chunks(len(self._nodes), self._read_span)
        raw = parts[0].raw if len(parts) == 1 else np.concatenate([part.raw for part in parts])
        if not self._unresolved and all(part.statuses is None for part in parts):
            return Reading(raw, None)
        statuses = np.concatenate([part.all_statuses for part in parts])
        statuses[self._unresolved] = ua.StatusCodes.BadNodeIdUnknown
        return Reading(raw, statuses)

    def _request(self, start: int, stop: int) -> bytes:
        if (start, stop) not in self._requests:
            parameters = read_parameters(self._nodes[start:stop], ua.AttributeIds.Value)
            self._requests[start, stop] = struct_to_binary(parameters)
        return self._requests[start, stop]

    async def _read_span(self, start: int, stop: int) -> Reading:
        span = start, stop
        body = results_of(await self._exchange(self._request(start, stop)))
        layout = self._layouts.get(span)
        if layout is None or not layout.fits(body):
            layout = ReplyLayout(body, stop - start)
            if stop > self._wanted and layout.others.get(self._wanted - start) != self.connection.namespaces:
                raise ua.UaError(NAMESPACES_CHANGED)
            self._layouts[span] = layout
        return layout.decode(body, min(stop, self._wanted) - start)

    async def _exchange(self, parameters: bytes) -> Buffer:
        protocol, loop = self._protocol, asyncio.get_running_loop()
        if protocol.transport is None:
            raise ConnectionError("the connection is closed")
        protocol.revolve_security_token()
        # At 100 Hz the id would outgrow its 32 bits in 16 months.
        protocol._request_id = number = protocol._request_id % 0xFFFF_0000 + 1
        header = _HEADER_TAIL.pack(time.time_ns() // 100 + TICKS_TO_1970, number, 0, -1, self._timeout_ms)
        request = b"".join((self._opening, header, parameters))
        if len(request) > self._max_request:
            # asyncua would send it, and the server would hang up instead of answering.
            raise ua.UaStatusCodeError(ua.StatusCodes.BadRequestTooLarge)
        reply: asyncio.Future[Buffer] = loop.create_future()
        protocol._callbackmap[number] = reply
        protocol.transport.write(protocol._connection.message_to_binary(request, request_id=number))
        timer = loop.call_later(self._timeout_ms / 1000, _time_out, reply)
        try:
            return await reply
        finally:
            timer.cancel()


def _time_out(reply: asyncio.Future[Buffer]) -> None:
    if not reply.done():
        reply.set_exception(TimeoutError())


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
