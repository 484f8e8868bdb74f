"""A run of ticks that starts with every monitor's state, so that it replays with nothing before it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lagwatch.runtime.journal.layout import RESULT, SAMPLE, STATUS, TIME, Block, Checkpoint, pack_result
from lagwatch.runtime.reading import Reading
from lagwatch.runtime.records import Result
from lagwatch.shared_format import Model

_ROW_OVERHEAD = 40  # at slow periods each tick is a row of its own


@dataclass(eq=False)
class Segment:
    period: float
    nodes: Sequence[str]
    checkpoints: Sequence[Checkpoint]
    models: Mapping[str, Model]
    size: int = 0  # bytes added, roughly
    broken: bool = False  # some ticks never reached the disk, so no more may follow
    id: int | None = None  # once it is in the file
    crc: int = 0  # of its latest block

    @property
    def tick_bytes(self) -> int:
        return _ROW_OVERHEAD + SAMPLE.itemsize * len(self.nodes) + RESULT.itemsize * len(self.checkpoints)


class Entry(NamedTuple):
    time: int
    reading: Reading
    results: Sequence[Result]


def to_block(entries: Sequence[Entry]) -> Block:
    times, readings, results = zip(*entries, strict=True)
    packed = [
        pack_result(each.t2, each.spe, each.code, each.exceeds, each.alarm, each.withheld)
        for tick in results
        for each in tick
    ]
    statuses = b""
    if any(reading.statuses is not None for reading in readings):
        statuses = np.array([reading.all_statuses for reading in readings], STATUS).tobytes()
    samples = b"".join(reading.raw.astype(SAMPLE, copy=False) for reading in readings)
    return Block(np.array(times, TIME).tobytes(), b"".join(packed), statuses, samples)
