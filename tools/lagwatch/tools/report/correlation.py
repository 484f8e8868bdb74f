"""How the tags move together: the heat map and the closest pairs."""

import base64
import io
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from lagwatch.shared_format.arrays import Floats, Integers
from lagwatch.tools.report.chart import slot_edges
from lagwatch.trainer.data import TrainingData, spread_sample
from lagwatch.trainer.moments import window_moments

_MOST_ROWS = 100_000
_MOST_CELLS = 600  # a side
_MOST_NAMED = 80
_PAIRS = 10
_SHADES = 20  # for each sign
# For -1, 0 and +1. Blue and brown stay apart for colour-blind readers. report.css has the same in its key.
_COLOURS = np.array([(140, 81, 10), (250, 250, 250), (24, 78, 128)])


@dataclass(frozen=True)
class Correlation:
    image: str  # a data URL
    names: list[str]  # evenly spaced along the image's edge: all tags, or some if they are too many
    pairs: list[tuple[str, str, float]]
    rows: int


def describe_correlation(data: TrainingData) -> Correlation:
    rows = spread_sample(data.window_ends(0), _MOST_ROWS)
    covariance = window_moments(data, rows, 0).covariance
    deviations = np.sqrt(np.maximum(covariance.diagonal(), 1e-12))
    matrix = np.clip(covariance / np.outer(deviations, deviations), -1, 1)
    order, tags = _related_together(matrix), data.tags
    return Correlation(
        image=_image(_shrunk(matrix[np.ix_(order, order)])),
        names=[tags[tag] for tag in order[_named_places(len(tags))]],
        pairs=[(tags[one], tags[other], float(matrix[one, other])) for one, other in _closest(matrix)],
        rows=len(rows),
    )


def _related_together(matrix: Floats) -> Integers:
    if len(matrix) < 3:
        return np.arange(len(matrix))
    order: Integers = leaves_list(linkage(squareform(1 - matrix, checks=False), "average"))
    return order


def _named_places(tags: int) -> Integers:
    edges = slot_edges(tags, tags if tags <= _MOST_NAMED else _MOST_NAMED // 2)
    return (edges[:-1] + edges[1:]) // 2


def _closest(matrix: Floats) -> Integers:
    pairs = np.column_stack(np.triu_indices(len(matrix), 1))
    return pairs[np.argsort(-np.abs(matrix[*pairs.T]), kind="stable")[:_PAIRS]]


def _shrunk(matrix: Floats) -> Floats:
    """A cell that stands for several pairs shows the strongest."""
    starts = slot_edges(len(matrix), _MOST_CELLS)[:-1]
    lows, highs = (
        pick.reduceat(pick.reduceat(matrix, starts, axis=0), starts, axis=1)
        for pick in (np.minimum, np.maximum)
    )
    return np.where(highs >= -lows, highs, lows)


def _image(matrix: Floats) -> str:
    image = Image.fromarray(np.rint((matrix + 1) * _SHADES).astype(np.uint8))
    levels = np.linspace(-1, 1, 2 * _SHADES + 1)
    palette = np.column_stack([np.interp(levels, (-1, 0, 1), channel) for channel in _COLOURS.T])
    image.putpalette(palette.astype(np.uint8).tobytes())
    image.save(png := io.BytesIO(), "png")
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
