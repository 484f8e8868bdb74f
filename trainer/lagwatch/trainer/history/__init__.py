"""Reads history as plants export it."""

from lagwatch.trainer.history.table import History

__all__ = ["History"]
