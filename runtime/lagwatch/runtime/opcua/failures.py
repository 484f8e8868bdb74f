"""Turns whatever goes wrong between gateway and server into a message with its cure."""

import os
import socket

from asyncua import ua

from lagwatch.shared_format.errors import JobError

_LOGIN = "the server refused the login; check the user name and the password or user certificate"
_CLIENT_CERTIFICATE = (
    "the server does not accept the gateway's certificate yet; "
    "add pki/client.der from the state folder to the server's trusted clients"
)
_CURES = {
    "BadUserAccessDenied": _LOGIN,
    "BadIdentityTokenRejected": _LOGIN,
    "BadIdentityTokenInvalid": _LOGIN,
    "BadUserSignatureInvalid": _LOGIN,
    "BadSecurityChecksFailed": _CLIENT_CERTIFICATE,
    "BadCertificateUntrusted": _CLIENT_CERTIFICATE,
    "BadSecurityPolicyRejected": (
        'the server takes no such connection; remove security = "none" (--security none) if it is set, '
        "or enable Basic256Sha256 on the server"
    ),
    "BadTooManySessions": "the server has no session free; close another client, or wait for one to expire",
}

_FIND_NODE = "Find its node with `lagwatch browse`, and correct the config."
_NO_NODE = ("is not on the server", _FIND_NODE)
_NO_ACCESS = ("may not be read", "Give this login the right to read it, or log in as another user.")
_BAD_QUALITY = (
    "has no good value",
    "Mend the instrument or its link to the server, or train without the tag.",
)
_NODE_FAULTS = {
    "BadNodeIdUnknown": _NO_NODE,
    "BadNodeIdInvalid": _NO_NODE,
    "BadAttributeIdInvalid": ("is not a variable", _FIND_NODE),
    "BadTypeMismatch": ("is not a single number or Boolean", _FIND_NODE),
    "BadNotReadable": _NO_ACCESS,
    "BadUserAccessDenied": _NO_ACCESS,
}


class LoginRefused(JobError):
    """Trying again at once would only lock the account."""


def as_job_error(url: str, error: Exception) -> JobError:
    if isinstance(error, JobError):
        return error
    if isinstance(error, ua.UaStatusCodeError):
        name = status_name(error.code)
        cure = _CURES.get(name, "the server refused the request")
        return (LoginRefused if cure is _LOGIN else JobError)(f"{url}: {cure} ({name})")
    if isinstance(error, TimeoutError):
        return JobError(f"{url}: no answer in time; check the network, or raise `timeout` for a slow server")
    if isinstance(error, socket.gaierror):
        return JobError(f"{url}: the host name is not known")
    if isinstance(error, ConnectionRefusedError):
        return JobError(f"{url}: connection refused; check the port, and that the OPC UA server is running")
    if isinstance(error, OSError) and error.errno:
        return JobError(f"{url}: {os.strerror(error.errno)}")
    return JobError(f"{url}: {str(error) or type(error).__name__}")


def status_name(code: int) -> str:
    # The low half holds flags, such as "at its high limit".
    return ua.StatusCode(code & 0xFFFF_0000).name


def node_fault(code: int) -> tuple[str, str]:
    """What a status that is not Good says of a tag, and the cure."""
    name = status_name(code)
    cause, cure = _NODE_FAULTS.get(name, _BAD_QUALITY)
    return f"{cause}: {name}", cure
