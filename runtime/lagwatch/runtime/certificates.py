"""Certificates on disk: the gateway's own, and those of the servers that the user has trusted."""

import hashlib
import ipaddress
import os
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from lagwatch.shared_format.atomic import atomic_write
from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.paths import is_present

# A PLC that has lost its clock often wakes in 1970 or 2000, and must still accept the certificate.
_VALID_FROM = datetime(1970, 1, 1, tzinfo=UTC)
_VALID_FOR = timedelta(days=20 * 365)


@dataclass(frozen=True)
class Identity:
    certificate: x509.Certificate
    key: rsa.RSAPrivateKey
    certificate_path: Path
    key_path: Path

    @property
    def application_uri(self) -> str:
        """Taken from the certificate, so that a renamed host keeps the identity that peers trust."""
        for extension in self.certificate.extensions:
            if isinstance(names := extension.value, x509.SubjectAlternativeName):
                for uri in names.get_values_for_type(x509.UniformResourceIdentifier):
                    return uri
        raise InputError(f"{self.certificate_path}: an OPC UA certificate needs a URI as alternative name")


def load_certificate(path: Path) -> x509.Certificate:
    """PEM or DER."""
    content = path.read_bytes()
    load = x509.load_pem_x509_certificate if b"-----BEGIN" in content else x509.load_der_x509_certificate
    try:
        return load(content)
    except ValueError:
        raise InputError(f"{path}: not a certificate in PEM or DER form") from None


def load_identity(certificate_path: Path, key_path: Path) -> Identity:
    certificate, content = load_certificate(certificate_path), key_path.read_bytes()
    load = (
        serialization.load_pem_private_key if b"-----BEGIN" in content else serialization.load_der_private_key
    )
    try:
        key = load(content, None)
    except ValueError, TypeError:
        raise InputError(f"{key_path}: not a private key in PEM or DER form without a passphrase") from None
    if not isinstance(key, rsa.RSAPrivateKey) or key.public_key() != certificate.public_key():
        raise InputError(f"{key_path}: not the RSA key of {certificate_path}")
    return Identity(certificate, key, certificate_path, key_path)


def own_identity(state_dir: Path, role: str, hosts: Sequence[str] = ()) -> Identity:
    """The gateway's certificate as "client" or "server", made on first use."""
    certificate_path, key_path = state_dir / "pki" / f"{role}.der", state_dir / "pki" / f"{role}-key.pem"
    if not is_present(certificate_path):
        key_path.parent.mkdir(parents=True, exist_ok=True)
        key_path.parent.chmod(0o700)
        key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
        with atomic_write(key_path) as stream:
            os.fchmod(stream.fileno(), 0o600)
            plain = serialization.NoEncryption()
            stream.write(key.private_bytes(Encoding.PEM, serialization.PrivateFormat.PKCS8, plain))
        with atomic_write(certificate_path) as stream:
            stream.write(_self_signed(key, role, hosts).public_bytes(Encoding.DER))
    return load_identity(certificate_path, key_path)


def _self_signed(key: rsa.RSAPrivateKey, role: str, hosts: Sequence[str]) -> x509.Certificate:
    host = socket.gethostname()
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, f"lagwatch {role} on {host}"[:64])])
    names = [x509.UniformResourceIdentifier(f"urn:{host}:lagwatch:{role}")]
    usage = x509.KeyUsage(
        digital_signature=True,
        content_commitment=True,
        key_encipherment=True,
        data_encipherment=True,
        key_agreement=False,
        key_cert_sign=True,
        crl_sign=False,
        encipher_only=False,
        decipher_only=False,
    )
    purposes = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH, ExtendedKeyUsageOID.SERVER_AUTH])
    until = datetime.now(UTC) + _VALID_FOR
    return (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(_VALID_FROM)
        .not_valid_after(until)
        .add_extension(x509.SubjectAlternativeName([*names, *map(_host_name, [host, *hosts])]), False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(key.public_key()), False)
        .add_extension(usage, True)
        .add_extension(purposes, False)
        .sign(key, hashes.SHA256())
    )


def _host_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())


def fingerprint(certificate: x509.Certificate) -> str:
    """SHA-256, as hex."""
    return hashlib.sha256(certificate.public_bytes(Encoding.DER)).hexdigest()


def trusted_folder(state_dir: Path) -> Path:
    return state_dir / "pki" / "trusted"


def is_trusted(state_dir: Path, certificate: x509.Certificate) -> bool:
    folder = trusted_folder(state_dir)
    files = folder.iterdir() if is_present(folder) else ()
    return any(load_certificate(path) == certificate for path in files if path.suffix in (".der", ".pem"))


def trust(state_dir: Path, certificate: x509.Certificate) -> Path:
    path = trusted_folder(state_dir) / f"{fingerprint(certificate)}.der"
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as stream:
        stream.write(certificate.public_bytes(Encoding.DER))
    return path
