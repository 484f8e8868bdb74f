"""The last word on a fitted model: how small a fault it sees, and whether it may go out at all."""

from collections.abc import Iterator

import numpy as np

from lagwatch.shared_format.arrays import Floats
from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.model import Model
from lagwatch.trainer.settings import Settings

# A held-out limit over the in-sample one.
_UNSTABLE = 10
# Offsets of the median tag, in its training deviations.
_DULL, _BLIND = 12, 100
_CURE = "Train on a longer stretch of normal operation in one mode, and --exclude start-ups, trips and faults"


def detectable_offsets(model: Model) -> Floats:
    """By tag: the sudden lasting offset, in deviations, that alone takes a statistic to its limit."""
    tags = len(model.used)
    offset = (np.resize(model.profile.deviation, model.width) / model.scales).reshape(-1, tags)

    def response(weights: Floats) -> Floats:
        """Squared, by the offset's age, tag and output."""
        sums: Floats = (offset[:, :, None] * weights.reshape(len(offset), tags, -1)).cumsum(axis=0)
        return sums**2

    scores = response(model.loadings)
    t2 = scores @ (1 / model.eigenvalues)
    if model.smoothing is None:
        spe = np.square(offset).cumsum(axis=0) - scores.sum(axis=2)
    else:
        errors, drifts = response(model.error_weights).sum(axis=2), response(model.drift_weights)[-1]
        lasting = np.maximum(errors[-1], model.smoothing.drift_gain * drifts.max(axis=1))
        spe = np.maximum(model.smoothing.spe_weight * errors, lasting)
    reach = np.maximum(t2 / model.limits.t2, spe / model.limits.spe).max(axis=0)
    offsets: Floats = 1 / np.sqrt(np.maximum(reach, 1e-30))
    return offsets


def refuse_unusable(offset: float, exceed_rate: float, settings: Settings) -> None:
    """`offset` is the median detectable one."""
    # Centring alone is meant to favour the tags with large numbers.
    if offset > _BLIND and settings.scaling == "standard":
        raise InputError(
            "the history is not stable enough to set a limit: its parts differ so much that the model "
            f"would be blind to an offset of {offset:,.0f} deviations in a typical tag. {_CURE}"
        )
    in_sample = settings.limits != "cv"
    if exceed_rate > (0.9 if in_sample else 0.5 + settings.alpha / 2):
        raise InputError(
            f"the model would always alarm: {exceed_rate:.0%} of the samples that it was not trained on are "
            f"over a limit. {'Use --limits cv' if in_sample else _CURE}"
        )


def model_warnings(
    offset: float, exceed_rate: float, instability: float, settings: Settings
) -> Iterator[str]:
    if instability > _UNSTABLE:
        yield (
            f"Unstable history: a limit had to be {instability:,.0f} times as wide for a part held out as "
            f"for the data trained on. The plant does not repeat itself within this period. {_CURE}."
        )
    if offset > _DULL:
        cure = "Use --scaling standard" if settings.scaling == "center" else _CURE
        yield f"Low sensitivity: a typical tag must be off by {offset:,.0f} deviations to be noticed. {cure}."
    if exceed_rate > max(3 * settings.alpha, settings.alpha + 0.02):
        cure = (
            _CURE if settings.limits == "cv" else "These limits fit the training data only: use --limits cv"
        )
        yield (
            f"Frequent false alarms: {exceed_rate:.1%} of held-out samples are over a limit, not the "
            f"{100 * settings.alpha:g}% asked for. {cure}."
        )
