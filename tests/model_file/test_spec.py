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
    for value, row in zip(vector, matrix, strict=True):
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


def add(vector, amount, other):
    return [a + amount * b for a, b in zip(vector, other, strict=True)]


def amounts(parts, pivot):
    if parts in (4, 6):
        pairs = zip(amounts(parts // 2, pivot // 2), amounts(2, pivot % 2), strict=True)
        return [[[a * b for a in i for b in j] for i in among for j in within] for among, within in pairs]
    return [
        [[1 if i == j else -(i == pivot) for j in range(parts)] for i in range(parts)],
        [[int(j in (i, pivot)) for j in range(parts)] for i in range(parts)],
    ]


def multiply(u, shifts, weights, parts, pivot):
    size, y = len(u) // parts, times([-shift for shift in shifts], weights)
    for of_window, of_weights in zip(*amounts(parts, pivot), strict=True):
        operand, blend = [0.0] * size, [[0.0] * len(y)] * size
        for j in range(parts):
            operand = add(operand, of_window[j], u[j * size :][:size])
            blend = [add(row, of_weights[j], weights[j * size + at]) for at, row in enumerate(blend)]
        y = add(y, 1, times(operand, blend))
    return y


def estimate(u, lost, shifts, scales, packed):
    columns = [[packed[max(i, j) * (max(i, j) + 1) // 2 + min(i, j)] for j in lost] for i in range(len(u))]
    coupling = scaled(columns, scales)
    pull = add(times(u, coupling), 1, times([-shift for shift in shifts], coupling))
    fills = times(pull, inverse([columns[i] for i in lost]))
    return {cell: -fill * scales[cell] for cell, fill in zip(lost, fills, strict=True)}


def scaled(matrix, scales):
    return [[value * (1 / scale) for value in row] for row, scale in zip(matrix, scales, strict=True)]


def statistics(model, rows):
    names = ("means", "scales", "loadings", "eigenvalues", "precision", "error_weights", "drift_weights")
    means, scales, loadings, eigenvalues, precision, errors, drifts = (array(model[name]) for name in names)
    smoothing, window, depth, parts = model["smoothing"], [], model["lags"] + 1, model["parts"]
    level, drift = smoothing and smoothing["spe_start"], [0.0] * len(model["used"])
    centres = means[: len(drift)] * depth
    shifts = add(means, -1, centres)
    weights = scaled([a + b + c for a, b, c in zip(loadings, errors, drifts, strict=True)], scales)
    for number, row in enumerate(rows):
        usable = sum(map(math.isnan, row)) <= model["max_missing"]
        window = (row + window)[: len(means)] if usable else []
        if len(window) < len(means):
            yield [math.nan, math.nan, 1.0 if usable else 3.0]
            continue
        lost = [cell for cell, value in enumerate(window) if math.isnan(value)]
        u = [0.0 if math.isnan(value) else value for value in add(window, -1, centres)]
        y = multiply(u, shifts, weights, parts, (depth - 1 - number % depth) * parts // depth)
        if lost:
            for cell, value in estimate(u, lost, shifts, scales, precision).items():
                u[cell], y = value, add(y, value, weights[cell])
        z = [value * (1 / scale) for value, scale in zip(add(u, -1, shifts), scales, strict=True)]
        t, e, biases = y[: len(eigenvalues)], y[len(eigenvalues) : -len(drift)], y[-len(drift) :]
        if smoothing:
            level += smoothing["spe_weight"] * (min(squares(e), smoothing["spe_clip"]) - level)
            clip, weight = smoothing["drift_clip"], smoothing["drift_weight"]
            drift = [d + weight * (max(min(b, clip), -clip) - d) for d, b in zip(drift, biases, strict=True)]
            spe = max(level, smoothing["drift_gain"] * max(d * d for d in drift))
        elif (spe := squares(z) - squares(t)) < 2**-14 * squares(z):
            spe = squares(a - b for a, b in zip(z, times(t, list(zip(*loadings, strict=True))), strict=True))
        yield [
            total(s * s * (1 / value) for s, value in zip(t, eigenvalues, strict=True)),
            spe,
            2.0 * bool(lost),
        ]


@pytest.mark.parametrize(("method", "components"), [("classic", 9), ("classic", 42), ("predictive", 9)])
@pytest.mark.parametrize("parts", [1, 3, 6])
def test_the_spec_is_enough_for_another_reader(method, components, parts):
    content = to_bytes(make_model(7, 5, components, method, parts=parts))
    file = msgpack.unpackb(content)
    assert list(file) == ["format", "version", "model", "sha256"]
    assert file["sha256"] == hashlib.sha256(content[:-32]).digest()
    test = file["model"]["self_test"]
    found = list(statistics(file["model"], array(test["rows"])))
    assert repr(found) == repr([row[:3] for row in array(test["expected"])])
