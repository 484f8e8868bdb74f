"""A back-test in figures: alarms, and with known fault periods, detection, delay and false alarms."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from lagwatch.shared_format.arrays import Flags
from lagwatch.shared_format.clock import DAY, SECOND
from lagwatch.shared_format.results import STATUS_NAMES
from lagwatch.tools.backtest.run import Backtest, Episode
from lagwatch.trainer.blocks import runs
from lagwatch.trainer.selection import describe_row, period_rows


class BlamedTag(Struct):
    tag: str
    direction: str
    value: float
    expected: float
    unit: str
    share: float


class Alarm(Struct):
    start: str
    end: str  # its last sample
    samples: int
    peak: float  # the larger statistic, as a multiple of its limit
    top_tags: list[BlamedTag]


class Fault(Struct):
    start: str
    end: str
    detection: float  # the share of its samples over a limit; one without statistics counts as missed
    delay_samples: int | None  # to the first alarm raised within it
    delay_seconds: float | None
    already_in_alarm: bool


class Evaluation(Struct):
    faults: list[Fault]
    detection: float
    false_alarm_share: float | None  # of the scored samples outside the faults
    false_alarms: int  # episodes raised outside the faults
    false_alarms_per_day: float | None


class Summary(Struct):
    rows: int
    statuses: dict[str, int]
    exceed_share: float | None  # of the scored samples
    alarm_share: float
    alarms: list[Alarm]
    evaluation: Evaluation | None


def summarise(test: Backtest, faults: Sequence[str] = (), timezone: str | None = None) -> Summary:
    """`faults` are periods FROM..TO."""
    scores = test.scores
    counts = [np.count_nonzero(scores.codes == code) for code in range(len(STATUS_NAMES))]
    return Summary(
        rows=len(scores),
        statuses=dict(zip(STATUS_NAMES, map(int, counts), strict=True)),
        exceed_share=_share(scores.exceeds[test.scores.scored]),
        alarm_share=float(scores.alarm.mean()),
        alarms=[describe_alarm(test, episode) for episode in test.episodes],
        evaluation=evaluate(test, period_rows(test.history, faults, timezone)) if faults else None,
    )


def describe_alarm(test: Backtest, episode: Episode) -> Alarm:
    span, limits = slice(episode.start, episode.stop), test.model.limits
    peak = max(np.nanmax(test.scores.t2[span]) / limits.t2, np.nanmax(test.scores.spe[span]) / limits.spe)
    return Alarm(
        start=describe_row(test.history, episode.start),
        end=describe_row(test.history, episode.stop - 1),
        samples=episode.stop - episode.start,
        peak=float(peak),
        top_tags=[
            BlamedTag(tag.tag, tag.direction, tag.value, tag.expected, tag.unit, tag.share)
            for tag in episode.blamed
        ],
    )


def evaluate(test: Backtest, faulty: Flags) -> Evaluation:
    normal, period = test.scores.scored & ~faulty, test.history.period
    false_alarms = sum(not faulty[episode.start] for episode in test.episodes)
    days = int(normal.sum()) * period * SECOND / DAY if period else 0
    return Evaluation(
        faults=[_fault(test, int(start), int(stop)) for start, stop in zip(*runs(faulty), strict=True)],
        detection=float(test.scores.exceeds[faulty].mean()),
        false_alarm_share=_share(test.scores.exceeds[normal]),
        false_alarms=false_alarms,
        false_alarms_per_day=false_alarms / days if days else None,
    )


def _fault(test: Backtest, start: int, stop: int) -> Fault:
    raised = next((episode.start for episode in test.episodes if start <= episode.start < stop), None)
    times = test.history.times
    return Fault(
        start=describe_row(test.history, start),
        end=describe_row(test.history, stop - 1),
        detection=float(test.scores.exceeds[start:stop].mean()),
        delay_samples=None if raised is None else raised - start,
        delay_seconds=None if raised is None or times is None else int(times[raised] - times[start]) / SECOND,
        already_in_alarm=any(episode.start < start < episode.stop for episode in test.episodes),
    )


def _share(flags: Flags) -> float | None:
    return float(flags.mean()) if len(flags) else None
