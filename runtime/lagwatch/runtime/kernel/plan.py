"""Which products a cycle of phases needs, when each is first needed, and what it is made of."""

from functools import cache
from typing import NamedTuple

import numpy as np

from lagwatch.shared_format.parts import PART_COUNTS, mixing, pivot_at

# Parts of the weights, to be added together.
Blend = tuple[int, ...]


class Product(NamedTuple):
    phase: int  # the first at which it is needed
    blend: Blend
    signs: dict[int, float]  # of the parts of that phase's window


class Plan(NamedTuple):
    products: list[Product]  # by phase
    uses: list[list[int]]  # for each phase, the products that add up to its result
    own: list[int]  # for each phase, the one of those that no other phase uses

    def new_blends(self, phase: int) -> tuple[Blend, ...]:
        return tuple(product.blend for product in self.products if product.phase == phase)

    def blends(self) -> list[Blend]:
        """The plain parts come first, so storing the others after them moves nothing."""
        return sorted({product.blend for product in self.products}, key=lambda blend: (len(blend), blend))


@cache
def plan(cycle: int, parts: int) -> Plan:
    result = Plan([], [], [])
    known: dict[tuple[Blend, int], int] = {}
    for phase in range(cycle):
        uses, pivot = [], pivot_at(phase, cycle, parts)
        for of_window, of_weights in zip(*mixing(parts, pivot), strict=True):
            blend = tuple(np.flatnonzero(of_weights).tolist())
            # Only windows that lie a whole number of parts apart have parts in common.
            key = (blend, phase % (cycle // parts))
            if key not in known:
                known[key] = len(result.products)
                signs = {part: sign for part, sign in enumerate(of_window.tolist()) if sign}
                result.products.append(Product(phase, blend, signs))
            uses.append(known[key])
        result.uses.append(uses)
        result.own.append(uses[pivot])
    return result


# Every set of blends that one sample can need anew. The plain weights come first.
LIVE_BLENDS = sorted(
    {plan(parts, parts).new_blends(phase) for parts in PART_COUNTS for phase in range(parts)}
)
