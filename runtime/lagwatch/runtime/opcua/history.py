"""Requests for a server's raw history. The values in a reply go straight into numpy, as in the fast read."""

from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
from asyncua import ua
from asyncua.common.utils import Buffer
from asyncua.ua.ua_binary import Primitives, nodeid_from_binary, struct_from_binary

from lagwatch.runtime.opcua.connection import Connection
from lagwatch.runtime.opcua.reply_layout import ReplyLayout
from lagwatch.shared_format.arrays import Floats, Integers
from lagwatch.shared_format.clock import to_datetime

_NODES_PER_PEEK = 50
_UNANSWERED = ua.StatusCode.BadUnknownResponse
_NO_HISTORY = (
    ua.StatusCodes.BadHistoryOperationUnsupported,
    ua.StatusCodes.BadHistoryOperationInvalid,
    ua.StatusCodes.BadServiceUnsupported,
    ua.StatusCodes.BadNotReadable,
    ua.StatusCodes.BadNotImplemented,
    ua.StatusCodes.BadNoData,
)


class Query(NamedTuple):
    start: int  # microseconds since 1970 UTC
    end: int  # included; one before the start reads backwards
    most: int  # values of each node
    bounds: bool = False


class Page(NamedTuple):
    status: ua.StatusCode
    point: bytes | None = None  # where the server would go on
    times: Integers = np.empty(0, np.int64)
    values: Floats = np.empty(0)  # NaN unless a number of good quality

    @property
    def failed(self) -> bool:
        """A node that has no history is no failure."""
        return self.status.is_bad() and self.status.value not in _NO_HISTORY


class HistoryReader:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._layout: ReplyLayout | None = None

    async def page(self, query: Query, node: ua.NodeId, point: bytes | None = None) -> Page:
        """Its continuation point must be followed or released."""
        return (await self._request(query, [(node, point)]))[0]

    async def peek(self, query: Query, nodes: Sequence[ua.NodeId]) -> list[Page]:
        """A few values of each of many nodes, in few round trips, with the continuation points released."""
        pages = []
        for batch in batched(nodes, _NODES_PER_PEEK, strict=False):
            found = await self._request(query, [(node, None) for node in batch])
            await self.release(query, batch, found)
            for node, page in zip(batch, found, strict=True):
                # The server may take fewer nodes at once, or have too few continuation points for them all.
                pages += await self.peek(query, [node]) if page.status.is_bad() and batch[1:] else [page]
        return pages

    async def release(self, query: Query, nodes: Sequence[ua.NodeId], pages: Sequence[Page]) -> None:
        if held := [(node, page.point) for node, page in zip(nodes, pages, strict=True) if page.point]:
            # One value, as some servers take a release for a request to go on.
            await self._request(query._replace(most=1), held, release=True)

    async def _request(
        self, query: Query, nodes: Sequence[tuple[ua.NodeId, bytes | None]], release: bool = False
    ) -> list[Page]:
        details = ua.ReadRawModifiedDetails(
            IsReadModified=False,
            StartTime=to_datetime(query.start),
            # The standard leaves the end itself out, and some servers count in milliseconds.
            EndTime=to_datetime(query.end + 1000),
            NumValuesPerNode=query.most,
            ReturnBounds=query.bounds,
        )
        parameters = ua.HistoryReadParameters(
            HistoryReadDetails=details,
            TimestampsToReturn=ua.TimestampsToReturn.Source,
            ReleaseContinuationPoints=release,
            NodesToRead=[
                ua.HistoryReadValueId(NodeId=node, ContinuationPoint=point) for node, point in nodes
            ],
        )
        client = self._connection.client.uaclient
        with self._connection.explained():
            try:
                reply = await client._send_request(ua.HistoryReadRequest(Parameters=parameters))
                pages = [] if release else self.decode(reply)
            except ua.UaStatusCodeError as error:
                return [Page(ua.StatusCode(error.code))] * len(nodes)
        return pages if len(pages) == len(nodes) else [Page(_UNANSWERED)] * len(nodes)

    def decode(self, reply: Buffer) -> list[Page]:
        nodeid_from_binary(reply)
        struct_from_binary(ua.ResponseHeader, reply).ServiceResult.check()
        return [self._next_page(reply) for _ in range(Primitives.Int32.unpack(reply))]

    def _next_page(self, reply: Buffer) -> Page:
        status, point = ua.StatusCode(Primitives.UInt32.unpack(reply)), Primitives.Bytes.unpack(reply)
        nodeid_from_binary(reply)  # an ExtensionObject follows: its type, whether it has a body, and that
        body = Primitives.Byte.unpack(reply) and Primitives.Bytes.unpack(reply)
        if not body or (count := int.from_bytes(body[:4], "little", signed=True)) <= 0:
            return Page(status, point)
        if self._layout is None or not self._layout.fits(body):
            self._layout = ReplyLayout(body, count)
        reading, (times, stamped) = self._layout.decode(body, count), self._layout.times(body)
        stored = stamped & (reading.all_statuses != ua.StatusCodes.BadBoundNotFound)
        return Page(status, point, times[stored], reading.values[stored])
