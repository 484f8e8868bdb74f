"""Which products a cycle of phases needs, when each is made, and what it is made of."""

from collections.abc import Collection
from functools import cache
from typing import NamedTuple

import numpy as np

from lagwatch.runtime.kernel.shapes import LIVE_SUMS
from lagwatch.shared_format.parts import PART_COUNTS, mixing, pivot_at

# Parts of the weights, to be added together.
Blend = tuple[int, ...]


class Product(NamedTuple):
    phase: int  # at which it is made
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
    known: dict[tuple[Blend, int], Product] = {}
    uses: list[list[Product]] = [[] for _ in range(cycle)]
    apart = cycle // parts  # only windows that lie a whole number of parts apart have parts in common
    for phase in range(cycle):
        for of_window, of_weights in zip(*mixing(parts, pivot_at(phase, cycle, parts)), strict=True):
            blend = tuple(np.flatnonzero(of_weights).tolist())
            if (key := (blend, phase % apart)) not in known:
                signs = {part: sign for part, sign in enumerate(of_window.tolist()) if sign}
                known[key] = _brought_forward(Product(phase, blend, signs), apart, known.values())
            uses[phase].append(known[key])
    products = sorted(known.values(), key=lambda product: product.phase)
    places = [[products.index(product) for product in used] for used in uses]
    return Plan(products, places, [places[phase][pivot_at(phase, cycle, parts)] for phase in range(cycle)])


def _brought_forward(product: Product, apart: int, others: Collection[Product]) -> Product:
    """Live samples wait for weights, so a product joins an earlier phase that reads its weights anyway."""
    for younger in range(min(*product.signs, product.phase // apart), 0, -1):
        phase = product.phase - younger * apart
        there = [other.blend for other in others if other.phase == phase]
        if len(there) < LIVE_SUMS and set().union(*there) >= set(product.blend):
            signs = {part - younger: sign for part, sign in product.signs.items()}
            return Product(phase, product.blend, signs)
    return product


# Every set of blends that one sample can need anew. The plain weights come first.
LIVE_BLENDS = sorted(
    {plan(parts, parts).new_blends(phase) for parts in PART_COUNTS for phase in range(parts)}
)
