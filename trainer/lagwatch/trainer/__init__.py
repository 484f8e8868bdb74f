"""Turns plant history into a model."""

from lagwatch.trainer.analysis import cell_names, component_scores, explained_variance, loading_correlations
from lagwatch.trainer.settings import Settings
from lagwatch.trainer.training import fit, train

__all__ = [
    "Settings",
    "cell_names",
    "component_scores",
    "explained_variance",
    "fit",
    "loading_correlations",
    "train",
]
