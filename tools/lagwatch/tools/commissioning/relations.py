"""How a model's tags stand to each other at one instant. Unlike scoring, this needs no run of samples."""

from collections.abc import Sequence

import numpy as np

from lagwatch.shared_format import Model
from lagwatch.shared_format.arrays import Floats
from lagwatch.shared_format.window import unpack_symmetric


class Relations:
    """Rows hold the model's used tags, in engineering units."""

    def __init__(self, model: Model) -> None:
        count = len(model.used)
        precision = unpack_symmetric(model.precision)
        self._means, self._scales = model.means[:count], model.scales[:count]
        self._covariance = np.linalg.solve(precision, np.eye(model.width, count))[:count]
        # Wider than in training for a tag that the model allows to wander.
        self.deviation: Floats = self._scales * np.sqrt(np.diag(self._covariance))
        # How closely the model can tell each tag from all else that it sees.
        self.resolution: Floats = self._scales / np.sqrt(np.diag(precision)[:count])

    def misfit(self, rows: Floats, among: Sequence[int], suspects: Sequence[int]) -> float:
        """The suspects' mean squared distance, in deviations, from what the other tags imply."""
        precision, pull = self._pull(rows, among)
        places = [among.index(suspect) for suspect in suspects]
        own = pull[:, places]
        return float(np.mean(np.sum(own @ np.linalg.inv(precision[np.ix_(places, places)]) * own, axis=1)))

    def surprises(self, rows: Floats, among: Sequence[int]) -> tuple[Floats, Floats]:
        """For each of `among`: its distance, in deviations, from what the others imply, and that value."""
        precision, pull = self._pull(rows, among)
        offsets = pull / np.diag(precision)
        distances = np.sqrt(np.median(pull * offsets, axis=0))
        return distances, np.median(rows[:, among] - offsets, axis=0)

    def best_swap(self, rows: Floats, among: Sequence[int]) -> tuple[int, int, float]:
        """The two tags whose exchange most lowers the rows' mean squared distance, and by how much."""
        precision, pull = self._pull(rows, among)
        values = rows[:, among]
        gains = 2 * _of_differences(values.T @ pull / len(rows))
        gains -= _of_differences(values.T @ values / len(rows)) * _of_differences(precision)
        np.fill_diagonal(gains, -np.inf)
        first, second = sorted(divmod(int(np.argmax(gains)), len(among)))
        return among[first], among[second], float(gains[first, second])

    def _pull(self, rows: Floats, among: Sequence[int]) -> tuple[Floats, Floats]:
        scales = self._scales[among]
        precision = np.linalg.inv(self._covariance[np.ix_(among, among)]) / np.outer(scales, scales)
        return precision, (rows[:, among] - self._means[among]) @ precision


def swapped(rows: Floats, first: int, second: int) -> Floats:
    result = rows.copy()
    result[:, [first, second]] = rows[:, [second, first]]
    return result


def _of_differences(products: Floats) -> Floats:
    """From the products a[i] b[j], each (a[i] - a[j]) (b[i] - b[j])."""
    own = np.diag(products)
    result: Floats = own[:, None] + own[None, :] - products - products.T
    return result
