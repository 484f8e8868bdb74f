"""Races `Scorer.step` and `Scorer.score` against numpy, ONNX Runtime and scikit-learn, one thread each."""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from bench import scoring_peers as peers
from bench.race import plant_like_rows, race
from lagwatch.runtime import Scorer
from lagwatch.shared_format import Model
from lagwatch.shared_format.arrays import Floats
from lagwatch.tools.console import print_table
from lagwatch.trainer import Settings, train
from lagwatch.trainer.history import as_history

# Tags, lags, components. Most counts fit no tile.
SIZES = [(10, 2, 7), (52, 2, 29), (50, 3, 37), (50, 4, 43), (200, 4, 91), (500, 5, 187)]
# Other cuts. Most share few multiplications between windows, or none.
HARD_SIZES = [(190, 2, 75), (60, 10, 77), (60, 12, 77), (10, 0, 3), (500, 0, 83)]
_BLOCKS = (64, 256, 1024, 4096)


def stepping(step: Callable[[Floats], object], rows: list[Floats]) -> Callable[[], None]:
    def work() -> None:
        for row in rows:
            step(row)

    return work


def best_block(
    model: Model, statistics: peers.Statistics, rows: Floats
) -> Callable[[], tuple[Floats, Floats]]:
    """The peer's run over all rows, at the block size that suits it best."""
    tries = {str(block): partial(peers.in_blocks(model, statistics, block), rows) for block in _BLOCKS}
    times = race(tries, rounds=2)
    return tries[min(times, key=times.__getitem__)]


def race_step(model: Model, rows: Floats) -> list[str]:
    scorer, samples = Scorer(model), list(rows[:1000])
    steppers = {
        "numpy": peers.Stepper(model, peers.numpy_row(model)),
        "onnx64": peers.Stepper(model, peers.onnx_graph(model, np.float64, single=True)),
        "onnx32": peers.Stepper(model, peers.onnx_graph(model, np.float32, single=True), np.float32),
        "sklearn": peers.Stepper(model, peers.sklearn_block(model)),
    }
    steps = {"lagwatch": scorer.step} | {name: stepper.step for name, stepper in steppers.items()}
    seconds = race({name: stepping(step, samples) for name, step in steps.items()}, repeats=2)
    for name, stepper in steppers.items():
        tolerance = 1e-3 if name == "onnx32" else 1e-9
        np.testing.assert_allclose([stepper.t2, stepper.spe], [scorer.t2, scorer.spe], rtol=tolerance)
    ours = seconds.pop("lagwatch")
    ratios = [seconds["numpy"], min(seconds["onnx64"], seconds["onnx32"]), seconds["sklearn"]]
    return [f"{ours / len(samples) * 1e6:.3g}", *(f"{theirs / ours:.2f}x" for theirs in ratios)]


def race_score(model: Model, rows: Floats) -> list[str]:
    scorer = Scorer(model)
    result = scorer.score(rows)
    kinds = {
        "numpy": peers.numpy_block(model),
        "onnx": peers.onnx_graph(model, np.float64, single=False),
        "sklearn": peers.sklearn_block(model),
        "textbook": peers.numpy_block(model, textbook=True),
    }
    contestants: dict[str, Callable[[], object]] = {
        "lagwatch": partial(scorer.score, rows, threads=1),
        "all cores": partial(scorer.score, rows),
    }
    for name, statistics in kinds.items():
        contestants[name] = best = best_block(model, statistics, rows)
        np.testing.assert_allclose(best(), [result.t2[model.lags :], result.spe[model.lags :]], rtol=1e-9)
    seconds = race(contestants)
    ours = seconds["lagwatch"]
    return [
        f"{ours / len(rows) * 1e6:.3g}",
        *(f"{seconds[name] / ours:.2f}x" for name in kinds),
        f"{ours / seconds['all cores']:.1f}x",
    ]


def classic_model(tags: int, lags: int, components: int) -> Model:
    rows = plant_like_rows(6 * tags * (lags + 1) + 1000, tags)
    return train(
        as_history(rows), Settings(method="classic", lags=lags, components=components, limits="chi2")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, nargs=3, action="append", metavar=("TAGS", "LAGS", "COMPONENTS"))
    steps, scores = [], []
    for tags, lags, components in parser.parse_args().size or SIZES + HARD_SIZES:
        model, size = classic_model(tags, lags, components), f"{tags}, {lags}, {components}"
        rows = plant_like_rows(min(200_000, 3 * 10**9 // (model.width * components)), tags, seed=1)
        with threadpool_limits(1):
            steps.append([size, *race_step(model, rows)])
            scores.append([size, *race_score(model, rows)])
    print("BLAS kernels:", *{library.get("architecture") or "" for library in threadpool_info()})
    print("\nScorer.step from Python: microseconds, and how many times longer each peer takes")
    print_table(steps, ("tags, lags, components", "us", "numpy", "ONNX Runtime", "scikit-learn"))
    print("\nScorer.score, float64: microseconds a row, and how many times longer each peer takes")
    header = ("us", "numpy", "ONNX Runtime", "scikit-learn", "numpy, textbook SPE", "gain from all cores")
    print_table(scores, ("tags, lags, components", *header))


if __name__ == "__main__":
    main()
