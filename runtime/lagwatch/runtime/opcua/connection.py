"""One session with a server. It never reconnects: after a restart the same node id may be another tag."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from asyncua import Client, ua

from lagwatch.runtime.config import OpcUaSettings
from lagwatch.runtime.opcua.failures import as_job_error
from lagwatch.runtime.opcua.nodes import node_text, parse_node
from lagwatch.runtime.opcua.pins import Pins
from lagwatch.runtime.opcua.security import Credentials
from lagwatch.shared_format.errors import JobError

# Short, because a crashed gateway's session holds one of the server's few places until it expires.
SESSION_SECONDS = 30
NAMESPACE_ARRAY = ua.NodeIds.Server_NamespaceArray
NAMESPACES_CHANGED = "the server's namespaces have changed"
_READ_LIMIT = ua.NodeIds.Server_ServerCapabilities_OperationLimits_MaxNodesPerRead
_SERVER_STATE = ua.NodeIds.Server_ServerStatus_State
_MAX_NODES_PER_READ = 10_000
_IDLE_SECONDS = 2.0
_CLOSING_SECONDS = 0.5
_TOO_MUCH = {
    ua.StatusCodes.BadTooManyOperations,
    ua.StatusCodes.BadRequestTooLarge,
    ua.StatusCodes.BadResponseTooLarge,
    ua.StatusCodes.BadEncodingLimitsExceeded,
}

# Its messages repeat ours without the cure, and at debug level it logs whole requests, logins included.
logging.getLogger("asyncua.client").setLevel(logging.CRITICAL + 1)
logging.getLogger("asyncua.uaprotocol").setLevel(logging.CRITICAL + 1)


class Connection:
    """Its methods raise JobError when the server fails them."""

    def __init__(self, settings: OpcUaSettings) -> None:
        self.settings = settings
        self.client = Client(settings.url, settings.timeout)
        self.client.name = self.client.description = "lagwatch"
        self.client.application_uri = self.client.product_uri = "urn:lagwatch"
        self.client.session_timeout = SESSION_SECONDS * 1000
        self.namespaces: list[str] = []
        self.pins: Pins | None = None
        self.read_limit = _MAX_NODES_PER_READ
        self._loop = asyncio.get_running_loop()
        self.lost: asyncio.Future[JobError] = self._loop.create_future()
        self._one_read = asyncio.Lock()
        self._last_read = self._loop.time()

    def resolve(self, text: str) -> ua.NodeId | None:
        """None if the server lacks the node's namespace; InputError if the text is no node id."""
        address = self.pins.address(text, self.namespaces) if self.pins else parse_node(text)
        return address.resolve(self.namespaces)

    def node_text(self, node: ua.NodeId) -> str:
        return node_text(node, self.namespaces)

    async def read_attribute(
        self, nodes: Sequence[ua.NodeId], attribute: ua.AttributeIds = ua.AttributeIds.Value
    ) -> list[ua.DataValue]:
        async def read(start: int, stop: int) -> list[ua.DataValue]:
            return list(await self.client.uaclient.read(read_parameters(nodes[start:stop], attribute)))

        return [value for chunk in await self.in_chunks(len(nodes), read) for value in chunk]

    async def prove_namespaces(self) -> None:
        """Some servers renumber them within a session, which is then given up."""
        if await self._read_namespaces() != self.namespaces:
            error = JobError(f"{self.settings.url}: {NAMESPACES_CHANGED}")
            self.give_up(error)
            raise error

    async def _read_namespaces(self) -> list[str]:
        return list((await self.read_attribute([NAMESPACE_ARRAY]))[0].to_python() or ())

    async def in_chunks[T](self, count: int, read: Callable[[int, int], Awaitable[T]]) -> list[T]:
        """Call `read(start, stop)` for spans that the server accepts, with one read in flight."""
        replies, start = [], 0
        with self.explained():
            while start < count:
                stop = min(start + self.read_limit, count)
                try:
                    async with self._one_read:
                        replies.append(await read(start, stop))
                except ua.UaStatusCodeError as error:
                    if error.code not in _TOO_MUCH or stop - start == 1:
                        raise
                    self.read_limit = (stop - start) // 2
                else:
                    start, self._last_read = stop, self._loop.time()
        return replies

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Wrap direct use of `client` in this, to get a JobError with a cure."""
        try:
            yield
        except Exception as error:
            raise as_job_error(self.settings.url, error) from error

    def give_up(self, error: Exception) -> None:
        if not self.lost.done():
            self.lost.set_result(as_job_error(self.settings.url, error))

    async def _open(self, credentials: Credentials) -> None:
        # Step by step, since Client.connect would add a watchdog that drops slow servers.
        client = self.client
        await credentials.secure(client)
        await client.connect_socket()
        await client.send_hello()
        try:
            await self._open_channel(renew=False)
        except (AssertionError, ConnectionError) as error:
            if credentials.application is None:
                raise
            # So it goes when a server refuses the certificate with a ServiceFault, or just hangs up.
            raise ua.UaStatusCodeError(ua.StatusCodes.BadSecurityChecksFailed) from error
        await client.create_session()
        await credentials.log_in(client)
        self.namespaces = await self._read_namespaces()
        if not self.namespaces:
            raise JobError(f"{self.settings.url}: the server does not list its namespaces yet")
        if limit := (await self.read_attribute([_READ_LIMIT]))[0].to_python():
            self.read_limit = min(max(int(limit), 1), _MAX_NODES_PER_READ)

    async def _open_channel(self, *, renew: bool) -> None:
        # The server counts the lifetime from the request, however long its answer and the login take.
        self._channel_asked = self._loop.time()
        await self.client.open_secure_channel(renew=renew)

    async def _keep_alive(self) -> None:
        """Keep session and channel within the lifetimes that the server granted, and notice a dead line."""
        client = self.client
        try:
            while True:
                idle = min(_IDLE_SECONDS, client.session_timeout / 4000, client.secure_channel_timeout / 8000)
                await asyncio.sleep(max(idle, 0.05))
                if self._loop.time() - self._channel_asked > client.secure_channel_timeout / 2000:
                    # With a read in flight, asyncua would judge the old key's age by the PLC's clock.
                    async with self._one_read:
                        await self._open_channel(renew=True)
                if self._loop.time() - self._last_read >= idle:
                    await self.read_attribute([_SERVER_STATE])
        except Exception as error:
            self.give_up(error)

    async def _close(self) -> None:
        protocol = self.client.uaclient.protocol
        try:
            with suppress(Exception):
                async with asyncio.timeout(_CLOSING_SECONDS):
                    await self.client.close_session()
                    await self.client.close_secure_channel()
        finally:
            # A polite close would wait for ever on a line that takes no more bytes.
            if protocol and protocol.transport:
                protocol.transport.abort()


def read_parameters(nodes: Sequence[ua.NodeId], attribute: ua.AttributeIds) -> ua.ReadParameters:
    wanted = [ua.ReadValueId(NodeId=node, AttributeId=attribute) for node in nodes]
    return ua.ReadParameters(TimestampsToReturn=ua.TimestampsToReturn.Source, NodesToRead=wanted)


@asynccontextmanager
async def open_session(credentials: Credentials) -> AsyncIterator[Connection]:
    connection = Connection(credentials.settings)
    upkeep = None
    try:
        with connection.explained():
            await connection._open(credentials)
        assert connection.client.uaclient.protocol
        closed = ConnectionError("the server closed the connection")
        connection.client.uaclient.protocol.on_connection_lost = lambda _: connection.give_up(closed)
        upkeep = asyncio.create_task(connection._keep_alive())
        yield connection
    finally:
        if upkeep:
            upkeep.cancel()
        await connection._close()


@asynccontextmanager
async def connect(settings: OpcUaSettings, state_dir: Path) -> AsyncIterator[Connection]:
    """One attempt. `state_dir` holds the certificates, and is not touched when none is needed."""
    async with open_session(Credentials.load(settings, state_dir)) as connection:
        yield connection
