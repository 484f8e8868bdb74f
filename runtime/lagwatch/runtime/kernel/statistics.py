"""T2 and SPE from a standardised window `z` and its projection `y`."""

from lagwatch.runtime.kernel.frame import Doubles, Frame
from lagwatch.runtime.kernel.jit import inline, subroutine
from lagwatch.runtime.kernel.lanes import at_least, at_most, largest, load, offset, splat, store, total
from lagwatch.runtime.kernel.projection import project_row
from lagwatch.shared_format.model import CANCELLATION_SHARE, LANES


@inline
def _squared_length(vector: Doubles, length: int) -> float:
    parts, start = splat(0.0), 0
    while start < length:
        values = load(vector, start)
        parts = parts + values * values
        start += LANES
    result: float = total(parts)
    return result


@inline
def hotelling_t2(frame: Frame, y: Doubles) -> float:
    parts, start = splat(0.0), 0
    while start < frame.score_span:
        scores = load(y, start)
        parts = parts + scores * scores * load(frame.inverse_eigenvalues, start)
        start += LANES
    result: float = total(parts)
    return result


@inline
def residual_spe(frame: Frame, z: Doubles, y: Doubles) -> float:
    """By Pythagoras, which halves the work, unless the difference has lost too many digits."""
    length = _squared_length(z, frame.width)
    spe = length - _squared_length(y, frame.score_span)
    return spe if spe >= CANCELLATION_SHARE * length else _explicit_spe(frame, z, y)


@subroutine
def _explicit_spe(frame: Frame, z: Doubles, y: Doubles) -> float:
    residual, strips = frame.staging, (frame.width + LANES - 1) // LANES
    project_row(y, frame.transposed_loadings, frame.components, strips, residual)
    for start in range(0, frame.width, LANES):
        store(residual, start, load(z, start) - load(residual, start))
    return _squared_length(residual, frame.width)


@inline
def smoothed_spe(frame: Frame, y: Doubles) -> float:
    """The moving average of the prediction error, or the largest drift of one tag if that is more."""
    plain = _squared_length(offset(y, frame.score_span), frame.error_span)
    clipped = plain if plain < frame.spe_clip else frame.spe_clip
    frame.smoothed_spe += frame.spe_weight * (clipped - frame.smoothed_spe)
    biases, drifts = offset(y, frame.score_span + frame.error_span), frame.drift
    high, low, weight = splat(frame.drift_clip), splat(-frame.drift_clip), splat(frame.drift_weight)
    peaks, tag, tags = splat(0.0), 0, frame.tags
    while tag < tags:
        drift = load(drifts, tag)
        drift = drift + weight * (at_least(at_most(load(biases, tag), high), low) - drift)
        store(drifts, tag, drift)
        peaks = at_least(peaks, drift * drift)
        tag += LANES
    peak: float = frame.drift_gain * largest(peaks)
    return max(frame.smoothed_spe, peak)
