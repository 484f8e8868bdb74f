"""Reading a server's own history of raw values, page by page."""

import logging
from collections.abc import AsyncIterator, Sequence

import numpy as np
from asyncua import ua

from lagwatch.runtime.opcua.connection import Connection
from lagwatch.runtime.opcua.failures import status_name
from lagwatch.runtime.opcua.history import HistoryReader, Page, Query
from lagwatch.shared_format import JobError
from lagwatch.shared_format.arrays import Flags, Floats, Integers
from lagwatch.shared_format.clock import to_microseconds
from lagwatch.shared_format.progress import OnProgress, no_progress
from lagwatch.tools.commissioning.catalogue import ServerTag
from lagwatch.tools.commissioning.history_grid import Grid, Trend
from lagwatch.tools.console import printable

log = logging.getLogger(__name__)

_PAGE_VALUES = 2000
_PEEK_VALUES = 10
_MOST_EMPTY_PAGES = 1000


async def history_rows(
    connection: Connection,
    tags: Sequence[ServerTag],
    span: tuple[int, int],
    period: float | None,
    progress: OnProgress = no_progress,
) -> AsyncIterator[tuple[Integers, Floats]]:
    """Blocks of times and rows, oldest first. Only a page or two of each tag is ever in memory."""
    start, end = span
    reader = HistoryReader(connection)
    pagers = [_Pager(reader, tag.name, connection.resolve(tag.node) or ua.NodeId(), span) for tag in tags]
    trends = [pager.trend for pager in pagers]
    await _find_earlier_values(reader, pagers, span)
    for done, pager in enumerate(pagers):
        progress("opening each tag's history", done / len(pagers))
        await pager.turn()
    _check_coverage(tags, trends)
    grid = Grid(trends, start, None if period is None else to_microseconds(period))
    while True:
        unfinished = [pager for pager in pagers if not pager.trend.complete]
        last = min(max(int(trend.times.max(initial=start)) for trend in trends) + grid.period - 1, end)
        horizon = min((pager.reached for pager in unfinished), default=last)
        while block := grid.take(horizon):
            yield block
        if not unfinished:
            return
        progress("reading history", (horizon - start) / (end - start))
        await _go_on(reader, [pager for pager in unfinished if pager.reached == horizon], horizon, end)


async def _find_earlier_values(
    reader: HistoryReader, pagers: Sequence[_Pager], span: tuple[int, int]
) -> None:
    """A tag that is logged on change may have got its value long before the start.

    Some servers give that value as a bound, and others only when asked to read backwards.
    """
    start, end = span
    for query in (Query(start, end, 2, bounds=True), Query(start, 0, 3)):
        pagers = [pager for pager in pagers if not len(pager.trend.times)]
        pages = await reader.peek(query, [pager.node for pager in pagers])
        for pager, (_, _, times, values) in zip(pagers, pages, strict=True):
            # A server that answers a backward read oldest first has not given the latest value.
            if (times < start).any() and (query.bounds or (np.diff(times) <= 0).all()):
                latest = np.argmax(np.where(times < start, times, times.min() - 1))
                pager.trend.extend(times[[latest]], values[[latest]])


async def _go_on(reader: HistoryReader, pagers: Sequence[_Pager], reached: int, end: int) -> None:
    """Those whose last page looked like their end are asked together whether it was."""
    ending = [pager for pager in pagers if pager.looks_ended]
    pages = await reader.peek(Query(reached + 1, end, _PEEK_VALUES), [pager.node for pager in ending])
    for pager, page in zip(ending, pages, strict=True):
        has_more = page.point or len(page.times) >= _PEEK_VALUES or pager.is_new(page).any()
        pager.trend.complete = not (page.failed or has_more)
    for pager in pagers:
        if not pager.trend.complete:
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

    def __init__(self, reader: HistoryReader, name: str, node: ua.NodeId, span: tuple[int, int]) -> None:
        self._reader, self._name, self.node = reader, name, node
        self.reached, self._end = span[0] - 1, span[1]
        self.trend = Trend()
        self.looks_ended = False

    def is_new(self, page: Page) -> Flags:
        return (page.times > self.reached) & (page.times <= self._end)

    async def turn(self) -> None:
        query, point = Query(self.reached + 1, self._end, _PAGE_VALUES), None
        for _ in range(_MOST_EMPTY_PAGES):
            page = await self._reader.page(query, self.node, point)
            if page.failed or (point and page.status.is_bad()):
                raise self._failure(status_name(page.status.value))
            if (new := self.is_new(page)).any() or not (point := page.point):
                break
        else:
            raise self._failure("it sends page after page with nothing new")
        await self._reader.release(query, [self.node], [page])
        order = np.argsort(page.times[new], kind="stable")
        self.trend.extend(page.times[new][order], page.values[new][order])
        self.reached = int(page.times[new].max(initial=self.reached))
        self.trend.complete = not new.any() or self.reached >= self._end
        self.looks_ended = not page.point and len(page.times) < _PAGE_VALUES

    def _failure(self, reason: str) -> JobError:
        return JobError(f"the server would not give the history of {printable(self._name)}: {reason}")
