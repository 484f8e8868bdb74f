"""Owns the memory that the kernel works in, and moves state in and out of it."""

import ctypes
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lagwatch.runtime.kernel.frame import Frame
from lagwatch.runtime.kernel.plan import plan
from lagwatch.runtime.kernel.shapes import SHAPES
from lagwatch.runtime.kernel.sums import GROUP
from lagwatch.runtime.packing import Fields, PackedModel
from lagwatch.runtime.strips import aligned_zeros, padded
from lagwatch.shared_format import State, Status
from lagwatch.shared_format.arrays import Floats
from lagwatch.shared_format.model import LANES

_RESULT_FIELDS = ("t2", "spe", "code", "exceeds")
_COUNTERS = ("phase", "over_run", "under_run", "still_run")


class Workspace:
    """`cycles` is how many go into a block; 0 makes a workspace for live samples."""

    def __init__(self, packed: PackedModel, *, cycles: int, watch_frozen: bool) -> None:
        self.packed, self._cycles = packed, cycles
        self.frame = frame = Frame()
        self.address = ctypes.addressof(frame)
        self._buffers: dict[str, NDArray[Any]] = {}
        self._bind(packed.fields | packed.block_fields if cycles else packed.fields)
        cycles, gap_span = max(cycles, 1), frame.gap_span
        rows = cycles * frame.cycle
        samples = rows + frame.depth - 1
        spare = SHAPES.block_rows + GROUP  # a tile or a group that starts in the last row reads on
        strand_starts = np.arange(cycles * frame.strands).reshape(cycles, 1, -1) * frame.product_count
        result_places = strand_starts + np.array(plan(frame.parts).own)[:, None]
        self._bind(
            {
                "frozen_after": packed.model.frozen_after if watch_frozen else 0,
                "cycles": cycles,
                "block_rows": rows,
                "ring": aligned_zeros(frame.depth, frame.tag_span),
                "drift": aligned_zeros(frame.tag_span),
                "last_row": aligned_zeros(frame.tag_span),
                "excused": np.zeros(frame.tags, np.uint8),
                "series": aligned_zeros((spare + samples) * frame.tags + LANES)[spare * frame.tags :],
                "operands": aligned_zeros(frame.strands, frame.product_count, cycles, frame.part_span),
                "products": aligned_zeros(cycles, frame.strands, frame.product_count, frame.y_span),
                "result_places": np.pad(result_places.ravel(), (0, spare)),
                "row_drifts": aligned_zeros(rows, frame.tag_span),
                "sample": aligned_zeros(frame.tag_span),
                "z": aligned_zeros(padded(frame.width)),
                "staging": aligned_zeros(padded(max(frame.width, frame.columns))),
                # Large, but the system gives them no memory until a tag is lost.
                "row_gap_ends": np.zeros(rows, np.int64),
                "row_gaps": np.zeros((rows, gap_span), np.int64),
                "row_estimates": aligned_zeros(rows, gap_span),
                "gaps": np.zeros(gap_span, np.int64),
                "coupling": aligned_zeros(frame.width * gap_span),
                "gap_bias": aligned_zeros(gap_span),
                "gap_inverse": aligned_zeros(gap_span * gap_span),
                "gap_pull": aligned_zeros(rows + spare, gap_span),
                "gap_fill": aligned_zeros(rows + spare, gap_span),
            }
        )
        self._bind({name: np.zeros(rows, np.uint8) for name in ("codes", "row_exceeds", "row_alarm")})
        self._bind({name: np.zeros(rows + LANES) for name in ("lengths", "row_t2", "row_spe")})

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
        if not frame.gradient:
            self._bind(self.packed.diagnosis_fields)
            if self._cycles:
                self._bind(self.packed.block_diagnosis_fields)
                cells = self._cycles * frame.strands * frame.product_count * frame.blame_span
                self._bind({"blame_products": aligned_zeros(cells + LANES)})
            else:
                self._bind(self.packed.live_diagnosis_fields)
            for name in ("blame_squares", "blame_corrected", "gradient"):
                self._bind({name: aligned_zeros(padded(frame.width) + LANES)})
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
        frame.head = frame.tainted = frame.phases_multiplied = 0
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

    def take_over(self, other: Workspace) -> None:
        """Go on from where `other` stands, with its latest result."""
        self.restore(other.snapshot())
        for name in _RESULT_FIELDS:
            setattr(self.frame, name, getattr(other.frame, name))
