"""How many principal components to keep."""

from collections.abc import Iterable

import numpy as np

from lagwatch.shared_format.arrays import Floats
from lagwatch.shared_format.errors import InputError
from lagwatch.trainer.pca import Pca, components_for_share
from lagwatch.trainer.settings import ComponentRule

# With a leverage nearer to 1, the components leave nothing to predict a cell from.
_LEAST_SLACK = 1e-6


def choose_components(
    rule: int | float | ComponentRule,
    pca: Pca,
    folds: Iterable[tuple[Pca, Floats]],
    *,
    spare: int = 0,
) -> tuple[int, str]:
    """The count, and its line in the summary. A rule leaves out at least `spare` components, if it can.

    `folds` is read only for "cv": each fold's PCA, with the held-out rows' scatter about that fold's mean.
    """
    if isinstance(rule, int):
        if rule > pca.rank:
            raise InputError(
                f"{rule} components were asked for, but the tags and their lags vary in only {pca.rank} "
                f"independent directions: give --components {pca.rank} or fewer, or a share such as 90%"
            )
        count, why = rule, "as given"
    else:
        wanted, why = _by_rule(rule, pca, folds)
        count = max(min(wanted, pca.rank - spare), 1)
        why = why if count >= wanted else "the most that leave a residual for SPE"
    explained = pca.spectrum[:count].sum() / pca.spectrum.sum()
    return count, f"{count} of {len(pca.spectrum)}, with {explained:.1%} of the variance: {why}"


def _by_rule(rule: float | ComponentRule, pca: Pca, folds: Iterable[tuple[Pca, Floats]]) -> tuple[int, str]:
    if rule == "elbow":
        return scree_elbow(pca.spectrum), "those before the elbow of the scree plot"
    if rule == "cv":
        errors = np.sum([cell_errors(fold, scatter) for fold, scatter in folds], axis=0)
        return int(errors.argmin()), "they best predict each held-out cell from the others"
    return components_for_share(pca.spectrum, rule), f"the fewest that reach {100 * rule:g}%"


def scree_elbow(spectrum: Floats) -> int:
    """The count before the eigenvalue that lies farthest below the line from the first to the last."""
    return int((np.linspace(spectrum[0], spectrum[-1], len(spectrum)) - spectrum).argmax())


def cell_errors(pca: Pca, scatter: Floats) -> Floats:
    """For 0, 1, 2... components: the squared error of predicting each cell from the rest of its row.

    That error is the cell's residual over one minus its leverage, so the rows' scatter is all it takes.
    """
    vectors = pca.vectors
    rotated = vectors.T @ scatter @ vectors
    terms = vectors * (vectors @ (np.tril(rotated) + np.tril(rotated, -1)))
    residuals, slack = (part[:, ::-1].cumsum(axis=1)[:, ::-1] for part in (terms, vectors**2))
    predictable = slack > _LEAST_SLACK
    errors: Floats = np.where(predictable, residuals / np.maximum(slack, _LEAST_SLACK) ** 2, np.inf).sum(
        axis=0
    )
    return errors
