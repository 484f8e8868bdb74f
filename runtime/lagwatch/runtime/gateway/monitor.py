"""One monitor: the model in force, its run condition, and the result of each tick."""

import math
from collections.abc import Mapping
from itertools import compress

from lagwatch.runtime.config import MonitorSettings
from lagwatch.runtime.gateway.models import Fitted
from lagwatch.runtime.opcua.nodes import parse_node
from lagwatch.runtime.records import Result
from lagwatch.shared_format import InputError, Model, State, Status
from lagwatch.shared_format.arrays import Floats
from lagwatch.shared_format.model import MAX_MAGNITUDE
from lagwatch.shared_format.readings import is_reading

_OK, _INVALID, _SUPPRESSED = int(Status.OK), int(Status.INVALID), int(Status.SUPPRESSED)


class Monitor:
    def __init__(self, settings: MonitorSettings, choices: dict[int | None, Fitted]) -> None:
        self.settings, self.name, self.choices = settings, settings.name, choices
        self.mode = next(iter(choices))
        self.period = choices[self.mode].period
        if any(fitted.period != self.period for fitted in choices.values()):
            raise InputError(f"monitor {self.name}: the models of all modes need the same sample period")
        self._conditions = {
            label: section.node
            for label, section in (("run condition", settings.run_when), ("mode", settings.mode))
            if section
        }
        for label, node in self._conditions.items():
            try:
                parse_node(node)
            except InputError as error:
                raise InputError(f"monitor {self.name}, {label}: {error}") from None
        self._mode_problem = ""
        self._settling = 0  # ticks still to wait, once the unit runs
        self.resume(alarm=False)

    @property
    def model(self) -> Model:
        return self.fitted.model

    @property
    def checksum(self) -> str:
        return self.fitted.checksum

    def labelled_nodes(self) -> list[tuple[str, str]]:
        """What it needs read, for every mode: the mode is only known once the sample is there."""
        tags = [
            pair for each in self.choices.values() for pair in zip(each.model.tags, each.nodes, strict=True)
        ]
        return list(dict.fromkeys([*tags, *self._conditions.items()]))

    def resume(self, *, alarm: bool) -> None:
        self.alarm = alarm
        self._take_up(self.choices[self.mode])

    def replace(self, mode: int | None, fitted: Fitted) -> None:
        self.choices[mode] = fitted
        if mode == self.mode:
            self._take_up(fitted)

    def _take_up(self, fitted: Fitted) -> None:
        # An alarm outlasts a change of model: only healthy samples may clear it.
        fitted.scorer.reset(State.fresh(fitted.model, alarm=self.alarm))
        self.fitted, self._scorer = fitted, fitted.scorer
        self._t2_limit, self._spe_limit = fitted.model.limits.t2, fitted.model.limits.spe

    def bind(self, row: Floats, place_of: Mapping[str, int]) -> None:
        """`row` will hold the model's columns at each tick; `place_of` finds a node in the tick's values."""
        self._row = row
        self._places = {label: place_of[node] for label, node in self._conditions.items()}

    def follow_mode(self, values: Floats) -> bool:
        """Whether another model has come into force."""
        value = float(values[self._places["mode"]])
        if not value.is_integer() or int(value) not in self.choices:
            unknown = math.isnan(value)
            self._mode_problem = "the mode has no good value" if unknown else f"mode {value:g} has no model"
            return False
        self._mode_problem = ""
        if int(value) == self.mode:
            return False
        self.mode = int(value)
        self._take_up(self.choices[self.mode])
        return True

    def score(self, time: int, values: Floats, problem: str, *, explain: bool) -> Result:
        scorer, withheld = self._scorer, ""
        if self._places:
            withheld = self._step_if_running(values)
        else:
            scorer.step(self._row)
        code, exceeds, alarm = scorer.code, scorer.exceeds, scorer.alarm
        head = (self.name, time, code, scorer.t2, scorer.spe, self._t2_limit, self._spe_limit, exceeds, alarm)
        if code == _OK and not (exceeds or alarm):
            return Result(*head)
        blame = (exceeds or alarm) and (explain or alarm != self.alarm)
        missing = () if problem or code in (_OK, _SUPPRESSED) else self._missing_tags()
        reason = problem or withheld or self._why_invalid(missing) if code == _INVALID else ""
        return Result(*head, tuple(scorer.top_tags()) if blame else (), missing, reason, bool(withheld))

    def _step_if_running(self, values: Floats) -> str:
        """Says why, if it cannot be known that the sample is fit to score."""
        if condition := self.settings.run_when:
            value = values[self._places["run condition"]]
            if not abs(value) <= MAX_MAGNITUDE:
                self._scorer.miss()
                return "the run condition has no good value"
            running = condition.above < value < condition.below
            if not running or self._settling:
                self._settling = self._settling - 1 if running else round(condition.settle / self.period)
                self._scorer.suppress()
                return ""
        if self._mode_problem:
            self._scorer.miss()
        else:
            self._scorer.step(self._row)
        return self._mode_problem

    def _missing_tags(self) -> tuple[str, ...]:
        return tuple(compress(self.model.tags, ~is_reading(self._row.take(self.model.used))))

    def _why_invalid(self, missing: tuple[str, ...]) -> str:
        if len(missing) <= self.model.max_missing and self._scorer.frozen:
            return "the inputs are frozen: no tag has changed for far longer than in training"
        return f"{len(missing)} of {len(self.model.used)} tags have no good value"
