"""Chooses a server's endpoint, and holds it to the user's trust before any secret is sent."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from asyncua import Client, ua
from asyncua.crypto import security_policies
from cryptography import x509

from lagwatch.runtime.certificates import Identity, fingerprint, is_trusted, load_identity, own_identity
from lagwatch.runtime.config import OpcUaSettings
from lagwatch.runtime.config_file import read_secret
from lagwatch.runtime.opcua.failures import as_job_error
from lagwatch.shared_format.errors import JobError

# Best first. The policies built on SHA-1 are left out.
_POLICIES = {
    policy.URI: policy
    for policy in (
        security_policies.SecurityPolicyAes256Sha256RsaPss,
        security_policies.SecurityPolicyBasic256Sha256,
        security_policies.SecurityPolicyAes128Sha256RsaOaep,
    )
}
_ENCRYPT = ua.MessageSecurityMode.SignAndEncrypt


class UntrustedServer(JobError):
    pass


@dataclass(frozen=True)
class Credentials:
    """Loaded once, so that a missing secret is an error at the start and not at the first connection."""

    settings: OpcUaSettings
    state_dir: Path
    application: Identity | None
    user: Identity | None
    password: str | None = field(repr=False)

    @classmethod
    def load(cls, settings: OpcUaSettings, state_dir: Path) -> Self:
        password = read_secret(settings.password_env, settings.password_file)
        user = None
        if settings.user_certificate and settings.user_private_key:
            user = load_identity(settings.user_certificate, settings.user_private_key)
        application = None if settings.security == "none" else own_identity(state_dir, "client")
        return cls(settings, state_dir, application, user, password)

    async def secure(self, client: Client) -> None:
        """Call before the channel is opened."""
        if self.application is None:
            return
        endpoint = _encrypted_endpoint(self.settings.url, await _endpoints(self.settings))
        server = self._trusted(endpoint.ServerCertificate)
        own, policy = self.application, _POLICIES[str(endpoint.SecurityPolicyUri)]
        client.application_uri = own.application_uri
        client.security_policy = policy(server, own.certificate, own.key, _ENCRYPT)
        client.uaclient.set_security(client.security_policy)

    async def log_in(self, client: Client) -> None:
        """Call once the session is created."""
        if self.application is None and (self.password or self.user):
            # The login itself can still be encrypted, but that is worth nothing with an unknown key.
            if (
                self.password
                and client.server_policy(ua.UserTokenType.UserName).SecurityPolicyUri not in _POLICIES
            ):
                raise JobError(
                    f"{self.settings.url}: the password would travel in clear or weakly encrypted, "
                    'so it was not sent; remove security = "none"'
                )
            self._trusted(client.security_policy.peer_certificate)
        if self.user:
            client.user_private_key = self.user.key
        certificate = self.user.certificate if self.user else None
        await client.activate_session(self.settings.username, self.password, certificate)

    def _trusted(self, chain: bytes | None) -> x509.Certificate:
        certificate = _leading_certificate(self.settings.url, chain)
        if not is_trusted(self.state_dir, certificate):
            raise UntrustedServer(
                f"{self.settings.url}: the server's certificate is not trusted "
                f"(SHA-256 {fingerprint(certificate)}); run `lagwatch trust` with the config or the URL"
            )
        return certificate


async def server_certificate(settings: OpcUaSettings) -> x509.Certificate:
    """What the server presents. Nothing vouches for it."""
    endpoints = await _endpoints(settings)
    if settings.security == "none":
        chain = next((each.ServerCertificate for each in endpoints if each.ServerCertificate), None)
    else:
        chain = _encrypted_endpoint(settings.url, endpoints).ServerCertificate
    return _leading_certificate(settings.url, chain)


async def _endpoints(settings: OpcUaSettings) -> list[ua.EndpointDescription]:
    try:
        return list(await Client(settings.url, settings.timeout).connect_and_get_server_endpoints())
    except Exception as error:
        raise as_job_error(settings.url, error) from error


def _encrypted_endpoint(url: str, endpoints: list[ua.EndpointDescription]) -> ua.EndpointDescription:
    for uri in _POLICIES:
        for endpoint in endpoints:
            if endpoint.SecurityMode == _ENCRYPT and endpoint.SecurityPolicyUri == uri:
                return endpoint
    raise JobError(
        f"{url}: the server offers no signed and encrypted endpoint; enable Basic256Sha256 or a newer policy "
        'on it, or go without by writing security = "none" (--security none on the command line)'
    )


def _leading_certificate(url: str, chain: bytes | None) -> x509.Certificate:
    if not chain:
        raise JobError(f"{url}: the server presents no certificate")
    # A DER certificate starts with a four-byte header that ends in the length of the rest.
    try:
        return x509.load_der_x509_certificate(chain[: 4 + int.from_bytes(chain[2:4])])
    except ValueError:
        raise JobError(f"{url}: the server's certificate is malformed") from None
