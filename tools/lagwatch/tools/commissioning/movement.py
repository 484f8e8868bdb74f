"""Judging how live values move against how they moved in training: deadbands and stuck values."""

import math

import numpy as np

from lagwatch.shared_format import Model
from lagwatch.shared_format.arrays import Floats
from lagwatch.shared_format.names import listing
from lagwatch.tools.commissioning.findings import Finding, Verdict

_CHECK = "deadband"
_CHANCE = 1e-5  # what is less likely than this on a healthy tag is not put down to luck
_LIVELY = 0.2  # a tag that repeated more often than this in training may well rest for a long time
_RESTLESS = 0.02  # under this, even repeats that all came in long spells would seldom fill a watch
_ENOUGH_STEPS = 6
_ADVICE = (
    "Lower or remove the deadband or rounding in the PLC or server, and have it update at least once a "
    "sample period. Or train on data from `lagwatch record`, which sees what the gateway will."
)


def judge_movement(
    model: Model, polls: Floats, samples: Floats, among: list[int], resolution: Floats
) -> list[Finding]:
    """`polls` are all the rows read, and `samples` those of them that lie one model period apart."""
    findings, unproved = [], []
    for tag in among:
        jumps, steps = _changes(polls[:, tag]), _changes(samples[:, tag])
        # Models are built to bear rounding to a tenth of a deviation, and cannot see below their resolution.
        bearable = float(max(0.15 * model.profile.deviation[tag], 0.75 * resolution[tag]))
        if finding := _judge_tag(model, tag, jumps, steps, bearable):
            findings.append(finding)
        elif len(steps) < _ENOUGH_STEPS and model.profile.still_share[tag] < _LIVELY:
            moves = jumps[jumps > 0]
            if len(moves) <= len(jumps) / 4 and not (moves < bearable).any():
                unproved.append(model.tags[tag])
    if len(findings) > 1 and not any(_changes(polls[:, tag]).any() for tag in among):
        advice = "Check that the PLC is running, and that the server is in touch with it."
        return [Finding(_CHECK, "fail", f"no tag changed in {len(samples)} samples", advice, model.tags)]
    if unproved:
        assert model.period is not None
        wait = math.ceil((_ENOUGH_STEPS + 1) * model.period / 60)
        detail = f"too short a watch to rule one out on tags that hardly moved: {listing(unproved, 8)}"
        findings.append(
            Finding(_CHECK, "warn", detail, f"Check again with --watch {wait}m.", tuple(unproved))
        )
    return findings or [Finding(_CHECK, "pass", f"{len(among)} tags move as finely as in training")]


def _changes(values: Floats) -> Floats:
    changes: Floats = np.abs(np.diff(values))
    return changes[np.isfinite(changes)]


def _judge_tag(model: Model, tag: int, jumps: Floats, steps: Floats, bearable: float) -> Finding | None:
    name, still_share = model.tags[tag], float(model.profile.still_share[tag])
    usual_move = float(model.profile.step_deviation[tag]) / math.sqrt(max(1 - still_share, 1e-9))
    leaps = _only_leaps(jumps, usual_move, still_share)
    if not (leaps or _rests_too_much(steps, still_share)):
        return None
    verdict: Verdict = "fail" if leaps or still_share < _RESTLESS else "warn"
    if not jumps.any():
        detail = (
            f"{name} stood still for {len(steps) + 1} samples; in training it moved in {1 - still_share:.0%}"
        )
        return Finding(_CHECK, verdict, detail, f"See that the instrument works. {_ADVICE}", (name,))
    finest = float(jumps[jumps > 0].min())
    detail = (
        f"{name} repeats in {np.mean(jumps == 0):.0%} of reads and never moves by less than {finest:.3g}; "
        f"in training it repeated in {still_share:.0%} and moved by about {usual_move:.3g}"
    )
    return Finding(_CHECK, verdict if finest > bearable else "warn", detail, _ADVICE, (name,))


def _rests_too_much(steps: Floats, still_share: float) -> bool:
    if len(steps) < _ENOUGH_STEPS or still_share >= _LIVELY:
        return False
    # Reads and updates that are not in step give a few repeats on any server.
    usual, seen = max(still_share, 0.05), float(np.mean(steps == 0))
    if seen < usual + 0.25:
        return False
    surprise = seen * math.log(seen / usual) + (1 - seen) * math.log(max(1 - seen, 1e-9) / (1 - usual))
    return math.exp(-len(steps) * surprise) < _CHANCE  # Chernoff's bound on the binomial tail


def _only_leaps(jumps: Floats, usual_move: float, still_share: float) -> bool:
    """Holds at any rate of reading: a value that rests and then moves only in leaps has a deadband."""
    leaps = jumps[jumps > 0]
    if not 0 < len(leaps) < len(jumps) or usual_move == 0:
        return False
    lively = still_share < _LIVELY
    size = float(leaps.min()) / usual_move
    # A tag that was stepped in training too leaps by about its usual move every time.
    if size < (1 if still_share < _RESTLESS else 2):
        return False
    # Real signals have heavier tails than the normal law, so no one leap proves much.
    chance = max(math.erfc(size / math.sqrt(2)), 1e-3 if lively else 1e-1)
    return bool(chance ** len(leaps) < _CHANCE)
