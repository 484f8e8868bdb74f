"""The default method: SPE is the error of predicting each sample from its past. See docs/methods.md."""

from lagwatch.trainer.predictive.method import fit_predictive

__all__ = ["fit_predictive"]
