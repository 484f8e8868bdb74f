"""The alarm episodes: which tags raise them, a list, and the trends of the worst."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lagwatch.runtime import Scorer
from lagwatch.shared_format.arrays import Floats
from lagwatch.shared_format.readings import only_readings
from lagwatch.tools.backtest.run import Backtest, Episode
from lagwatch.tools.backtest.summary import Alarm
from lagwatch.tools.report.axes import linear_axis, row_axis
from lagwatch.tools.report.chart import Chart
from lagwatch.tools.report.control import Stretch

MOST_DRAWN = 40
MOST_LISTED = 500
_MOST_LEADERS = 8
_LONGEST_TREND = 1000  # rows of an episode; its blame is from the first of them
_LEAST_CONTEXT = 30
_SLOTS = 240


@dataclass(frozen=True)
class Entry:
    number: int  # among all episodes, from 1
    alarm: Alarm
    marked: bool  # raised within the marked rows
    trends: list[Chart]  # one for each top tag, or none
    cut_short: bool
    active_at_end: bool


@dataclass(frozen=True)
class Episodes:
    total: int
    leaders: list[tuple[str, int]]  # how often each tag is named first
    listed: list[Entry]
    marked_label: str


def describe_episodes(test: Backtest, alarms: Sequence[Alarm], marked: Stretch) -> Episodes:
    worst = _worst_first(alarms)
    drawn, scorer = set(worst[:MOST_DRAWN]), Scorer(test.model)

    def entry(place: int) -> Entry:
        episode = test.episodes[place]
        return Entry(
            number=place + 1,
            alarm=alarms[place],
            marked=bool(marked.rows[episode.start]),
            trends=_trends(test, scorer, episode) if place in drawn else [],
            cut_short=alarms[place].samples > _LONGEST_TREND,
            active_at_end=episode.stop == len(test.scores),
        )

    listed = [entry(place) for place in sorted(worst[:MOST_LISTED])]
    if len(alarms) > MOST_DRAWN:  # too many to read through in time order
        listed.sort(key=lambda entry: -entry.alarm.peak)
    leaders = Counter(alarm.top_tags[0].tag for alarm in alarms if alarm.top_tags)
    return Episodes(len(alarms), leaders.most_common(_MOST_LEADERS), listed, marked.label)


def _worst_first(alarms: Sequence[Alarm]) -> list[int]:
    """The highest and the longest by turns: a slow drift matters as much as a sharp upset."""
    places = range(len(alarms))
    highest = sorted(places, key=lambda place: -alarms[place].peak)
    longest = sorted(places, key=lambda place: -alarms[place].samples)
    return list(dict.fromkeys(place for pair in zip(highest, longest, strict=True) for place in pair))


def _trends(test: Backtest, scorer: Scorer, episode: Episode) -> list[Chart]:
    rows = _surroundings(test, episode)
    span = slice(rows.start, rows.stop)
    # Expected values depend on the window alone, so its lags are all the lead-in that they need.
    lead_in = min(test.model.lags, rows.start)
    values = test.history.values[rows.start - lead_in : rows.stop]
    scorer.reset()
    expected = np.where(test.scores.scored[span, None], scorer.diagnose(values).expected[lead_in:], np.nan)
    readings = only_readings(values)[lead_in:]
    charts = []
    for blame in episode.blamed:
        column = test.model.columns.index(blame.tag)
        chart = _trend(test, rows, blame.tag, readings[:, column], expected[:, column])
        chart.shade("alarm", test.scores.alarm[span], _SLOTS)
        charts.append(chart)
    return charts


def _surroundings(test: Backtest, episode: Episode) -> range:
    length = min(episode.stop - episode.start, _LONGEST_TREND)
    context = max(length // 4, _LEAST_CONTEXT)
    start = episode.start - context - min(test.model.alarm.on_delay, _LONGEST_TREND)
    stop = episode.start + min(length + context // 2, _LONGEST_TREND)
    return range(max(start, 0), min(stop, len(test.scores)))


def _trend(test: Backtest, rows: range, tag: str, readings: Floats, expected: Floats) -> Chart:
    low, high = float(np.nanmin([readings, expected])), float(np.nanmax([readings, expected]))
    margin = max(0.06 * (high - low), 1e-12 * abs(high), 1e-100)
    chart = Chart(tag, row_axis(test.history, rows, most=4), linear_axis(low - margin, high + margin, most=6))
    chart.series("expected", rows.start, expected, _SLOTS)
    chart.series("reading", rows.start, readings, _SLOTS)
    chart.shade("missing", np.isnan(readings), _SLOTS)
    return chart
