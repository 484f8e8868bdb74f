"""Turns plant history into a model."""

from lagwatch.trainer.settings import Settings
from lagwatch.trainer.training import fit, train

__all__ = ["Settings", "fit", "train"]
