"""The options of every command that takes a server's URL: the config's [opcua] keys, and `state_dir`."""

import argparse
import re
from pathlib import Path

import msgspec

from lagwatch.runtime.config import DEFAULT_STATE_DIR, OpcUaSettings
from lagwatch.shared_format.errors import InputError


def add_connection_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("connection")
    group.add_argument("--security", choices=("sign-and-encrypt", "none"), help="default: sign-and-encrypt")
    group.add_argument(
        "--state-dir",
        type=Path,
        default=DEFAULT_STATE_DIR,
        metavar="FOLDER",
        help="where the certificates are kept (default: %(default)s)",
    )
    group.add_argument("--timeout", type=float, metavar="SECONDS", help="how long a request may take")
    group.add_argument("--username", metavar="NAME", help="log in as this user")
    group.add_argument("--password-env", metavar="VARIABLE", help="the variable that holds the password")
    group.add_argument("--password-file", type=Path, metavar="FILE", help="the file that holds the password")
    group.add_argument("--user-certificate", type=Path, metavar="FILE", help="log in with this certificate")
    group.add_argument("--user-private-key", type=Path, metavar="FILE", help="the key of that certificate")


def _given(args: argparse.Namespace) -> dict[str, object]:
    return {
        key: value for key in OpcUaSettings.__struct_fields__ if (value := getattr(args, key)) is not None
    }


def has_connection_options(args: argparse.Namespace) -> bool:
    return _given(args).keys() != {"url"} or args.state_dir != DEFAULT_STATE_DIR


def connection_from(args: argparse.Namespace) -> OpcUaSettings:
    """From `args.url` and the options above."""
    try:
        return msgspec.convert(_given(args), OpcUaSettings)
    except msgspec.ValidationError as error:
        keys = "|".join(OpcUaSettings.__struct_fields__)
        as_options = re.sub(rf"`(?:\$\.)?({keys})`", lambda key: f"--{key[1].replace('_', '-')}", str(error))
        raise InputError(as_options) from None
