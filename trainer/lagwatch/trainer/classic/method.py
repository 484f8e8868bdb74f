"""Fits the classic method."""

from dataclasses import replace

from lagwatch.trainer.classic.lags import choose_lags
from lagwatch.trainer.classic.monitor import fit_monitor
from lagwatch.trainer.data import TrainingData
from lagwatch.trainer.fitted import Fitted
from lagwatch.trainer.settings import Settings


def fit_classic(data: TrainingData, settings: Settings) -> Fitted:
    lags, why = choose_lags(data, settings)
    fitted, _ = fit_monitor(data, lags, settings)
    return replace(fitted, choices={"lags": f"{lags}: {why}"} | fitted.choices)
