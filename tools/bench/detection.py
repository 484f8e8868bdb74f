"""Prints the table of docs/detection.md: the default monitor beside textbook DPCA and pca-tools.

PYTHONPATH=tools python -m bench.detection
"""

import logging
import math
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import detection_trials as trials
from bench.detection_data import Plant, Tep
from bench.detection_monitors import Lagwatch, PcaTools, Train, textbook_dpca
from bench.detection_plants import KINDS

_MONITORS: dict[str, Train] = {"lagwatch": Lagwatch, "Textbook DPCA": textbook_dpca, "pca-tools": PcaTools}


def main() -> None:
    logging.disable(logging.WARNING)
    print(f"| Data | Figure | {' | '.join(_MONITORS)} |\n|---|---|{'--:|' * len(_MONITORS)}")
    for title, trial in _trials(Path(os.environ.get("LAGWATCH_SHARED", "../shared")) / "data").items():
        results = [trial(train) for train in _MONITORS.values()]
        for number, name in enumerate(results[0]):
            cells = " | ".join(_cell(name, figures[name]) for figures in results)
            print(f"| {'' if number else title} | {name} | {cells} |", flush=True)


def _trials(data: Path) -> dict[str, Callable[[Train], trials.Figures]]:
    tep, plant = Tep.read(data), Plant.read(data)
    return {
        "TEP": partial(trials.tep, sets=tep),
        "TEP, rounded": partial(trials.tep_rounded, sets=tep),
        "TEP, other seeds": partial(trials.other_seeds, sets=tep),
        "TEP, faulty history": partial(trials.faulty_history, sets=tep),
        "TEP, sensor bias": partial(trials.sensor_bias, sets=tep),
        "TEP, three tags lost": partial(trials.lost_tags, sets=tep),
        "SKAB": partial(trials.skab, data=data),
        "SKAB, anomaly-free": partial(trials.skab_normal, data=data),
        "Plant": partial(trials.plant, sets=plant),
        "Plant, period moved": partial(trials.plant_moved, sets=plant),
    } | {f"Random, {kind}": partial(trials.random_plants, kind=kind) for kind in KINDS}


def _cell(name: str, value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.{3 if name == 'F1' else 1}f}"


if __name__ == "__main__":
    main()
