"""A read-only OPC UA server. Left to itself, asyncua's takes any login and lets `admin` change anything."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from asyncua import Server, ua
from asyncua.common.utils import ServiceError
from asyncua.crypto.permission_rules import USER_TYPES, SimpleRoleRuleset, User, UserRole
from asyncua.server.internal_server import InternalServer
from asyncua.server.user_managers import UserManager

from lagwatch.runtime.certificates import Identity
from lagwatch.runtime.outputs.listening import address, cannot_listen
from lagwatch.runtime.outputs.server.standard_nodes import add_standard_nodes

OPEN = [ua.SecurityPolicyType.NoSecurity]
SECURE = [
    ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt,
    ua.SecurityPolicyType.Aes128Sha256RsaOaep_SignAndEncrypt,
    ua.SecurityPolicyType.Aes256Sha256RsaPss_SignAndEncrypt,
]

# Is given the client's certificate in DER form, or None on a channel without security.
type Admit = Callable[[bytes | None], bool]

_MAX_CLIENTS = 50
_MAX_REQUEST_BYTES = 4 * 2**20
_MAX_QUEUED_NOTIFICATIONS = 1000
_READING = {ua.NodeId(service) for service in USER_TYPES} - {ua.NodeIds.WriteRequest_Encoding_DefaultBinary}

# It logs a traceback for each client's mistake, and would let any client fill the disk with them.
for _name in ("asyncua.server", "asyncua.crypto", "asyncua.common.connection"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


class _ReadOnly(SimpleRoleRuleset):
    def check_validity(self, user: User, action_type_id: ua.NodeId, body: Any) -> bool:
        return user.role == UserRole.User and action_type_id in _READING


class _Doorman(UserManager):
    def __init__(self, admit: Admit) -> None:
        self._admit = admit

    def get_user(
        self, iserver: Any, username: str | None = None, password: str | None = None, certificate: Any = None
    ) -> User:
        if not self._admit(certificate or None):
            raise ServiceError(ua.StatusCodes.BadSecurityChecksFailed)
        return User(role=UserRole.User)


class _Core(InternalServer):
    async def load_standard_address_space(self, shelf_file: object = None) -> None:
        add_standard_nodes(self)

    def register_server(self, server: Any, conf: Any = None) -> None:
        """asyncua offers this without a session."""
        raise ServiceError(ua.StatusCodes.BadServiceUnsupported)


async def make_server(
    name: str, identity: Identity, policies: list[ua.SecurityPolicyType], admit: Admit
) -> Server:
    """Ready for its nodes, and then for `listen`. Clients are known by their certificate alone."""
    core = _Core(_Doorman(admit))
    core.certificate, core.private_key = identity.certificate, identity.key
    core.bind_condition_methods = True
    core.max_connections = _MAX_CLIENTS
    core.max_monitored_item_queue_size = core.max_unacked_messages_per_subscription = (
        _MAX_QUEUED_NOTIFICATIONS
    )
    server = Server(core)
    server.name, server.product_uri = name, "urn:lagwatch"
    server.application_type = ua.ApplicationType.Server
    server.limits.max_message_size = _MAX_REQUEST_BYTES
    server.set_security_policy(policies, _ReadOnly())
    server.set_identity_tokens([ua.AnonymousIdentityToken])
    await server.init()
    await server.set_application_uri(identity.application_uri)
    await server.set_build_info(
        server.product_uri, "lagwatch", name, version("lagwatch"), "", datetime.now(UTC)
    )
    return server


async def listen(server: Server, host: str, port: int) -> str:
    """Start the server. Gives its URL, with the real port if 0 was asked for."""
    server.set_endpoint(f"opc.tcp://{address(host, port)}")
    try:
        await server.start()
    except OSError as error:
        raise cannot_listen(host, port, error) from error
    assert server.bserver and server.bserver.port
    return f"opc.tcp://{address(host, server.bserver.port)}"
