from functools import partial

import pytest

from tests.support.exports import read_lines


@pytest.fixture
def read(tmp_path):
    """Saves each list of lines as a file and reads them all."""
    return partial(read_lines, tmp_path)


@pytest.fixture
def tiny_blocks(monkeypatch):
    """Makes a small file take the paths of a huge one."""
    for name, size in {
        "sources.delimited.CHUNK_BYTES": 300,
        "sources.delimited.HEAD_ROWS": 15,
        "sources.frames.QUERY_CELLS": 100,
        "pipeline.LONE_TABLE_BYTES": 1000,
        "store.BLOCK_CELLS": 32,
        "table.BLOCK_CELLS": 32,
        "store.MEMORY_BYTES": 200,
        "store._SKIPPED_BYTES": 50,
    }.items():
        monkeypatch.setattr(f"lagwatch.trainer.history.{name}", size)
