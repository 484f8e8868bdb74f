"""Format version 1: the tables, and the bytes in their blobs."""

import sqlite3
import struct
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import msgspec
import numpy as np

from lagwatch.shared_format import InputError, Model, State

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"LWJL")

SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE models (checksum TEXT PRIMARY KEY, content BLOB NOT NULL);
CREATE TABLE segments (id INTEGER PRIMARY KEY AUTOINCREMENT, period REAL NOT NULL, nodes TEXT NOT NULL);
CREATE TABLE checkpoints (
    segment INTEGER NOT NULL REFERENCES segments ON DELETE CASCADE, slot INTEGER NOT NULL,
    monitor TEXT NOT NULL, mode INTEGER, model TEXT NOT NULL, t2_limit REAL NOT NULL, spe_limit REAL NOT NULL,
    places BLOB NOT NULL, state BLOB NOT NULL, PRIMARY KEY (segment, slot)
);
CREATE TABLE blocks (
    id INTEGER PRIMARY KEY, segment INTEGER NOT NULL REFERENCES segments ON DELETE CASCADE,
    crc INTEGER NOT NULL, times BLOB NOT NULL, results BLOB NOT NULL, statuses BLOB NOT NULL,
    samples BLOB NOT NULL
);
CREATE INDEX blocks_of_segment ON blocks (segment);
CREATE TABLE events (
    id INTEGER PRIMARY KEY, monitor TEXT NOT NULL, time INTEGER NOT NULL, kind TEXT NOT NULL,
    status TEXT NOT NULL, t2 REAL, spe REAL, t2_limit REAL NOT NULL, spe_limit REAL NOT NULL,
    top_tags TEXT NOT NULL, model TEXT NOT NULL
);
CREATE INDEX events_of_monitor ON events (monitor);
COMMIT;
"""

TIME, SAMPLE, STATUS, PLACE = map(np.dtype, ("<i8", "<f8", "<u4", "<u4"))
RESULT = np.dtype(
    [("t2", "<f8"), ("spe", "<f8"), ("code", "u1"), ("exceeds", "?"), ("alarm", "?"), ("withheld", "?")]
)
pack_result = struct.Struct("<ddB???").pack


class Checkpoint(NamedTuple):
    """One monitor just before a segment's first tick: a row of `checkpoints`, less its key."""

    monitor: str
    mode: int | None
    model: str
    t2_limit: float
    spe_limit: float
    places: bytes  # of the model's used tags among the segment's nodes
    state: bytes

    @classmethod
    def of(
        cls, monitor: str, mode: int | None, checksum: str, model: Model, places: Sequence[int], state: State
    ) -> Self:
        limits = float(model.limits.t2), float(model.limits.spe)
        return cls(monitor, mode, checksum, *limits, np.array(places, PLACE).tobytes(), state.to_bytes())


class Block(NamedTuple):
    """Consecutive ticks: the blobs of a row of `blocks`."""

    times: bytes
    results: bytes
    statuses: bytes  # empty when all are plain Good
    samples: bytes

    def crc(self, previous: int) -> int:
        for blob in self:
            previous = zlib.crc32(blob, previous)
        return previous


def opening_crc(period: float, nodes: str, checkpoints: Sequence[Checkpoint]) -> int:
    """Starts the chain that runs through a segment's blocks."""
    return zlib.crc32(msgspec.msgpack.encode((float(period), nodes, checkpoints)))


def check_format(database: sqlite3.Connection, path: Path) -> None:
    (application,), (version,) = (
        database.execute(f"PRAGMA {name}").fetchone() for name in ("application_id", "user_version")
    )
    if application != APPLICATION_ID:
        raise InputError(f"{path}: a database, but not a lagwatch journal")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: journal format {version} is newer than this lagwatch reads ({FORMAT_VERSION}); "
            "upgrade lagwatch"
        )
