"""The monitors that the detection table compares, behind one interface. All aim at 1% false alarms."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
import pandas as pd

from lagwatch.runtime import Scorer
from lagwatch.shared_format.arrays import Flags, Floats, Integers
from lagwatch.trainer import fit
from lagwatch.trainer.pca import components_for_share, decompose


class Monitor(Protocol):
    def exceeds(self, rows: Floats) -> Flags: ...

    def blamed(self, rows: Floats) -> Integers:
        """The column named first, for each row."""

    def episodes(self, rows: Floats) -> int | None:
        """Alarms raised, or None if the monitor has no alarm logic."""


type Train = Callable[[Floats], Monitor]


class Lagwatch:
    def __init__(self, history: Floats, **options: Any) -> None:
        self._scorer = Scorer(fit(history, **options))

    def exceeds(self, rows: Floats) -> Flags:
        return self._scorer.score(rows).exceeds

    def blamed(self, rows: Floats) -> Integers:
        self._scorer.reset()
        columns: Integers = np.nan_to_num(self._scorer.diagnose(rows).contributions).argmax(axis=1)
        return columns

    def episodes(self, rows: Floats) -> int:
        return int(np.count_nonzero(np.diff(self._scorer.score(rows).alarm.astype(int), prepend=0) > 0))


def textbook_dpca(history: Floats) -> Monitor:
    """Two lags, 90% of the variance, F and Jackson-Mudholkar limits."""
    return Lagwatch(history, method="classic", lags=2, components=0.9, limits="f")


class PcaTools:
    """90% of the variance. It takes neither missing cells nor dead tags, so it gets lagwatch's choice of
    tags, and the training mean for a missing cell."""

    def __init__(self, history: Floats) -> None:
        from pca_tools import PCA

        self._used = np.array(fit(history, method="classic", lags=0).used)
        self._means = np.nanmean(history[:, self._used], axis=0)
        table = self._table(history)
        components = components_for_share(decompose(table.corr().to_numpy()).spectrum, 0.9)
        self._pca = PCA(n_comps=min(components, len(self._used) - 1), alpha=0.995)
        self._pca.fit(table, compute_diagnostics=False)

    def exceeds(self, rows: Floats) -> Flags:
        table, limits = self._table(rows), self._pca.control_limits_
        t2, spe = np.array(self._pca.hotelling_t2(table)), np.array(self._pca.spe(table)[0])
        over: Flags = (t2 > limits["T2_phase2"]) | (spe > limits["SPE"])
        return over

    def blamed(self, rows: Floats) -> Integers:
        columns: Integers = self._used[self._pca.spe(self._table(rows))[1].abs().to_numpy().argmax(axis=1)]
        return columns

    def episodes(self, rows: Floats) -> None:
        return None

    def _table(self, rows: Floats) -> pd.DataFrame:
        used = rows[:, self._used]
        return pd.DataFrame(np.where(np.isnan(used), self._means, used)).rename(columns=str)
