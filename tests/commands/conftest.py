import numpy as np
import polars as pl
import pytest

from lagwatch.shared_format import save
from lagwatch.shared_format.model import Limits
from tests.support.models import make_model, process_rows


@pytest.fixture
def write_history(tmp_path):
    def write(name, rows, columns=None, step_ms=1000):
        times = np.datetime64("2025-03-14T10:00", "ms") + step_ms * np.arange(len(rows))
        table = pl.DataFrame(rows, list(columns or (f"T{at}" for at in range(rows.shape[1]))), orient="row")
        table.fill_nan(None).insert_column(0, pl.Series("time", times)).write_csv(tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture
def model_file(tmp_path):
    save(make_model(8, 2, 4, limits=Limits(t2=30.0, spe=25.0)), tmp_path / "m.lwm")
    return tmp_path / "m.lwm"


@pytest.fixture
def faulty_rows():
    """T3 reads high in rows 120 to 179, and row 20 is lost."""
    rows = process_rows(300, 8, seed=1)
    rows[120:180, 3] += 12
    rows[20] = np.nan
    return rows


@pytest.fixture
def fault_period():
    """The fault of `faulty_rows`, as `--fault` takes it."""
    return "2025-03-14T10:02:00..2025-03-14T10:02:59"
