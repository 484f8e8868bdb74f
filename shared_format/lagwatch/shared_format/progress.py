"""How a long job tells its caller how far it is."""

from collections.abc import Callable

# Called with the name of the stage, and the share of that stage that is done.
type OnProgress = Callable[[str, float], None]


def no_progress(_stage: str, _share: float) -> None:
    """For a caller that does not ask."""
