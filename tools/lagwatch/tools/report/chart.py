"""A chart as SVG paths on a square canvas, which the page stretches while its text keeps its size."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from lagwatch.shared_format.arrays import Flags, Floats, Integers
from lagwatch.tools.report.axes import Axis
from lagwatch.trainer.blocks import runs

CANVAS = 4000


@dataclass(frozen=True)
class Mark:
    style: str  # a class of report.css
    path: str


@dataclass(frozen=True)
class Rule:
    """A labelled line right across the chart."""

    value: float
    label: str
    upright: bool = False


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    marks: list[Mark] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)

    def line(self, style: str, xs: ArrayLike, ys: ArrayLike) -> None:
        """Broken wherever a value is NaN."""
        across, up = self.x.share(xs), self.y.share(ys)
        # The closing stroke of no length shows a lone value as a dot.
        pieces = (f"M{_points(across[span], up[span])}h0" for span in _spans(~np.isnan(up)))
        self.marks.append(Mark(style, "".join(pieces)))

    def band(self, style: str, xs: Floats, lows: Floats, highs: Floats) -> None:
        across, bottom, top = self.x.share(xs), self.y.share(lows), self.y.share(highs)
        pieces = (
            f"M{_points(across[span], top[span])} {_points(across[span][::-1], bottom[span][::-1])}z"
            for span in _spans(~np.isnan(top))
        )
        self.marks.append(Mark(style, "".join(pieces)))

    def dots(self, style: str, xs: ArrayLike, ys: ArrayLike) -> None:
        places = zip(_canvas(self.x.share(xs)), _canvas(1 - self.y.share(ys)), strict=True)
        self.marks.append(Mark(style, "".join(f"M{x} {y}h0" for x, y in places)))

    def bars(self, style: str, lefts: Floats, rights: Floats, tops: Floats) -> None:
        self.marks.append(Mark(style, _boxes(self.x.share(lefts), self.x.share(rights), self.y.share(tops))))

    def series(self, style: str, first_row: int, values: Floats, slots: int) -> None:
        """One value a row. Where rows share a slot, a band spans them all, so that no peak is lost."""
        if len(values) <= slots:
            self.line(style, first_row + np.arange(len(values)), values)
            return
        edges = slot_edges(len(values), slots)
        starts, middles = edges[:-1], first_row + (edges[:-1] + edges[1:] - 1) / 2
        lows, highs = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
        self.band(f"{style} range", middles, lows, highs)

    def shade(self, style: str, flags: Flags, slots: int) -> None:
        """Behind every slot that holds a flagged row. The flags span the x axis."""
        self.marks.insert(0, Mark(f"shade {style}", stripes(slot_shares(flags, slots) > 0)))


def slot_edges(rows: int, slots: int) -> Integers:
    slots = min(slots, rows)
    return np.arange(slots + 1) * rows // slots


def slot_shares(flags: Flags, slots: int) -> Floats:
    """The share of each slot's rows that is flagged."""
    edges = slot_edges(len(flags), slots)
    shares: Floats = np.add.reduceat(flags, edges[:-1], dtype=np.int32) / np.diff(edges)
    return shares


def stripes(flags: Flags) -> str:
    """A path of full-height boxes over the runs of set flags."""
    starts, stops = runs(flags)
    return _boxes(starts / len(flags), stops / len(flags), np.ones(len(starts)))


def _boxes(lefts: Floats, rights: Floats, heights: Floats) -> str:
    corners = zip(_canvas(lefts), _canvas(rights), _canvas(1 - heights), strict=True)
    return "".join(f"M{left} {CANVAS}V{top}H{right}V{CANVAS}z" for left, right, top in corners)


def _spans(flags: Flags) -> list[slice]:
    return [slice(*ends) for ends in zip(*runs(flags), strict=True)]


def _canvas(shares: Floats) -> list[int]:
    places: list[int] = np.rint(shares * CANVAS).astype(int).tolist()
    return places


def _points(across: Floats, up: Floats) -> str:
    return " ".join(f"{x} {y}" for x, y in zip(_canvas(across), _canvas(1 - up), strict=True))
