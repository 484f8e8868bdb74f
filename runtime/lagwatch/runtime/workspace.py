"""Owns the memory that the kernel works in, and moves state in and out of it."""

import ctypes
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lagwatch.runtime.kernel.frame import Frame
from lagwatch.runtime.kernel.tiles import BLOCK
from lagwatch.runtime.packing import Fields, PackedModel, aligned_zeros, padded
from lagwatch.shared_format import State, Status
from lagwatch.shared_format.arrays import Floats

_RESULT_FIELDS = ("t2", "spe", "code", "exceeds")
_COUNTERS = ("over_run", "under_run", "still_run")


class Workspace:
    def __init__(self, packed: PackedModel, *, block_rows: int, watch_frozen: bool) -> None:
        self.packed = packed
        self.frame = frame = Frame()
        self.address = ctypes.addressof(frame)
        self._buffers: dict[str, NDArray[Any]] = {}
        self._bind(packed.fields)
        room = block_rows + BLOCK.rows  # a tile that starts in the last row reads on
        gap_span = padded(frame.max_missing * frame.depth)
        self._bind(
            {
                "frozen_after": packed.model.frozen_after if watch_frozen else 0,
                "ring": aligned_zeros(frame.depth, frame.tag_span),
                "drift": aligned_zeros(frame.tag_span),
                "last_row": aligned_zeros(frame.tag_span),
                "excused": np.zeros(frame.tags, np.uint8),
                "block_rows": block_rows,
                "z": aligned_zeros(room, frame.z_span),
                "y": aligned_zeros(block_rows, frame.y_span),
                "codes": np.zeros(block_rows, np.uint8),
                "lost": np.zeros((block_rows, frame.tag_span), np.uint8),
                "staging": aligned_zeros(max(frame.z_span, frame.columns)),
                "gaps": np.zeros(gap_span, np.int64),
                # Large, but the system gives them no memory until a tag is lost.
                "coupling": aligned_zeros(frame.width * gap_span),
                "gap_inverse": aligned_zeros(gap_span * gap_span),
                "gap_pull": aligned_zeros(block_rows, gap_span),
                "gap_fill": aligned_zeros(block_rows, gap_span),
            }
        )

    def _bind(self, fields: Fields) -> None:
        for name, value in fields.items():
            if isinstance(value, np.ndarray):
                self._buffers[name] = value
                setattr(self.frame, name, value.ctypes.data)
            else:
                setattr(self.frame, name, value)

    def prepare_diagnosis(self, contributions: Floats, expected: Floats) -> None:
        """Direct the kernel's diagnosis into these arrays, which the caller keeps alive."""
        frame = self.frame
        if not frame.blame_parts:
            self._bind(self.packed.diagnosis_fields)
            self._bind({"blame_parts": aligned_zeros(frame.block_rows, frame.depth * frame.tag_span)})
            self._bind({"blame_drift": aligned_zeros(frame.block_rows, frame.tag_span)})
        frame.contributions, frame.expected = contributions.ctypes.data, expected.ctypes.data

    def newest_row(self) -> Floats:
        return self._buffers["ring"][self.frame.head, : self.frame.tags]

    def snapshot(self) -> State:
        frame, buffers = self.frame, self._buffers
        oldest_first = [(frame.head + age) % frame.depth for age in reversed(range(frame.filled))]
        return State(
            recent=buffers["ring"][oldest_first, : frame.tags],
            smoothed_spe=frame.smoothed_spe,
            drift=buffers["drift"][: self.packed.model.drift_weights.shape[1]].copy(),
            alarm=bool(frame.alarm),
            excused=tuple(buffers["excused"].nonzero()[0].tolist()),
            last_row=buffers["last_row"][: frame.tags].copy(),
            **{name: getattr(frame, name) for name in _COUNTERS},
        )

    def restore(self, state: State, status: Status = Status.WARMING) -> None:
        """The state must fit the model. The latest result becomes `status`, without statistics."""
        frame, buffers = self.frame, self._buffers
        frame.head = frame.tainted = frame.has_head_start = 0
        frame.filled = len(state.recent)
        if frame.filled:
            buffers["ring"][: frame.filled, : frame.tags] = newest_first = state.recent[::-1]
            ages = np.isnan(newest_first).nonzero()[0]
            frame.tainted = frame.depth - int(ages[0]) if len(ages) else 0
        buffers["drift"][: len(state.drift)] = state.drift
        buffers["last_row"][: frame.tags] = state.last_row
        buffers["excused"].fill(0)
        for tag in state.excused:
            buffers["excused"][tag] = 1
        frame.smoothed_spe, frame.alarm = state.smoothed_spe, state.alarm
        for name in _COUNTERS:
            setattr(frame, name, getattr(state, name))
        frame.t2, frame.spe, frame.code, frame.exceeds = math.nan, math.nan, status, 0

    def take_over(self, other: "Workspace") -> None:
        """Go on from where `other` stands, with its latest result."""
        self.restore(other.snapshot())
        for name in _RESULT_FIELDS:
            setattr(self.frame, name, getattr(other.frame, name))
        self.frame.latest = 0
        for name in ("z", "codes", "lost"):
            self._buffers[name][0] = other._buffers[name][other.frame.latest]
