"""The .lwm file: one msgpack map that ends in the SHA-256 of every byte before it."""

import hashlib
import os
from pathlib import Path

import msgpack
import msgspec

from lagwatch.shared_format.arrays import restore_array, to_plain
from lagwatch.shared_format.atomic import atomic_write
from lagwatch.shared_format.errors import ModelError
from lagwatch.shared_format.model import MAX_COLUMNS, Model
from lagwatch.shared_format.validation import validate

FORMAT_VERSION = 1
MAX_FILE_BYTES = 256 * 2**20

_FORMAT = "lagwatch-model"
_DIGEST_BYTES = 32
# A map of four entries, up to the version's value. Every format version starts so.
OPENING = b"\x84" + b"".join(map(msgpack.packb, ("format", _FORMAT, "version")))


class _File(msgspec.Struct, forbid_unknown_fields=True):
    format: str
    version: int
    model: Model
    sha256: bytes


def to_bytes(model: Model) -> bytes:
    validate(model)
    blank = _File(_FORMAT, FORMAT_VERSION, model, bytes(_DIGEST_BYTES))
    content: bytes = msgpack.packb(to_plain(blank))[:-_DIGEST_BYTES]
    _check_size(len(content) + _DIGEST_BYTES)
    return content + hashlib.sha256(content).digest()


def from_bytes(content: bytes) -> Model:
    _check_size(len(content))
    _check_opening(content)
    if hashlib.sha256(memoryview(content)[:-_DIGEST_BYTES]).digest() != content[-_DIGEST_BYTES:]:
        raise ModelError("the checksum does not match: the file is damaged or truncated")
    try:
        plain = msgpack.unpackb(content, max_array_len=MAX_COLUMNS, max_map_len=MAX_COLUMNS)
        model = msgspec.convert(plain, _File, dec_hook=restore_array).model
    except ValueError as error:
        raise ModelError(f"the content is malformed: {error or type(error).__name__}") from error
    validate(model)
    return model


def checksum(model: Model) -> str:
    """The SHA-256 that the model's file ends in, as hex."""
    return to_bytes(model)[-_DIGEST_BYTES:].hex()


def save(model: Model, path: str | os.PathLike[str]) -> None:
    content = to_bytes(model)
    with atomic_write(path) as stream:
        stream.write(content)


def load(path: str | os.PathLike[str]) -> Model:
    try:
        with Path(path).open("rb") as stream:
            size = os.fstat(stream.fileno()).st_size
            _check_size(size)
            _check_opening(stream.peek())
            return from_bytes(stream.read(size))
    except OSError as error:
        raise ModelError(f"{path}: cannot read the model: {error.strerror}") from error
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from error


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ModelError(f"too large for a model: {size:,} bytes, and the limit is {MAX_FILE_BYTES:,}")


def _check_opening(content: bytes) -> None:
    if not content.startswith(OPENING):
        raise ModelError("not a lagwatch model, or its first bytes are damaged or missing")
    unpacker = msgpack.Unpacker(max_buffer_size=9)
    unpacker.feed(content[len(OPENING) : len(OPENING) + 9])
    try:
        version = unpacker.unpack()
    except ValueError, msgpack.OutOfData:
        version = None
    if type(version) is not int or version < 1:
        raise ModelError("the format version is damaged or missing")
    if version > FORMAT_VERSION:
        raise ModelError(
            f"format version {version} is newer than this lagwatch reads ({FORMAT_VERSION}); upgrade lagwatch"
        )
