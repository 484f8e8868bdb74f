"""Where a model came from and what training found. Scoring uses none of it."""

from typing import Literal

from msgspec import Struct

from lagwatch.shared_format.arrays import Floats

# caution: the history has weaknesses. poor: they show in the model, as false alarms or dullness.
Grade = Literal["good", "caution", "poor"]


class Provenance(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Holds no clock time or path, so the same data and settings give the same file."""

    model_version: str
    software_version: str
    trained_from: str | None  # ISO 8601 UTC
    trained_to: str | None
    rows: int
    data_digest: str
    settings: dict[str, str | int | float | bool | None]


class Assessment(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The training summary, in the engineer's terms."""

    choices: dict[str, str]  # what was chosen -> the value and why
    dropped: dict[str, str]  # tag -> why
    warnings: tuple[str, ...]
    exceed_rate: float  # expected share of normal samples over a limit
    false_alarm_rate: float  # expected false alarm episodes for each sample
    grade: Grade
    trimmed: tuple[tuple[int, int], ...]  # start and stop of the rows of the history set aside as upsets


class Profile(Struct, frozen=True, eq=False, kw_only=True, forbid_unknown_fields=True):
    """How each used tag behaved in training, in engineering units, to compare live values with."""

    mean: Floats
    deviation: Floats
    low: Floats
    high: Floats
    step_deviation: Floats  # of the change from one sample to the next
    still_share: Floats  # of samples equal to the one before
