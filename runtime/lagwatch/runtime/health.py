"""How the gateway itself is doing."""

from dataclasses import dataclass


@dataclass
class Health:
    """The link, the sampler and the journal keep this current; outputs only read it."""

    connection_problem: str = "not connected yet"  # empty while connected
    journal_problem: str = ""
    model_problem: str = ""  # why a new model file was refused
    connections: int = 0  # sessions opened
    ticks: int = 0
    missed_ticks: int = 0  # ticks without a reply in time
    dropped_results: int = 0  # lost to outputs that fell behind
    read_seconds: float = 0.0  # the latest read
    lateness_seconds: float = 0.0  # of the latest tick
