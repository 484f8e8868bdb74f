"""A second reader, written from docs/model-format.md with nothing of lagwatch, must pass the self-test."""

import hashlib
import math
import struct

import msgpack
import pytest

from lagwatch.shared_format.model_file import to_bytes
from tests.support.models import make_model


def array(stored):
    flat = struct.unpack(f"<{len(stored['data']) // 8}d", stored["data"])
    rows, *columns = stored["shape"]
    return [list(flat[row * columns[0] :][: columns[0]]) for row in range(rows)] if columns else list(flat)


def times(vector, matrix):
    out = [0.0] * len(matrix[0])
    for value, row in zip(vector[::-1], matrix[::-1], strict=True):
        out = [total + value * weight for total, weight in zip(out, row, strict=True)]
    return out


def total(terms):
    part = [0.0] * 8
    for place, term in enumerate(terms):
        part[place % 8] += term
    return ((part[0] + part[4]) + (part[2] + part[6])) + ((part[1] + part[5]) + (part[3] + part[7]))


def squares(vector):
    return total(value * value for value in vector)


def inverse(matrix):
    for i in range(len(matrix)):
        factors = [row[i] for row in matrix]
        matrix = [[*row[:i], float(at == i), *row[i + 1 :]] for at, row in enumerate(matrix)]
        pivot = [value * (1 / factors[i]) for value in matrix[i]]
        matrix = [
            [a - f * r for a, r in zip(row, pivot, strict=True)]
            for f, row in zip(factors, matrix, strict=True)
        ]
        matrix[i] = pivot
    return matrix


def estimate(z, packed):
    lost = [cell for cell, value in enumerate(z) if math.isnan(value)]
    coupling = [[packed[max(i, j) * (max(i, j) + 1) // 2 + min(i, j)] for j in lost] for i in range(len(z))]
    z = [0.0 if cell in lost else value for cell, value in enumerate(z)]
    for cell, fill in zip(lost, times(times(z, coupling), inverse([coupling[i] for i in lost])), strict=True):
        z[cell] = -fill
    return z


def statistics(model, rows):
    names = ("means", "scales", "loadings", "eigenvalues", "precision", "error_weights", "drift_weights")
    means, scales, loadings, eigenvalues, precision, errors, drifts = (array(model[name]) for name in names)
    smoothing, window = model["smoothing"], []
    level, drift = smoothing and smoothing["spe_start"], [0.0] * len(model["used"])
    for row in rows:
        usable = sum(map(math.isnan, row)) <= model["max_missing"]
        window = (row + window)[: len(means)] if usable else []
        if len(window) < len(means):
            yield [math.nan, math.nan, 1.0 if usable else 3.0]
            continue
        z = [(x - mean) * (1 / scale) for x, mean, scale in zip(window, means, scales, strict=True)]
        if degraded := any(map(math.isnan, z)):
            z = estimate(z, precision)
        t = times(z, loadings)
        if smoothing:
            level += smoothing["spe_weight"] * (min(squares(times(z, errors)), smoothing["spe_clip"]) - level)
            clip, weight = smoothing["drift_clip"], smoothing["drift_weight"]
            drift = [
                d + weight * (max(min(b, clip), -clip) - d)
                for d, b in zip(drift, times(z, drifts), strict=True)
            ]
            spe = max(level, smoothing["drift_gain"] * max(d * d for d in drift))
        elif (spe := squares(z) - squares(t)) < 2**-14 * squares(z):
            spe = squares(a - b for a, b in zip(z, times(t, list(zip(*loadings, strict=True))), strict=True))
        yield [
            total(s * s * (1 / value) for s, value in zip(t, eigenvalues, strict=True)),
            spe,
            2.0 * degraded,
        ]


@pytest.mark.parametrize(("method", "components"), [("classic", 9), ("classic", 21), ("predictive", 9)])
def test_the_spec_is_enough_for_another_reader(method, components):
    content = to_bytes(make_model(7, 2, components, method))
    file = msgpack.unpackb(content)
    assert list(file) == ["format", "version", "model", "sha256"]
    assert file["sha256"] == hashlib.sha256(content[:-32]).digest()
    test = file["model"]["self_test"]
    found = list(statistics(file["model"], array(test["rows"])))
    assert repr(found) == repr([row[:3] for row in array(test["expected"])])
