"""Races the default method, with lost tags and with contributions, against numpy doing the same work."""

from collections.abc import Callable
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from bench.default_method_peers import NumpyPredictive
from bench.race import plant_like_rows, race
from bench.scoring import best_block, stepping
from bench.scoring_peers import Stepper
from lagwatch.runtime import Scorer
from lagwatch.shared_format import Model
from lagwatch.shared_format.arrays import Floats
from lagwatch.tools.console import print_table
from lagwatch.trainer import fit

SIZES = [(11, 2), (52, 2), (150, 3)]  # tags, lags


def _ratio(ours: Callable[[], object], theirs: Callable[[], object], rows: int) -> str:
    seconds = race({"ours": ours, "theirs": theirs}, repeats=2)
    return f"{seconds['ours'] / rows * 1e6:.3g} us, {seconds['theirs'] / seconds['ours']:.2f}x"


def _live(model: Model, rows: Floats, *, explain: bool = False) -> str:
    scorer, peer, samples = Scorer(model), NumpyPredictive(model), list(rows[:1000])
    stepper = Stepper(model, peer.row)

    def ours(row: Floats) -> None:
        scorer.step(row)
        scorer.contributions()

    def theirs(row: Floats) -> None:
        stepper.step(row)
        peer.contributions()

    steps = (ours, theirs) if explain else (scorer.step, stepper.step)
    result = _ratio(stepping(steps[0], samples), stepping(steps[1], samples), len(samples))
    np.testing.assert_allclose([stepper.t2, stepper.spe], [scorer.t2, scorer.spe], rtol=1e-7)
    if explain:
        np.testing.assert_allclose(peer.contributions(), scorer.contributions(), rtol=1e-7)
    return result


def _batch(model: Model, rows: Floats, *, explain: bool = False) -> str:
    scorer, peer = Scorer(model), NumpyPredictive(model)
    theirs = best_block(model, peer.block(explain=explain), rows)
    peer.restart()
    np.testing.assert_allclose(theirs()[1], scorer.score(rows).spe[model.lags :], rtol=1e-7)
    return _ratio(partial(scorer.diagnose if explain else scorer.score, rows, threads=1), theirs, len(rows))


def main() -> None:
    table = []
    for tags, lags in SIZES:
        model = fit(plant_like_rows(40 * tags + 2000, tags), lags=lags)
        rows = plant_like_rows(2_000_000 // tags, tags, seed=1)
        lacking = rows.copy()
        lacking[:, 1 : 1 + min(3, model.max_missing)] = np.nan
        with threadpool_limits(1):
            for name, timed in (("step", _live), ("score", _batch)):
                figures = timed(model, rows), timed(model, lacking), timed(model, rows, explain=True)
                table.append([f"{tags}, {lags}", name, *figures])
    print("Time for each row, and how many times longer numpy takes; one thread")
    print_table(table, ("tags, lags", "", "whole rows", "up to 3 tags lost", "with contributions"))


if __name__ == "__main__":
    main()
