"""Judging live values against the training data: swapped tags, wrong units, and alarms waiting to happen."""

import math
from collections.abc import Iterator

import numpy as np

from lagwatch.runtime import Scorer
from lagwatch.shared_format import Model
from lagwatch.shared_format.arrays import Floats
from lagwatch.tools.commissioning.findings import Finding
from lagwatch.tools.commissioning.movement import judge_movement
from lagwatch.tools.commissioning.relations import Relations, swapped
from lagwatch.tools.commissioning.units import likely_mix_up

_CHECK = "values"
_NEAR = 1.0  # deviations beyond the training range that deserve no comment
_FAR = 3.0
_DISAGREES = 7.0  # deviations from the value that the other tags imply
_PAIR_FITS = 25.0  # squared deviations, of two tags together
_ENOUGH_SCORED = 8
_ALARMING = 0.3  # share of samples over a limit
_WRONG_NODE = "Check its node and unit in the config. If the plant has really moved, train on newer data."


def judge_values(model: Model, polls: Floats, polls_per_sample: int) -> list[Finding]:
    """`polls` has a column for each of the model's used tags, with NaN where the quality was not good."""
    return _Judge(model, polls, polls_per_sample).findings()


class _Judge:
    """Each mistake found is undone, or its tag set aside, so that it cannot hide or fake the next."""

    def __init__(self, model: Model, polls: Floats, polls_per_sample: int) -> None:
        self._model, self._polls, self._stride = model, polls, polls_per_sample
        self._relations, self._scorer = Relations(model), Scorer(model)
        good = np.isfinite(polls)
        answered = max(int(good.any(axis=1).sum()), 1)  # a poll that was missed is no tag's fault
        self._sound = np.flatnonzero(2 * good.sum(axis=0) >= answered).tolist()

    def findings(self) -> list[Finding]:
        if not self._sound:
            return [Finding(_CHECK, "skip", "too few good values to compare with the training data")]
        values = [*self._far_from_range(), *self._swaps_within_range(), *self._a_little_out()]
        samples = self._polls[:: self._stride]
        movement = judge_movement(self._model, self._polls, samples, self._sound, self._relations.resolution)
        if any(finding.verdict == "fail" for finding in values + movement):
            trial = [Finding("trial run", "skip", "mend the failures above first")]
        else:
            trial = [self._trial_run()]
        fine = Finding(_CHECK, "pass", f"{len(self._sound)} tags are in their training range, none swapped")
        return (values or [fine]) + movement + trial

    def _rows(self) -> Floats:
        """The polls, with each tag's median standing in for its odd bad value."""
        rows = self._polls.copy()
        for column in rows.T:
            if (good := np.isfinite(column)).any():
                column[~good] = np.median(column[good])
        return rows

    def _beyond(self, values: Floats, tag: int) -> float:
        """How far outside the tag's training range a fair part of the values lies, in deviations."""
        profile = self._model.profile
        outside = np.maximum(profile.low[tag] - values, values - profile.high[tag])
        return float(np.nanquantile(outside, 0.75) / self._relations.deviation[tag])

    def _is_stray(self, tag: int) -> bool:
        values, profile = self._polls[:, tag], self._model.profile
        if self._beyond(values, tag) > _FAR:
            return True
        # A tag that swings about zero stays in range when its unit is too large, but hugs zero.
        # One that only left zero in rare spikes does so too.
        deviation, sizes = profile.deviation[tag], np.abs(values[:: self._stride])
        swings = all(deviation < reach < 6 * deviation for reach in (-profile.low[tag], profile.high[tag]))
        usual_step = profile.step_deviation[tag]
        return bool(swings and len(sizes) >= _ENOUGH_SCORED and 0 < np.nanmax(sizes) < usual_step / 20)

    def _far_from_range(self) -> Iterator[Finding]:
        strays = [tag for tag in self._sound if self._is_stray(tag)]
        self._sound = [tag for tag in self._sound if tag not in strays]
        unexplained = list(strays)
        while strays:
            stray = strays.pop(0)
            if (partner := self._partner(stray, strays)) is not None:
                yield self._undo_swap(stray, partner)
                self._sound = sorted({*self._sound, stray, partner})
                strays = [tag for tag in strays if tag != partner]
        for tag in unexplained:
            if tag not in self._sound:
                yield self._out_of_range(tag)

    def _partner(self, stray: int, strays: list[int]) -> int | None:
        """The tag that reads the stray's value while the stray reads its."""
        rows, middles = self._rows(), (self._model.profile.low + self._model.profile.high) / 2
        fitting = [
            tag
            for tag in strays + self._sound
            if self._beyond(rows[:, tag], stray) < _FAR and self._beyond(rows[:, stray], tag) < _FAR
        ]
        fitting.sort(key=lambda tag: abs(np.median(rows[:, tag]) - middles[stray]))
        misfits = {
            tag: self._relations.misfit(
                swapped(rows, stray, tag), sorted({*self._sound, stray, tag}), [stray, tag]
            )
            for tag in fitting[:10]
        }
        # Two strays that fit each other's range are evidence enough; a tag that looked right needs more.
        likely = [tag for tag, misfit in misfits.items() if tag in strays or misfit < _PAIR_FITS]
        return min(likely, key=misfits.__getitem__, default=None)

    def _swaps_within_range(self) -> Iterator[Finding]:
        # A healthy pair gains g or more with a chance of at most exp(-g / 2).
        beyond_luck = 2 * math.log(max(len(self._sound), 1) ** 2 * 1000)
        for _ in range(len(self._sound) // 2):
            rows = self._rows()
            first, second, gain = self._relations.best_swap(rows, self._sound)
            left = self._relations.misfit(swapped(rows, first, second), self._sound, [first, second])
            if gain <= 0 or not self._swap_holds(first, second, gain > max(beyond_luck, 2 * left)):
                return
            yield self._undo_swap(first, second)

    def _swap_holds(self, first: int, second: int, fits_far_better: bool) -> bool:
        """Real plants stray beyond chance, so where there are enough samples, scoring decides."""
        samples = self._polls[:: self._stride]
        before, _ = self._score(samples)
        if len(before) < _ENOUGH_SCORED:
            return fits_far_better
        after, _ = self._score(swapped(samples, first, second))
        return bool(before.mean() > _ALARMING and (fits_far_better or after.mean() < _ALARMING / 3))

    def _undo_swap(self, first: int, second: int) -> Finding:
        one, other = (self._model.tags[tag] for tag in sorted((first, second)))
        detail = f"{one} and {other} look swapped: {self._reading(first)}; {self._reading(second)}"
        self._polls = swapped(self._polls, first, second)
        advice = "Exchange their nodes in the config. If those are right, check the wiring and the PLC."
        return Finding(_CHECK, "fail", detail, advice, (one, other))

    def _out_of_range(self, tag: int) -> Finding:
        detail, advice = self._reading(tag), _WRONG_NODE
        if mix_up := self._mix_up(tag):
            detail += f": wrong units? It fits if the value is {mix_up}"
            advice = "Use a node with the unit of the training data, or train on data in the server's unit."
        else:
            detail += ": wrong node or wrong units?"
        return Finding(_CHECK, "fail", detail, advice, (self._model.tags[tag],))

    def _mix_up(self, tag: int) -> str | None:
        profile = self._model.profile
        return likely_mix_up(self._rows()[:, tag], profile.low[tag], profile.high[tag], self._unit(tag))

    def _unit(self, tag: int) -> str:
        return self._model.units[self._model.used[tag]]

    def _a_little_out(self) -> Iterator[Finding]:
        for tag in self._sound:
            if self._beyond(self._polls[:, tag], tag) > _NEAR:
                yield Finding(_CHECK, "warn", self._reading(tag), _WRONG_NODE, (self._model.tags[tag],))

    def _reading(self, tag: int) -> str:
        profile, unit = self._model.profile, self._unit(tag)
        return (
            f"{self._model.tags[tag]} reads {np.nanmedian(self._polls[:, tag]):.5g}, "
            f"and was {profile.low[tag]:.5g} to {profile.high[tag]:.5g} {unit}".rstrip()
            + " in training"
        )

    def _score(self, samples: Floats) -> tuple[Floats, list[str]]:
        """Whether each scored sample was over a limit, and the tags most to blame for those that were."""
        model = self._model
        self._scorer.reset()
        scorer, row = self._scorer, np.full(len(model.columns), np.nan)
        over, blame = [], np.zeros(len(model.columns))
        for sample in samples:
            row[list(model.used)] = sample
            scorer.step(row)
            if not math.isnan(scorer.spe):
                over.append(scorer.exceeds)
                blame += np.nan_to_num(scorer.contributions()) * scorer.exceeds
        worst = [column for column in np.argsort(-blame)[:3] if blame[column] > blame.max() / 4]
        return np.array(over, float), [model.columns[column] for column in worst]

    def _trial_run(self) -> Finding:
        over, blamed = self._score(self._polls[:: self._stride])
        if len(over) < _ENOUGH_SCORED:
            return self._agreement()
        detail = f"{over.sum():.0f} of {len(over)} samples over a limit"
        if over.mean() <= _ALARMING:
            return Finding("trial run", "pass", detail)
        advice = "Check those tags' nodes and instruments. If the plant is running well, train on newer data."
        return Finding(
            "trial run", "fail", f"{detail}, mostly for {', '.join(blamed)}", advice, tuple(blamed)
        )

    def _agreement(self) -> Finding:
        """Stands in for scoring where the period is too long to wait for a run of samples."""
        rows = self._rows()
        distances, implied = self._relations.surprises(rows, self._sound)
        place = int(np.argmax(distances))
        if distances[place] < _DISAGREES:
            return Finding(
                "trial run", "pass", "too few samples to score, but the tags agree with each other"
            )
        tag = self._sound[place]
        name = self._model.tags[tag]
        detail = (
            f"{name} reads {np.median(rows[:, tag]):.5g}, where the other tags imply {implied[place]:.5g}"
        )
        return Finding("trial run", "fail", detail, _WRONG_NODE, (name,))
