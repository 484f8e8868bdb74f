"""One monitor's share of a segment, as arrays."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from lagwatch.runtime.journal.layout import (
    PLACE,
    RESULT,
    SAMPLE,
    STATUS,
    TIME,
    Block,
    Checkpoint,
    opening_crc,
)
from lagwatch.runtime.reading import Reading
from lagwatch.shared_format import Scores
from lagwatch.shared_format.arrays import Flags, Integers


@dataclass(frozen=True, eq=False)
class Stretch:
    """Consecutive ticks under one model, from a known state."""

    checkpoint: Checkpoint
    period: float
    times: Integers
    samples: Reading  # a row a tick, a column for each of the model's used tags
    scores: Scores
    withheld: Flags  # ticks that were scored as having no data
    altered: Flags  # ticks of blocks that fail their CRC


def to_stretches(
    period: float,
    nodes: str,
    checkpoints: Sequence[Checkpoint],
    blocks: Sequence[tuple[int, Block]],
    wanted: Callable[[Checkpoint], bool],
) -> Iterator[Stretch]:
    """`blocks` pairs each with its stored CRC. Blobs of the wrong size raise ValueError."""
    crcs = [opening_crc(period, nodes, checkpoints), *(crc for crc, _ in blocks)]
    failed = [block.crc(previous) != crc for previous, (crc, block) in zip(crcs, blocks, strict=False)]
    altered = np.repeat(failed, [len(block.times) // TIME.itemsize for _, block in blocks])
    ticks, width = len(altered), len(msgspec.json.decode(nodes))

    def table(blobs: Iterator[bytes], kind: np.dtype[Any], columns: int) -> NDArray[Any]:
        return np.frombuffer(b"".join(blobs), kind).reshape(ticks, columns)

    times = table((block.times for _, block in blocks), TIME, 1)[:, 0]
    results = table((block.results for _, block in blocks), RESULT, len(checkpoints))
    samples = table((block.samples for _, block in blocks), SAMPLE, width)
    statuses = None
    if any(block.statuses for _, block in blocks):
        statuses = table(
            (block.statuses or bytes(len(block.samples) // 2) for _, block in blocks), STATUS, width
        )
    for slot, checkpoint in enumerate(checkpoints):
        if wanted(checkpoint):
            places, own = np.frombuffer(checkpoint.places, PLACE), results[:, slot]
            reading = Reading(samples.take(places, 1), None if statuses is None else statuses.take(places, 1))
            scores = Scores(*(own[name].copy() for name in ("t2", "spe", "code", "exceeds", "alarm")))
            yield Stretch(checkpoint, period, times, reading, scores, own["withheld"].copy(), altered)
