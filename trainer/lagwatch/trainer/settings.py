"""What the user may decide about training. Every setting has a default that is fit to commission."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from typing import Any, Literal, Self, get_args

import msgspec

from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.model import Method
from lagwatch.shared_format.names import near_matches

LagRule = Literal["auto", "autocorrelation", "sweep"]
ComponentRule = Literal["elbow", "cv"]
LimitRule = Literal["cv", "chi2", "f", "percentile", "kde"]
Scaling = Literal["standard", "center"]

_LISTS = ("exclude", "keep", "faults")
_MAX_DELAY = 1_000_000


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """docs/training.md explains each. Periods are "FROM..TO": times, or row numbers if the data has none."""

    method: Method = "predictive"
    lags: int | LagRule = "auto"
    components: int | float | ComponentRule = 0.9  # a count, or the share of the variance to explain
    alpha: float = 0.01
    scaling: Scaling = "standard"
    limits: LimitRule = "cv"
    start: str | None = None
    end: str | None = None
    exclude: tuple[str, ...] = ()  # tags and periods
    keep: tuple[str, ...] = ()  # tags to use although screening would drop them
    faults: tuple[str, ...] = ()  # periods: left out of training, and the labels of the lag sweep
    timezone: str | None = None
    on_delay: int = 5
    off_delay: int = 10
    deadband: float | None = None  # share of each limit; by default 0.1, or less if normal values lie close
    max_missing: float = 0.2  # share of the tags
    model_version: str = "1"

    def __post_init__(self) -> None:
        self._check_values()
        if self.method != "classic":
            self._refuse_classic_options()
        if self.lags == "sweep" and not self.faults:
            raise InputError("the lag sweep needs known fault periods: give each with --fault FROM..TO")

    @classmethod
    def of(cls, **options: Any) -> Self:
        """From loosely typed values: None for a default, numpy numbers, datetimes, one name for a list."""
        for name in options.keys() - set(cls.__struct_fields__):
            raise InputError(f"there is no setting {name!r}{near_matches(name, set(cls.__struct_fields__))}")
        return cls(**{name: _plain(name, value) for name, value in options.items() if value is not None})

    def stored(self) -> dict[str, str | int | float | bool | None]:
        """As a model's provenance holds them: lists have an item a line."""
        values = msgspec.structs.asdict(self)
        return values | {name: "\n".join(values[name]) for name in _LISTS}

    @classmethod
    def from_stored(cls, stored: Mapping[str, object]) -> Self:
        return cls.of(**{**stored, **{name: str(stored.get(name, "")).splitlines() for name in _LISTS}})

    def _check_values(self) -> None:
        self._require("method", "", None, Method)
        self._require("scaling", "", None, Scaling)
        self._require("limits", "", None, LimitRule)
        self._require("lags", "a whole number from 0", lambda n: type(n) is int and n >= 0, LagRule)
        self._require(
            "components",
            "a whole number from 1, a share of the variance between 0 and 1",
            lambda n: n >= 1 if type(n) is int else 0 < n < 1,
            ComponentRule,
        )
        self._require("alpha", "a share from 1e-9 to 0.5, such as 0.01 for 1%", lambda n: 1e-9 <= n <= 0.5)
        for name in ("on_delay", "off_delay"):
            wanted = f"a whole number of samples from 1 to {_MAX_DELAY:,}"
            self._require(name, wanted, lambda n: type(n) is int and 1 <= n <= _MAX_DELAY)
        if self.deadband is not None:
            self._require("deadband", "a share of the limit from 0 to 0.9", lambda n: 0 <= n <= 0.9)
        self._require("max_missing", "a share of the tags from 0 to 0.5", lambda n: 0 <= n <= 0.5)

    def _require(
        self, name: str, numbers: str, fits: Callable[[float], bool] | None, rules: object = None
    ) -> None:
        value, words = getattr(self, name), get_args(rules)
        if (fits and type(value) in (int, float) and fits(value)) or (type(value) is str and value in words):
            return
        wanted = " or ".join(filter(None, [numbers, f"one of {', '.join(words)}" if words else ""]))
        raise InputError(f"{name} must be {wanted}, not {value!r}")

    def _refuse_classic_options(self) -> None:
        for name, classic_only in (
            ("scaling", self.scaling != "standard"),
            ("limits", self.limits != "cv"),
            ("lags", self.lags in ("autocorrelation", "sweep")),
        ):
            if classic_only:
                raise InputError(
                    f"{name} {getattr(self, name)!r} belongs to the classic method: add --method classic"
                )


def _plain(name: str, value: object) -> Any:
    if name in ("start", "end", "model_version"):
        return str(value)
    if name in _LISTS:
        several = isinstance(value, Iterable) and not isinstance(value, str)
        items: Any = value if several else [value]
        return tuple(map(_item, items))
    if isinstance(value, Real) and not isinstance(value, bool):
        return int(value) if isinstance(value, Integral) else float(value)
    return str(value) if isinstance(value, str) else value


def _item(item: object) -> str:
    """A pair is a period, and None leaves an end of it open."""
    if isinstance(item, tuple | list):
        return "..".join("" if end is None else str(end) for end in item)
    return str(item)
