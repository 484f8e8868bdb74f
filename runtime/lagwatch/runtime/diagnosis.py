"""The tags to blame, in the engineer's terms."""

from typing import Literal

import numpy as np
from msgspec import Struct

from lagwatch.shared_format import Model
from lagwatch.shared_format.arrays import Floats, Integers


class Blame(Struct, frozen=True):
    tag: str
    contribution: float
    share: float  # of all tags' contributions
    value: float
    expected: float  # given the other tags
    unit: str

    @property
    def direction(self) -> Literal["high", "low"]:
        return "high" if self.value > self.expected else "low"


def rank_columns(contributions: Floats, count: int) -> Integers:
    """The columns with the largest contributions, largest first, along the last axis."""
    return np.argsort(-contributions, axis=-1, kind="stable")[..., :count]


def top_blame(
    model: Model, values: Floats, contributions: Floats, expected: Floats, count: int = 3
) -> list[Blame]:
    """From one sample's rows of the model's columns. Dropped and lost tags are never blamed."""
    whole = float(contributions.sum())
    return [
        Blame(model.columns[at], part, part / whole, float(values[at]), float(expected[at]), model.units[at])
        for at in rank_columns(contributions, count).tolist()
        if (part := float(contributions[at])) > 0
    ]
