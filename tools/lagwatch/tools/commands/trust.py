"""Show a server's certificate and, once you confirm it, trust that certificate.

Compare the fingerprint with the one in the PLC's engineering tool: that proves the server to be yours.
The server must trust the gateway in turn; this command says where the gateway's certificate is.

examples:
  lagwatch trust opc.tcp://plc:4840
  lagwatch trust gateway.toml --fingerprint 3f:a2:...:9c
"""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from lagwatch.shared_format.errors import InputError, JobError
from lagwatch.tools.connection_options import add_connection_options, connection_from, has_connection_options
from lagwatch.tools.console import print_table

if TYPE_CHECKING:
    from cryptography.x509 import Certificate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL|CONFIG", help="the server, or a gateway config that names it")
    consent = parser.add_mutually_exclusive_group()
    consent.add_argument("--fingerprint", metavar="HEX", help="trust it if this is its SHA-256 or SHA-1")
    consent.add_argument("--yes", action="store_true", help="trust whatever the server presents now")
    add_connection_options(parser)


def run(args: argparse.Namespace) -> int:
    import asyncio

    from lagwatch.runtime.certificates import is_trusted, own_identity, trust
    from lagwatch.runtime.config_file import load_config
    from lagwatch.runtime.opcua.security import server_certificate

    if ":" in args.url and not Path(args.url).exists():
        settings, state_dir = connection_from(args), args.state_dir
    elif has_connection_options(args):
        raise InputError(
            f"{args.url} has its own connection settings and state folder; leave out those options"
        )
    else:
        config = load_config(Path(args.url))
        settings, state_dir = config.opcua, config.state_dir
    certificate = asyncio.run(server_certificate(settings))
    prints = _show(certificate)
    if args.fingerprint is not None:
        if "".join(filter(str.isalnum, args.fingerprint)).lower() not in prints:
            raise JobError("the server's certificate has another fingerprint, so it was not trusted")
    elif not args.yes and not is_trusted(state_dir, certificate):
        _ask()
    print(f"\nTrusted: {trust(state_dir, certificate)}")
    if settings.security != "none":
        own = own_identity(state_dir, "client").certificate_path
        print(f"The server must trust the gateway in turn. The gateway's certificate: {own}")
    return 0


def _show(certificate: Certificate) -> tuple[str, str]:
    from cryptography.hazmat.primitives.hashes import SHA1

    from lagwatch.runtime.certificates import fingerprint

    # PLC engineering tools mostly show the SHA-1, as the "thumbprint".
    sha256, sha1 = fingerprint(certificate), certificate.fingerprint(SHA1()).hex()
    valid = f"{certificate.not_valid_before_utc:%Y-%m-%d} to {certificate.not_valid_after_utc:%Y-%m-%d}"
    names = [
        ("Subject", certificate.subject.rfc4514_string()),
        ("Issuer", certificate.issuer.rfc4514_string()),
    ]
    print_table([*names, ("Valid", valid), ("SHA-256", sha256), ("SHA-1", sha1)])
    return sha256, sha1


def _ask() -> None:
    if not sys.stdin.isatty():
        raise InputError(
            "not trusted yet: check the fingerprint, and confirm with --fingerprint HEX or --yes"
        )
    print("Trust this certificate? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise JobError("the certificate was not trusted")
