import json

from msgspec.structs import replace

from lagwatch.shared_format import checksum, load, save


def test_inspect_shows_the_model_and_refuses_a_damaged_one(lagwatch, model_file):
    model = load(model_file)
    shown = json.loads(lagwatch("inspect", model_file, "--json").out)
    assert (shown["checksum"], shown["lags"], shown["tags"]) == (checksum(model), 2, list(model.tags))
    save(replace(model, units=("\x1b[2J",) * 8), model_file)
    text = lagwatch("inspect", model_file).out
    assert "T7" in text and "\x1b" not in text
    model_file.write_bytes(model_file.read_bytes()[:-1])
    done = lagwatch("inspect", model_file)
    assert done.code == 2 and "checksum" in done.err
