"""The model as plain data. docs/model-format.md defines each field and the arithmetic."""

from typing import Literal

from msgspec import Struct

from lagwatch.shared_format.arrays import Floats
from lagwatch.shared_format.provenance import Assessment, Profile, Provenance

Method = Literal["classic", "predictive"]

MAX_COLUMNS = 10_000
MAX_WINDOW = 5_000
# No instrument reads this high: historians and PLCs use such values to mean "bad". Treating them as
# missing also keeps every square far from overflow.
MAX_MAGNITUDE = 1e30
# Below this share of |z|^2, the short form of the classic SPE has lost too many digits.
CANCELLATION_SHARE = 2.0**-14
# Sums of squares run in this many interleaved lanes on every CPU, so SIMD width never changes the bits.
LANES = 8


class Limits(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    t2: float
    spe: float


class Smoothing(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How the predictive method accumulates evidence over time."""

    spe_weight: float  # of the newest sample in the moving average
    spe_clip: float  # so that one spike does not ring on
    spe_start: float  # the average before the first sample
    drift_weight: float
    drift_clip: float
    drift_gain: float  # puts a tag's squared drift on the scale of SPE


class AlarmSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    on_delay: int  # samples in a row over a limit that raise the alarm
    off_delay: int  # samples in a row under the deadband that clear it
    deadband: float  # share of each limit


class SelfTest(Struct, frozen=True, eq=False, kw_only=True, forbid_unknown_fields=True):
    rows: Floats  # (n, tags)
    expected: Floats  # (n, 5): Scores.table()


class Model(Struct, frozen=True, eq=False, kw_only=True, forbid_unknown_fields=True):
    """A window has `width` cells: all used tags at time t, then all at t - 1, and so on to t - lags."""

    method: Method
    columns: tuple[str, ...]  # every column of a row, dropped ones too
    units: tuple[str, ...]  # one for each column, "" if unknown
    used: tuple[int, ...]  # the columns that are scored, ascending
    period: float | None  # seconds between samples
    lags: int
    parts: int  # that a window is cut into: see `parts`
    means: Floats  # (width,)
    scales: Floats  # (width,)
    loadings: Floats  # (width, components)
    eigenvalues: Floats  # (components,)
    spectrum: Floats  # all eigenvalues, kept or not, largest first
    error_weights: Floats  # (width, errors): whitened prediction errors; no columns in a classic model
    drift_weights: Floats  # (width, tags): each tag's estimated bias; no columns in a classic model
    precision: Floats  # the inverse window covariance as a packed lower triangle
    smoothing: Smoothing | None  # None in a classic model
    limits: Limits
    alarm: AlarmSettings
    max_missing: int  # the most cells of one row that may be estimated
    frozen_after: int  # more identical rows than this mean that the source is frozen
    profile: Profile
    assessment: Assessment
    provenance: Provenance
    self_test: SelfTest

    @property
    def tags(self) -> tuple[str, ...]:
        return tuple(self.columns[column] for column in self.used)

    @property
    def width(self) -> int:
        return len(self.used) * (self.lags + 1)

    @property
    def cycle(self) -> int:
        """How many phases the samples go through."""
        return self.lags + 1 if self.parts > 1 else 1

    @property
    def components(self) -> int:
        return len(self.eigenvalues)

    @property
    def false_alarms_per_day(self) -> float | None:
        return None if self.period is None else self.assessment.false_alarm_rate * 86_400 / self.period

    def __repr__(self) -> str:
        return f"<Model {self.method}: {len(self.used)} tags, {self.lags} lags, {self.components} components>"


def unnamed_columns(count: int) -> tuple[str, ...]:
    """The names given to the columns of a bare array."""
    return tuple(f"x{column}" for column in range(count))
