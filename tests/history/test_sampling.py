from datetime import datetime, timedelta

import numpy as np
import pytest

from lagwatch.shared_format import InputError
from tests.support.exports import (
    SECOND,
    START,
    TAGS,
    TIMES,
    VALUES,
    assert_table,
    micros,
    moments,
    readings,
    records,
    wide,
    with_cell,
    with_holes,
)

HEAD, *BODY = CLEAN = wide()
GAP = [np.nan] * 3


def at(seconds):
    return [START + timedelta(seconds=float(second)) for second in seconds]


def long(rows):
    return ["tag,time,value", *(f"{tag},{time},{value}" for tag, time, value in rows)]


def test_rows_are_sorted_and_exact_duplicates_merged(read, tiny_blocks):
    shuffled = np.random.default_rng(0).permutation([*BODY, *BODY[10:20]])
    assert_table(read([HEAD, *shuffled]))


def test_rows_of_one_time_complete_each_other(read):
    assert_table(read([*with_cell(CLEAN, 9, 1, ""), with_cell(CLEAN, 9, 2, "")[10]]))


def test_conflicting_duplicates_are_named(read):
    with pytest.raises(InputError, match="TI102 has two values at 2025-03-14T10:09:00Z"):
        read([*CLEAN, with_cell(CLEAN, 9, 2, "1.5")[10]])


@pytest.mark.parametrize("absent", [1, 2, 30])
def test_absent_rows_leave_one_gap_row(read, absent):
    history = read([HEAD, *BODY[:20], *BODY[20 + absent :]])
    assert_table(
        history, np.vstack([VALUES[:20], GAP, VALUES[20 + absent :]]), TIMES[:21] + TIMES[20 + absent :]
    )
    assert history.missing == {}


@pytest.mark.parametrize("share", [0.05, 0.3])
def test_rows_lost_at_random_from_a_one_second_log_stay_gaps(read, share):
    seconds = np.flatnonzero(np.random.default_rng(1).random(1000) > share)
    history = read(wide(at(seconds), readings(len(seconds))))
    assert np.isnan(history.values[:][:, 0]).sum() == np.count_nonzero(np.diff(seconds) > 1)


def test_a_logger_a_little_slower_than_a_second_has_no_gaps(read):
    times, values = at(np.floor(np.arange(400) * 1.052)), readings(400)
    history = read(wide(times, values))
    assert_table(history, values, times)
    assert history.period == 1


@pytest.mark.parametrize("jitter", [(-0.4, 0.4), (0, 3), (-12, 12)])
def test_jitter_is_taken_out(read, jitter):
    rng = np.random.default_rng(2)

    def shaken(moment):
        return moment + timedelta(seconds=round(rng.uniform(*jitter), 3))

    assert_table(read(wide(list(map(shaken, TIMES)))))
    assert_table(read(long((tag, shaken(time), value) for tag, time, value in records())))


def test_a_drifting_clock_loses_and_repeats_no_row(read):
    times, values = at(np.cumsum(np.random.default_rng(0).uniform(10, 10.06, 2000))), readings(2000)
    history = read(wide(times, values))
    assert_table(history, values, times)
    assert history.period == 10


def test_an_offset_grid_keeps_its_times(read):
    times = at(np.arange(60) * 60 + 17)
    assert_table(read(wide(times)), times=times)


def test_an_extra_row_between_samples_is_left_out(read):
    assert_table(read([*CLEAN, "2025-03-14 10:20:13,1.5,2.5,3.5"]))


@pytest.mark.parametrize("stray", ["1970-01-01 00:00:00", "1601-01-01 00:00:00", "9999-12-31 00:00:00"])
def test_a_stray_time_is_left_out(read, stray):
    history = read([*CLEAN, f"{stray},0,0,0", f"{stray},1,1,1"])
    assert_table(history)
    assert stray[:10] in history.notes[0]


def test_files_years_apart_cost_one_row(read):
    assert len(read(CLEAN, wide(moments(start=datetime(2015, 1, 1))))) == 121


def test_an_absent_record_of_a_sampled_tag_is_missing(read):
    rows = records()
    del rows[31]
    assert_table(read(long(rows)), with_holes((10, 1)))


def test_a_long_outage_of_one_tag_is_not_held(read):
    lines = CLEAN
    for row in range(10, 50):
        lines = with_cell(lines, row, 2, "")
    assert_table(read(lines), with_holes((slice(10, 50), 1)))


