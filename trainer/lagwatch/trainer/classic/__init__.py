"""Textbook PCA and dynamic PCA."""

from lagwatch.trainer.classic.method import fit_classic

__all__ = ["fit_classic"]
