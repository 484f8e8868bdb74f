import hashlib
import os
import tracemalloc

import msgpack
import numpy as np
import pytest
from msgspec.structs import replace

from lagwatch.shared_format import ModelError, checksum, load, save
from lagwatch.shared_format.model_file import MAX_FILE_BYTES, from_bytes, to_bytes
from tests.support.models import make_model

MODEL = make_model(2, 1, 1, "predictive")
CONTENT = to_bytes(MODEL)


def rewritten(change):
    """A changed file whose checksum is right."""
    plain = msgpack.unpackb(CONTENT)
    change(plain)
    content = msgpack.packb(plain)[:-32]
    return content + hashlib.sha256(content).digest()


def array(values):
    return {"shape": list(np.shape(values)), "data": np.asarray(values, "<f8").tobytes()}


def test_a_model_survives_its_file(tmp_path):
    save(MODEL, tmp_path / "m.lwm")
    loaded = load(tmp_path / "m.lwm")
    assert to_bytes(loaded) == CONTENT
    assert np.array_equal(loaded.loadings, MODEL.loadings) and loaded.limits == MODEL.limits
    assert checksum(loaded) == hashlib.sha256(CONTENT[:-32]).hexdigest()


def test_every_flipped_bit_is_caught():
    for bit in range(8 * len(CONTENT)):
        damaged = bytearray(CONTENT)
        damaged[bit // 8] ^= 1 << bit % 8
        with pytest.raises(ModelError):
            from_bytes(bytes(damaged))


def test_every_truncation_and_extension_is_caught():
    for content in [*(CONTENT[:length] for length in range(len(CONTENT))), CONTENT + b"\n"]:
        with pytest.raises(ModelError, match=r"truncated|missing"):
            from_bytes(content)


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("means", array([1.0, 2.0]), "means has the wrong shape"),
        ("means", array([1, 2, 3, np.nan]), "means holds a non-finite"),
        ("loadings", array(np.full((4, 1), np.inf)), "loadings holds a non-finite"),
        ("loadings", {"shape": [10**9, 10**9], "data": b""}, "does not match its 0 bytes"),
        ("loadings", {"shape": [-1, -1], "data": bytes(8)}, "does not match"),
        ("loadings", [1.0], "loadings"),
        ("scales", array([1, 1, 0, 1]), "scales must be at least"),
        ("precision", array(np.zeros(10)), "diagonal of precision"),
        ("lags", 10**9, "window"),
        ("lags", -1, "window"),
        ("used", [0, 2], "used"),
        ("used", [1, 0], "used"),
        ("columns", ["a", "a"], "repeated"),
        ("period", 0.0, "period"),
        ("limits", {"t2": float("nan"), "spe": 1.0}, "limits.t2"),
        ("max_missing", 2, "max_missing"),
        ("smoothing", None, "smoothing"),
        ("method", "magic", "method"),
        ("surprise", 1, "surprise"),
        ("self_test", {"rows": array(np.zeros((0, 2))), "expected": array(np.zeros((0, 5)))}, "self-test"),
    ],
)
def test_a_malformed_model_names_its_cause(field, value, cause):
    with pytest.raises(ModelError, match=cause):
        from_bytes(rewritten(lambda plain: plain["model"].update({field: value})))


@pytest.mark.parametrize("version", [2, 300])
def test_a_newer_version_asks_for_an_upgrade(version):
    with pytest.raises(ModelError, match=f"version {version} is newer"):
        from_bytes(rewritten(lambda plain: plain.update(version=version)))


@pytest.mark.parametrize(
    ("size", "cause"), [(MAX_FILE_BYTES + 1, "too large"), (MAX_FILE_BYTES, "not a lagwatch")]
)
def test_a_huge_file_is_refused_unread(tmp_path, size, cause):
    path = tmp_path / "huge.lwm"
    path.touch()
    os.truncate(path, size)
    tracemalloc.start()
    with pytest.raises(ModelError, match=cause):
        load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**20


def test_an_absent_file_is_a_model_error(tmp_path):
    with pytest.raises(ModelError, match="No such file"):
        load(tmp_path / "absent.lwm")


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "m.lwm"
    save(MODEL, path)
    with pytest.raises(ModelError):
        save(replace(MODEL, means=MODEL.means * np.nan), path)

    def disk_full(_descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        save(make_model(), path)
    assert path.read_bytes() == CONTENT and list(tmp_path.iterdir()) == [path]
