"""Which products a strand needs, when each is made, and what it is made of.

Only windows that lie a whole number of parts apart have parts in common. So the phases of a cycle fall into
interleaved strands, each with as many turns as there are parts: phase = turn * strands + strand.
"""

from collections.abc import Collection
from functools import cache
from typing import NamedTuple

import numpy as np

from lagwatch.runtime.kernel.shapes import SHAPES
from lagwatch.shared_format.parts import PART_COUNTS, mixing, pivot_at

# Parts of the weights, to be added together.
type Blend = tuple[int, ...]


class Product(NamedTuple):
    turn: int  # at which it is made
    blend: Blend
    signs: dict[int, float]  # of the parts of that turn's window


class Plan(NamedTuple):
    products: list[Product]  # by turn
    uses: list[list[int]]  # for each turn, the products that add up to its result
    own: list[int]  # for each turn, the one of those that no other turn uses

    def new_blends(self, turn: int) -> tuple[Blend, ...]:
        return tuple(product.blend for product in self.products if product.turn == turn)

    def blends(self) -> list[Blend]:
        """The plain parts come first, so storing the others after them moves nothing."""
        return sorted((product.blend for product in self.products), key=lambda blend: (len(blend), blend))


@cache
def plan(parts: int) -> Plan:
    known: dict[Blend, Product] = {}
    uses: list[list[Product]] = [[] for _ in range(parts)]
    pivots = [pivot_at(turn, parts, parts) for turn in range(parts)]
    for turn, pivot in enumerate(pivots):
        for of_window, of_weights in zip(*mixing(parts, pivot), strict=True):
            if (blend := tuple(np.flatnonzero(of_weights).tolist())) not in known:
                signs = {part: sign for part, sign in enumerate(of_window.tolist()) if sign}
                known[blend] = _brought_forward(Product(turn, blend, signs), known.values())
            uses[turn].append(known[blend])
    products = sorted(known.values(), key=lambda product: product.turn)
    places = [[products.index(product) for product in used] for used in uses]
    return Plan(products, places, [places[turn][pivot] for turn, pivot in enumerate(pivots)])


def _brought_forward(product: Product, others: Collection[Product]) -> Product:
    """Live samples wait for weights, so a product joins an earlier turn that reads its weights anyway."""
    for younger in range(min(*product.signs, product.turn), 0, -1):
        turn = product.turn - younger
        there = [other.blend for other in others if other.turn == turn]
        if len(there) < SHAPES.live_sums and set().union(*there) >= set(product.blend):
            signs = {part - younger: sign for part, sign in product.signs.items()}
            return Product(turn, product.blend, signs)
    return product


# Every set of blends that one sample can need anew. The plain weights come first.
LIVE_BLENDS = sorted({plan(parts).new_blends(turn) for parts in PART_COUNTS for turn in range(parts)})
