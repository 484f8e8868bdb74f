"""Reading a server's own history of raw values, page by page."""

import logging
from collections.abc import AsyncIterator, Callable, Sequence

import numpy as np
from asyncua import ua

from lagwatch.runtime.opcua.connection import Connection
from lagwatch.runtime.opcua.failures import status_name
from lagwatch.shared_format import JobError
from lagwatch.shared_format.arrays import Floats, Integers
from lagwatch.shared_format.clock import EPOCH, MICROSECOND, to_datetime
from lagwatch.tools.commissioning.browsing import number_in
from lagwatch.tools.commissioning.catalogue import ServerTag
from lagwatch.tools.commissioning.history_grid import Grid, Trend
from lagwatch.tools.console import printable

log = logging.getLogger(__name__)

_PAGE_VALUES = 2000
_MOST_EMPTY_PAGES = 1000
_NO_HISTORY = (
    ua.StatusCodes.BadHistoryOperationUnsupported,
    ua.StatusCodes.BadHistoryOperationInvalid,
    ua.StatusCodes.BadServiceUnsupported,
    ua.StatusCodes.BadNotReadable,
    ua.StatusCodes.BadNotImplemented,
    ua.StatusCodes.BadNoData,
)


async def history_rows(
    connection: Connection,
    tags: Sequence[ServerTag],
    span: tuple[int, int],
    period: float | None,
    progress: Callable[[str, float], None] | None = None,
) -> AsyncIterator[tuple[Integers, Floats]]:
    """Blocks of times and rows, oldest first. Only a page or two of each tag is ever in memory."""
    start, end = span
    pagers = [_Pager(connection, tag, start, end) for tag in tags]
    trends = [pager.trend for pager in pagers]
    for pager in pagers:
        await pager.open()
    _check_coverage(tags, trends)
    grid = Grid(trends, start, None if period is None else round(period * 1e6))
    while True:
        unfinished = [pager for pager in pagers if not pager.trend.complete]
        last = min(max(int(trend.times.max(initial=start)) for trend in trends) + grid.period - 1, end)
        horizon = min((pager.reached for pager in unfinished), default=last)
        while block := grid.take(horizon):
            yield block
        if not unfinished:
            return
        if progress:
            progress("reading history", (horizon - start) / (end - start))
        for pager in unfinished:
            if pager.reached == horizon:
                await pager.turn()


def _check_coverage(tags: Sequence[ServerTag], trends: Sequence[Trend]) -> None:
    without = [tag.name for tag, trend in zip(tags, trends, strict=True) if not len(trend.times)]
    if len(without) == len(tags):
        raise JobError(
            "the server has no history of these tags for that time. Check the times and the server's clock, "
            "or record live: leave out --history, --from and --to"
        )
    if without:
        log.warning("No history, so their columns stay empty: %s", printable(", ".join(without)))


class _Pager:
    """Each page starts after the last time seen, and the end is a page with nothing new.

    Continuation points alone will not do: servers keep few of them, repeat them, or cut a reply without one.
    """

    def __init__(self, connection: Connection, tag: ServerTag, start: int, end: int) -> None:
        self._connection, self._tag, self._end = connection, tag, end
        self._node = connection.resolve(tag.node) or ua.NodeId()
        self.trend = Trend()
        self.reached = start - 1

    async def open(self) -> None:
        """A tag that is logged on change may have got its value long before the start.

        Some servers give that value as a bound, and others only when asked to read backwards.
        """
        start = self.reached + 1
        for details in (_details(start, self._end, 2, bounds=True), _details(start, 0, 3)):
            result = await self._request(details)
            await self._release(result)
            times, values = _decode(result)
            # A server that answers a backward read oldest first has not given the latest value.
            if (times < start).any() and (details.ReturnBounds or (np.diff(times) <= 0).all()):
                latest = np.argmax(np.where(times < start, times, times.min() - 1))
                self.trend.extend(times[[latest]], values[[latest]])
                break
        await self.turn()

    async def turn(self) -> None:
        details, point = _details(self.reached + 1, self._end, _PAGE_VALUES), None
        for _ in range(_MOST_EMPTY_PAGES):
            result = await self._request(details, point)
            if result.StatusCode.is_bad() and (result.StatusCode.value not in _NO_HISTORY or point):
                raise self._failure(status_name(result.StatusCode.value))
            times, values = _decode(result)
            new = (times > self.reached) & (times <= self._end)
            if new.any() or not (point := result.ContinuationPoint):
                break
        else:
            raise self._failure("it sends page after page with nothing new")
        await self._release(result)
        order = np.argsort(times[new], kind="stable")
        self.trend.extend(times[new][order], values[new][order])
        self.reached = int(times[new].max(initial=self.reached))
        self.trend.complete = not new.any() or self.reached >= self._end

    async def _release(self, result: ua.HistoryReadResult) -> None:
        if result.ContinuationPoint:
            # One value, as some servers take a release for a request to go on.
            details = _details(self.reached + 1, self._end, 1)
            await self._request(details, result.ContinuationPoint, release=True)

    async def _request(
        self, details: ua.ReadRawModifiedDetails, point: bytes | None = None, release: bool = False
    ) -> ua.HistoryReadResult:
        request = ua.HistoryReadParameters(
            HistoryReadDetails=details,
            TimestampsToReturn=ua.TimestampsToReturn.Source,
            ReleaseContinuationPoints=release,
            NodesToRead=[ua.HistoryReadValueId(NodeId=self._node, ContinuationPoint=point)],
        )
        with self._connection.explained():
            try:
                results = await self._connection.client.uaclient.history_read(request)
            except ua.UaStatusCodeError as error:
                if error.code not in _NO_HISTORY:
                    raise
                return ua.HistoryReadResult(StatusCode=ua.StatusCode(error.code))
            return results[0] if results else ua.HistoryReadResult()

    def _failure(self, reason: str) -> JobError:
        return JobError(f"the server would not give the history of {printable(self._tag.name)}: {reason}")


def _details(start: int, end: int, values: int, bounds: bool = False) -> ua.ReadRawModifiedDetails:
    return ua.ReadRawModifiedDetails(
        IsReadModified=False,
        StartTime=to_datetime(start),
        # The standard leaves the end itself out, and some servers count in milliseconds.
        EndTime=to_datetime(end + 1000),
        NumValuesPerNode=values,
        ReturnBounds=bounds,
    )


def _decode(result: ua.HistoryReadResult) -> tuple[Integers, Floats]:
    stored = [
        ((stamp - EPOCH) // MICROSECOND, number_in(value))
        for value in getattr(result.HistoryData, "DataValues", None) or ()
        if (stamp := value.SourceTimestamp or value.ServerTimestamp)
        and not (value.StatusCode and value.StatusCode.value == ua.StatusCodes.BadBoundNotFound)
    ]
    return np.array([time for time, _ in stored], np.int64), np.array([number for _, number in stored], float)
