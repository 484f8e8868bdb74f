"""Reads history as plants export it. Importing this needs no table library; reading a file does."""

from lagwatch.trainer.history.entry import as_history, read_history
from lagwatch.trainer.history.instants import parse_instant
from lagwatch.trainer.history.options import ReadOptions
from lagwatch.trainer.history.table import History

__all__ = ["History", "ReadOptions", "as_history", "parse_instant", "read_history"]
