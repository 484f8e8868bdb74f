"""One function for each protocol of the detection table. Each gives its figures by name."""

from collections.abc import Iterable
from itertools import product
from pathlib import Path

import numpy as np

from bench.detection_data import TEP_ONSET, Plant, Tep, read_skab, read_skab_normal
from bench.detection_monitors import Monitor, Train
from bench.detection_plants import random_plant
from lagwatch.shared_format.arrays import Floats

type Figures = dict[str, float]

_PAIRS = 8
_DRAWS = 10
_FAULTY_ROWS = 30
_RANDOM_SEEDS, _RANDOM_HISTORIES = range(1000, 1008), (1000, 3000)
_BIASED_TAGS, _BIAS_ONSET, _BIAS_END = 4, 100, 400
_SKAB_TRAINING, _SKAB_NORMAL_TRAINING = 400, 2000
_PLANT_START_MOVES, _PLANT_END_MOVES = (-12, -6, 0, 6, 12), (-6, -3, 0)


def tep(train: Train, sets: Tep) -> Figures:
    monitor = train(sets.train)
    return {
        "false alarms %": _rate(monitor, [sets.normal]),
        "detection %": _rate(monitor, sets.faults, TEP_ONSET),
    }


def tep_rounded(train: Train, sets: Tep) -> Figures:
    step = sets.train.std(axis=0) / 10
    return {"false alarms %": _rate(train(sets.train), [np.round(sets.normal / step) * step])}


def other_seeds(train: Train, sets: Tep) -> Figures:
    figures = []
    for history, others in map(sets.split, range(_PAIRS)):
        monitor = train(history)
        episodes = np.array([monitor.episodes(run) for run in others], float).mean() / others.shape[1]
        figures.append([_rate(monitor, others), _rate(monitor, sets.faults, TEP_ONSET), 10_000 * episodes])
    names = "false alarms %", "detection %", "false episodes in 10,000"
    return dict(zip(names, np.mean(figures, axis=0).tolist(), strict=True))


def faulty_history(train: Train, sets: Tep, faults: Iterable[int] = range(21)) -> Figures:
    """Rows of each fault in turn replace training rows, each time in another place and pair of runs."""
    rates = []
    for fault in faults:
        history, at = sets.split(fault % _PAIRS)[0], 100 + 40 * fault
        history[at : at + _FAULTY_ROWS] = sets.faults[fault][2 * TEP_ONSET :][:_FAULTY_ROWS]
        rates.append(_rate(train(history), sets.faults, TEP_ONSET))
    return {"detection %": float(np.mean(rates)), "lowest detection %": min(rates)}


def sensor_bias(train: Train, sets: Tep) -> Figures:
    monitor, flagged, named = train(sets.train), [], []
    for tag, deviation in enumerate(sets.train.std(axis=0)):
        rows = sets.normal.copy()
        rows[TEP_ONSET:, tag] += 4 * deviation
        flagged.append(monitor.exceeds(rows)[TEP_ONSET:])
        named.append(monitor.blamed(rows)[TEP_ONSET:][flagged[-1]] == tag)
    return {"flagged %": 100 * float(np.mean(flagged)), "named first %": 100 * np.concatenate(named).mean()}


def lost_tags(train: Train, sets: Tep) -> Figures:
    monitor, random, figures = train(sets.train), np.random.default_rng(0), []
    for _ in range(_DRAWS):
        lost = np.zeros(sets.train.shape[1])
        lost[random.choice(len(lost), 3, replace=False)] = np.nan
        faults = [rows + lost for rows in sets.faults]
        figures.append([_rate(monitor, [sets.normal + lost]), _rate(monitor, faults, TEP_ONSET)])
    return dict(zip(("false alarms %", "detection %"), np.mean(figures, axis=0).tolist(), strict=True))


def skab(train: Train, data: Path) -> Figures:
    files = read_skab(data)
    flagged = np.concatenate(
        [train(rows[:_SKAB_TRAINING]).exceeds(rows)[_SKAB_TRAINING:] for rows, _ in files]
    )
    faulty = np.concatenate([labels[_SKAB_TRAINING:] for _, labels in files])
    f1 = 2 * flagged[faulty].sum() / (flagged.sum() + faulty.sum())
    return {"F1": f1, "false alarms %": 100 * flagged[~faulty].mean()}


def skab_normal(train: Train, data: Path) -> Figures:
    rows = read_skab_normal(data)
    return {"false alarms %": _rate(train(rows[:_SKAB_NORMAL_TRAINING]), [rows], _SKAB_NORMAL_TRAINING)}


def plant(train: Train, sets: Plant, hours: tuple[int, int] = (0, 0)) -> Figures:
    history = sets.rows[sets.between("2017-12-24 12:00", "2018-01-01 00:00", hours)]
    flagged = train(history).exceeds(sets.rows)
    return {
        "false alarms %": 100 * flagged[sets.between("2018-01-01 00:00", "2018-01-02 05:55")].mean(),
        "detection %": 100 * flagged[sets.between("2018-01-02 06:00", "2018-01-02 09:00")].mean(),
    }


def plant_moved(train: Train, sets: Plant) -> Figures:
    trials = [plant(train, sets, hours) for hours in product(_PLANT_START_MOVES, _PLANT_END_MOVES)]
    false_alarms = [trial["false alarms %"] for trial in trials]
    return {
        "median false alarms %": float(np.median(false_alarms)),
        "highest false alarms %": max(false_alarms),
        "lowest detection %": min(trial["detection %"] for trial in trials),
    }


def random_plants(train: Train, kind: str) -> Figures:
    figures = []
    for seed, rows in product(_RANDOM_SEEDS, _RANDOM_HISTORIES):
        history, unseen = random_plant(kind, seed, rows)
        monitor = train(history)
        biases = 4 * np.diag(history.std(axis=0))[:_BIASED_TAGS]
        faulty = np.arange(_BIAS_END)[:, None] >= _BIAS_ONSET
        runs = [unseen[:_BIAS_END] + faulty * bias for bias in biases]
        figures.append([_rate(monitor, [unseen]), _rate(monitor, runs, _BIAS_ONSET)])
    return dict(zip(("false alarms %", "bias flagged %"), np.mean(figures, axis=0).tolist(), strict=True))


def _rate(monitor: Monitor, runs: Iterable[Floats], start: int = 0) -> float:
    return 100 * float(np.mean([monitor.exceeds(rows)[start:] for rows in runs]))
