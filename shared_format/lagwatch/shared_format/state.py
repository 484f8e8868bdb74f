"""All that a scorer remembers between samples. A journal stores it so that replay can start anywhere."""

from typing import Self

import msgpack
import msgspec
import numpy as np

from lagwatch.shared_format.arrays import Floats, restore_array, to_plain
from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.model import Model


class State(msgspec.Struct, eq=False, kw_only=True, forbid_unknown_fields=True):
    recent: Floats  # (up to lags + 1, tags): the unbroken run of latest rows, oldest first, NaN = missing
    phase: int = 0  # rows since the fresh state, scored or not, modulo the model's cycle
    smoothed_spe: float
    drift: Floats
    alarm: bool = False
    over_run: int = 0  # samples in a row over a limit, up to the on-delay
    under_run: int = 0  # samples that count towards clearing, up to the off-delay
    excused: tuple[int, ...] = ()  # tags that were already lost when the alarm was raised
    last_row: Floats  # the latest usable row, when watching for frozen inputs
    still_run: int = 0  # rows in a row like that one, up to frozen_after + 1

    @classmethod
    def fresh(cls, model: Model, *, alarm: bool = False) -> Self:
        return cls(
            recent=np.empty((0, len(model.used))),
            smoothed_spe=model.smoothing.spe_start if model.smoothing else 0.0,
            drift=np.zeros(model.drift_weights.shape[1]),
            alarm=alarm,
            last_row=np.full(len(model.used), np.nan),
        )

    def to_bytes(self) -> bytes:
        packed: bytes = msgpack.packb(to_plain(self))
        return packed

    @classmethod
    def from_bytes(cls, packed: bytes) -> Self:
        try:
            return msgspec.convert(msgpack.unpackb(packed), cls, dec_hook=restore_array)
        except ValueError as error:
            raise InputError(f"the stored scorer state is damaged: {error}") from error

    def check_fits(self, model: Model) -> None:
        tags = len(model.used)
        if (
            self.recent.shape[1:] != (tags,)
            or len(self.recent) > model.lags + 1
            or self.phase not in range(model.cycle)
            or (np.isnan(self.recent).sum(axis=1) > model.max_missing).any()
            or self.drift.shape != model.drift_weights.shape[1:]
            or self.last_row.shape != (tags,)
            or not set(self.excused) <= set(range(tags))
        ):
            raise InputError("the scorer state belongs to another model")
