"""The forms in which `fit` takes its settings, and what it says of a bad one."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from lagwatch.shared_format import InputError
from lagwatch.trainer import fit
from tests.support.models import process_rows

VALUES = process_rows(1000, 5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "pca"}, "one of classic, predictive"),
        ({"lags": -1}, "lags must be a whole number"),
        ({"lags": 1.5}, "lags must be"),
        ({"lags": True}, "lags must be"),
        ({"components": 0}, "components must be"),
        ({"components": 90.0}, "components must be"),
        ({"alpha": 0.99}, "0.01 for 1%"),
        ({"alpha": float("nan")}, "alpha must be"),
        ({"on_delay": 0}, "on_delay must be"),
        ({"limits": "kde"}, "--method classic"),
        ({"method": "classic", "lags": "sweep"}, "--fault"),
        ({"lag": 2}, "did you mean lags"),
    ],
)
def test_a_bad_setting_is_named(options, message):
    with pytest.raises(InputError, match=message):
        fit(VALUES, **options)


def test_numpy_numbers_and_none_are_settings_too():
    model = fit(VALUES, method="classic", lags=np.int64(2), components=None, alpha=np.float32(0.25))
    assert (model.lags, model.provenance.settings["alpha"]) == (2, 0.25)


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({"exclude": [(None, 199)]}, 800),
        ({"exclude": [[100, 199], [900, None]]}, 800),
        ({"exclude": "x1, 100 .. 199,"}, 900),
        ({"faults": "100..199, 300..399"}, 800),
        ({"method": np.str_("classic"), "progress": None}, 1000),
    ],
)
def test_settings_are_taken_as_people_write_them(options, rows):
    assert fit(VALUES, **options).provenance.rows == rows


@pytest.mark.parametrize(
    "options", [{"end": "2025-03-14"}, {"end": date(2025, 3, 14)}, {"exclude": "2025-03-15.."}]
)
def test_a_bare_date_as_the_end_includes_that_day(options):
    frame = pd.DataFrame(VALUES, index=pd.date_range("2025-03-14", periods=1000, freq="5min")).add_prefix("T")
    assert fit(frame, **options).provenance.trained_to == "2025-03-14T23:55:00Z"


@pytest.mark.parametrize("item", [(100, 199), "2025-03-14", date(2025, 3, 14)])
def test_a_lone_moment_to_exclude_is_told_the_form_of_a_period(item):
    with pytest.raises(InputError, match=r"A period is written FROM\.\.TO"):
        fit(VALUES, exclude=item)
