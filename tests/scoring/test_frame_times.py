"""A frame's times give the gaps and refusals that its file would."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from lagwatch.runtime import Scorer
from lagwatch.shared_format import InputError
from lagwatch.trainer.history import as_history, read_history
from tests.support.models import make_model, process_rows

MODEL = make_model()
ROWS = process_rows(40, 5, seed=1).round()
NAMES = list(MODEL.columns)


@pytest.mark.parametrize("layout", ["index", "column", "text", "text index", "elapsed", "polars"])
def test_no_window_spans_a_gap_in_a_frames_times(layout):
    def scored(times):
        frame = pd.DataFrame(ROWS, columns=NAMES, index=times)
        if layout == "polars":
            return Scorer(MODEL).score(
                pl.DataFrame(ROWS, NAMES).with_columns(time=np.asarray(times, "datetime64[us]"))
            )
        if layout == "text index":
            return Scorer(MODEL).score(frame.set_axis(times.astype(str)))
        if layout == "elapsed":
            return Scorer(MODEL).score(frame.set_axis(times - times.min()))
        if layout == "text":
            return Scorer(MODEL).score(frame.reset_index().astype({"index": str}))
        return Scorer(MODEL).score(frame.reset_index() if layout == "column" else frame)

    times = pd.date_range("2025-03-14", periods=45, freq="1s", tz="Europe/Berlin").delete(range(20, 25))
    status = scored(times).status
    assert len(status) == 40 and list(status[19:23]) == ["ok", "warming", "warming", "ok"]
    with pytest.raises(InputError, match="every 1min"):
        scored(pd.date_range("2025-03-14", periods=40, freq="1min"))
    with pytest.raises(InputError, match="must rise"):
        scored(times[::-1])


def logged_seconds(kind):
    rng, count = np.random.default_rng(0), np.arange(300.0)
    return {
        "holes": np.delete(count, [20, 90, 91, 92]),
        "many holes": count[rng.random(300) > 0.3],
        "jitter of a third": np.delete(count + rng.uniform(-0.3, 0.3, 300), [50, 200]),
        "one late row": count + 0.45 * (count == 70) - 0.1 * (count == 69),
        "1% slow": np.delete(count * 1.01, 100),
        "4% slow": count * 1.04,
        "4% fast": count * 0.96,
        "whole seconds, 7% slow": np.floor(count * 1.07),
        "a new phase": count + 7.5 * (count > 150),
        "slower later": np.r_[count[:200], 200 + 5 * count[:100]],
        "faster later": np.r_[count[:200], 200 + count[:100] / 4],
        "an extra row": np.sort(np.r_[count, 40.3]),
        "uneven": np.cumsum(rng.uniform(0.2, 1.8, 300)),
    }[kind]


def frame_and_file(kind, folder):
    times = pd.Timestamp("2025-03-14") + pd.to_timedelta((logged_seconds(kind) * 1000).round(), unit="ms")
    frame = pd.DataFrame(process_rows(len(times), 5), columns=NAMES, index=times.rename("time"))
    frame.to_csv(folder / "log.csv")
    return frame, lambda: read_history(folder / "log.csv", tags=NAMES, period=MODEL.period)


@pytest.mark.parametrize(
    ("kind", "gaps"),
    [
        ("holes", 2),
        ("many holes", np.count_nonzero(np.diff(logged_seconds("many holes")) > 1)),
        ("jitter of a third", 2),
        ("one late row", 0),
        ("1% slow", 1),
        ("whole seconds, 7% slow", 0),
        ("a new phase", 1),
    ],
)
def test_a_frame_has_the_gaps_of_its_file(kind, gaps, tmp_path):
    frame, read = frame_and_file(kind, tmp_path)
    rows = read().values[:]
    logged = ~np.isnan(rows[:, 0])
    assert np.count_nonzero(~logged) == gaps
    np.testing.assert_array_equal(
        Scorer(MODEL).score(frame).table(), Scorer(MODEL).score(rows).table()[logged]
    )


@pytest.mark.parametrize("kind", ["4% slow", "slower later"])
def test_a_slower_frame_is_refused_as_its_file_is(kind, tmp_path):
    frame, read = frame_and_file(kind, tmp_path)
    with pytest.raises(InputError, match="cannot be made up") as refusal:
        read()
    with pytest.raises(InputError) as same:
        Scorer(MODEL).score(frame)
    assert str(same.value) == str(refusal.value)


@pytest.mark.parametrize("kind", ["4% fast", "faster later", "an extra row", "uneven"])
def test_a_frame_whose_file_is_regridded_is_not_scored_as_it_is(kind, tmp_path):
    frame, read = frame_and_file(kind, tmp_path)
    assert not np.array_equal(read().values[:], frame.to_numpy())
    with pytest.raises(InputError, match=r"as_history\(frame, period=1\)"):
        Scorer(MODEL).score(frame)
    regridded = Scorer(MODEL).score(as_history(frame.iloc[:, ::-1], period=1))
    assert regridded.first_difference(Scorer(MODEL).score(read().values[:])) is None
    with pytest.raises(InputError, match="read it with period=1"):
        Scorer(MODEL).score(as_history(frame, period=5))


def test_times_that_cannot_be_followed_are_refused():
    times = pd.date_range("2025-03-14", periods=40, freq="1s")
    frame = pd.DataFrame(ROWS, columns=NAMES)
    with pytest.raises(InputError, match="make them datetimes"):
        Scorer(MODEL).score(frame.assign(time=times.strftime("%d.%m.%Y %H:%M:%S")))
    assert len(Scorer(MODEL).score(frame.assign(batch_start="14.03.2025 06:00", time=times))) == 40
    with pytest.raises(InputError, match="row 0 of the frame has no time"):
        Scorer(MODEL).score(frame.assign(time=times.where(times > times[0])))
