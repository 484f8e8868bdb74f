"""The principal components: how much each explains, which tags make it up, and where the rows lie."""

from dataclasses import dataclass

import numpy as np

from lagwatch.shared_format import Model
from lagwatch.shared_format.arrays import Floats
from lagwatch.tools.report.axes import Axis, count_axis, linear_axis, row_axis
from lagwatch.tools.report.chart import Chart, Rule
from lagwatch.tools.report.control import SLOTS
from lagwatch.trainer.analysis import explained_variance
from lagwatch.trainer.blocks import blocks, extent, whole_windows
from lagwatch.trainer.data import TrainingData

_LEAST_IN_SCREE = 20
_MOST_LOADINGS = 6
_TAGS_A_LOADING = 8
_GRID = 160  # cells a side; the rows in one cell share a dot
_CROWDS = {"few": 1, "several": 4, "many": 32}  # style -> the fewest rows
_FARTHEST_LIMIT = 2  # times the farthest row


@dataclass(frozen=True)
class Loading:
    share: float  # of the variance
    weights: list[tuple[str, float]]  # of its heaviest tags


@dataclass(frozen=True)
class Components:
    explained: float
    scree: Chart
    cumulative: Chart
    loadings: list[Loading]
    scores: Chart


def describe_components(model: Model, data: TrainingData) -> Components:
    shares = explained_variance(model)
    scores = _leading_scores(model, data)
    radii = np.sqrt(model.limits.t2 * model.eigenvalues[:2])
    return Components(
        explained=float(shares[: model.components].sum()),
        scree=_scree(100 * shares, model.components),
        cumulative=_cumulative(100 * shares, model.components),
        loadings=[
            Loading(float(shares[component]), _heaviest_tags(model, component))
            for component in range(min(model.components, _MOST_LOADINGS))
        ],
        scores=_score_plane(scores, radii) if len(radii) == 2 else _score_trend(data, scores[0], radii[0]),
    )


def _scree(percents: Floats, kept: int) -> Chart:
    shown = percents[: max(2 * kept, _LEAST_IN_SCREE)]
    x = count_axis(0.4, len(shown) + 0.6, "Component")
    chart = Chart("Variance of each component", x, linear_axis(0, 1.05 * shown[0], suffix="%"))
    numbers = np.arange(1.0, len(shown) + 1)
    for style, span in (("kept", slice(kept)), ("unused", slice(kept, None))):
        chart.bars(style, numbers[span] - 0.4, numbers[span] + 0.4, shown[span])
    chart.rules.append(Rule(kept + 0.5, f"{kept:,} kept", upright=True))
    return chart


def _cumulative(percents: Floats, kept: int) -> Chart:
    totals = np.append(0, percents.cumsum())
    x = count_axis(0, len(percents), "Components")
    chart = Chart("Cumulative variance", x, linear_axis(0, 105, suffix="%"))
    chart.line("curve", np.arange(len(totals)), totals)
    chart.dots("chosen", [kept], [totals[kept]])
    chart.rules.append(Rule(kept, f"{totals[kept]:.1f}% with {kept:,}", upright=True))
    return chart


def _heaviest_tags(model: Model, component: int) -> list[tuple[str, float]]:
    """A tag's weight is the length of its loadings over all lags, with the sign of the largest."""
    by_lag, tags = model.loadings[:, component].reshape(model.lags + 1, -1), model.tags
    lengths = np.linalg.norm(by_lag, axis=0)
    weights = np.copysign(lengths, by_lag[np.abs(by_lag).argmax(axis=0), np.arange(len(tags))])
    heaviest = np.argsort(-lengths, kind="stable")[:_TAGS_A_LOADING]
    return [(tags[tag], float(weights[tag])) for tag in heaviest if lengths[tag] > 0]


def _leading_scores(model: Model, data: TrainingData) -> Floats:
    """The first two components at each row of the history; NaN where no window was trained on."""
    lags, profile = model.lags, data.profile
    weights = model.loadings[:, :2] / model.scales[:, None]
    centre = (model.means - np.tile(profile.mean, lags + 1)) @ weights
    # One product for each lag, since building the windows of a long history would cost far more.
    by_lag = weights.reshape(lags + 1, len(data.used), -1) * profile.deviation[:, None]
    scores = np.zeros((len(centre), len(data.usable)))
    for block in blocks(extent(data.usable)[lags:], len(data.used)):
        rows = data.rows(range(block.start - lags, block.stop))
        parts = (rows[lags - lag : len(rows) - lag] @ by_lag[lag] for lag in range(lags + 1))
        scores[:, block.start : block.stop] = (sum(parts) - centre).T
    scores[:, ~whole_windows(data.usable, lags)] = np.nan
    return scores


def _score_axis(scores: Floats, radius: float, title: str) -> Axis:
    """It takes in the limit too, unless that would squeeze the rows into a speck."""
    low, high = float(np.nanmin(scores)), float(np.nanmax(scores))
    reach = radius if radius < _FARTHEST_LIMIT * max(-low, high) else 0
    return linear_axis(1.08 * min(low, -reach), 1.08 * max(high, reach), title, most=8)


def _score_plane(scores: Floats, radii: Floats) -> Chart:
    x, y = (_score_axis(scores[at], radii[at], f"Component {at + 1}") for at in (0, 1))
    counts, samples = np.zeros(_GRID**2, np.int64), np.zeros((2, _GRID**2))
    for block in blocks(range(scores.shape[1]), 2):
        part = scores[:, block.start : block.stop]
        part = part[:, ~np.isnan(part[0])]
        columns, lines = (np.array([x.share(part[0]), y.share(part[1])]) * (_GRID - 1)).astype(int)
        cells = columns * _GRID + lines
        counts += np.bincount(cells, minlength=len(counts))
        samples[:, cells] = part
    chart = Chart("Component 2 against component 1", x, y)
    crowds = np.searchsorted(list(_CROWDS.values()), counts, "right") - 1
    for crowd, style in enumerate(_CROWDS):
        chart.dots(f"rows {style}", *samples[:, crowds == crowd])
    angles = np.linspace(0, 2 * np.pi, 241)
    across, up = radii[0] * np.cos(angles), radii[1] * np.sin(angles)
    chart.line("boundary", across, np.where(x.holds(across) & y.holds(up), up, np.nan))
    return chart


def _score_trend(data: TrainingData, scores: Floats, radius: float) -> Chart:
    x = row_axis(data.history, range(len(scores)))
    chart = Chart("Component 1 over time", x, _score_axis(scores, radius, ""))
    chart.series("reading", 0, scores, SLOTS)
    chart.rules.extend(Rule(limit, "T² limit") for limit in (radius, -radius) if chart.y.holds(limit))
    return chart