def on_change(outage=(0, 0), mean=40):
    """Each tag at its own random times, over ten hours."""
    rng = np.random.default_rng(3)
    rows = []
    for tag in TAGS:
        seconds = np.unique(np.r_[0, rng.integers(0, 36_000, 36_000 // mean)])
        seconds = seconds[(seconds < outage[0]) | (seconds >= outage[1])]
        rows += [(tag, time, round(rng.normal(), 4)) for time in at(seconds)]
    return sorted(rows, key=lambda row: row[1])


def last_values(rows, ticks):
    columns = []
    for tag in TAGS:
        times, values = zip(
            *((micros(time), value) for name, time, value in rows if name == tag), strict=True
        )
        columns.append(np.array(values)[np.searchsorted(times, ticks, side="right") - 1])
    return np.column_stack(columns)


def sparse(rows):
    return [
        HEAD,
        *(
            ",".join([str(time), *(str(value) * (tag == other) for other in TAGS)])
            for tag, time, value in rows
        ),
    ]


@pytest.mark.parametrize("form", [long, sparse])
@pytest.mark.parametrize("period", [None, 5, 60])
def test_on_change_logs_hold_the_last_value_and_never_look_ahead(read, form, period):
    rows = on_change()
    history = read(form(rows), period=period)
    assert set(np.diff(history.times)) == {history.period * SECOND}
    assert history.period == (period or 20)
    np.testing.assert_array_equal(history.values[:], last_values(rows, history.times))


def test_changes_at_a_scan_rate_are_held_at_that_rate(read):
    rng = np.random.default_rng(4)
    rows = [
        row
        for order, row in enumerate(records(moments(600), readings(600)))
        if order < 3 or rng.random() < 0.4
    ]
    history = read(long(rows))
    assert history.period == 60
    np.testing.assert_array_equal(history.values[:], last_values(rows, history.times))


def test_an_outage_in_an_on_change_log_stays_a_gap(read):
    history = read(long(on_change(outage=(10_000, 12_000))))
    seconds = (history.times - micros(START)) / SECOND
    inside = history.values[:][(seconds > 10_030) & (seconds < 12_000)]
    assert np.isnan(inside).all()
    assert np.count_nonzero(np.diff(seconds) > history.period) == 1


def test_a_tag_that_falls_silent_goes_missing(read):
    rows = [row for row in on_change() if row[0] != "TI102" or row[1] < at([3600])[0]]
    last = micros(max(time for tag, time, _ in rows if tag == "TI102"))
    for hold, longest in ((None, 1200), (300, 300)):
        history = read(long(rows), hold=hold)
        known = history.times[~np.isnan(history.values[:][:, 1])]
        assert 240 < (known[-1] - last) / SECOND <= longest


def test_a_bad_record_ends_the_hold(read):
    rows = on_change(mean=200)
    own = [order for order, row in enumerate(rows) if row[0] == "TI102"]
    for order in own[10:20]:
        rows[order] = (*rows[order][:2], np.nan)
    history = read([line.replace("nan", "I/O Timeout") for line in long(rows)], period=10)
    np.testing.assert_array_equal(history.values[:], last_values(rows, history.times))


def test_a_slow_tag_stands_until_its_next_sample(read):
    rows = [
        row for row in records(moments(300), readings(300)) if row[0] != "PI103" or row[1].minute % 10 == 0
    ]
    history = read(long(rows))
    assert len(history) == 300
    np.testing.assert_array_equal(history.values[:], last_values(rows, history.times))


@pytest.mark.parametrize("delay", [5, 20])
def test_tags_that_take_turns_are_held(read, delay):
    rows = [(tag, time + timedelta(seconds=delay * TAGS.index(tag)), value) for tag, time, value in records()]
    history = read(long(rows))
    assert history.period == 60
    np.testing.assert_array_equal(history.values[1:], last_values(rows, history.times[1:]))


def test_irregular_rows_go_on_a_grid(read):
    times = at(np.cumsum(np.random.default_rng(5).integers(30, 90, 300)))
    history = read(wide(times, readings(300)))
    assert set(np.diff(history.times)) == {60 * SECOND}
    np.testing.assert_array_equal(
        history.values[:], last_values(records(times, readings(300)), history.times)
    )


def test_faster_data_is_regridded_to_the_model(read):
    history = read(CLEAN, wanted={"period": 300})
    assert_table(history, VALUES[::5], TIMES[::5])
    assert history.period == 300


def test_slower_data_is_refused(read):
    with pytest.raises(InputError, match="every 1min, but a period of 10s"):
        read(CLEAN, wanted={"period": 10})
    with pytest.raises(InputError, match="trained at 10 s"):
        read(CLEAN, wanted={"period": 10}, period=60)


def test_files_at_two_periods_meet_at_the_slower(read):
    times, values = moments(600), readings(600)
    files = wide(times[:300], values[:300]), wide(times[300::5], values[300::5])
    assert_table(read(*files), values[::5], times[::5])
    with pytest.raises(InputError, match="every 5min"):
        read(*files, wanted={"period": 60})


def test_a_huge_grid_is_refused(read):
    with pytest.raises(InputError, match="over the limit"):
        read(long(on_change()), period=1e-5)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_very_few_rows(read, count):
    assert_table(read(CLEAN[: count + 1]), VALUES[:count], TIMES[:count])


def test_compressed_tags_are_pointed_out(read):
    values = readings(400)
    values[:, 0] = np.interp(np.arange(400), np.arange(0, 400, 20), values[::20, 0])
    values[:, 1] = np.repeat(values[::10, 1], 10)
    (note,) = read(wide(moments(400), values)).notes
    assert "compressed" in note
    assert [tag in note for tag in TAGS] == [True, True, False]
