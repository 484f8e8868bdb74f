"""Scores live samples against a model."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lagwatch.runtime.scorer import Scorer

__all__ = ["Scorer"]


def __getattr__(name: str) -> object:
    # Commands that only talk to a server, or read a config, should not wait for numba.
    if name == "Scorer":
        from lagwatch.runtime.scorer import Scorer

        return Scorer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
