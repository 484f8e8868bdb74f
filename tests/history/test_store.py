import numpy as np
import pytest

from lagwatch.trainer.history.store import RowWriter, Shelf, Spill, take
from tests.support.exports import VALUES


@pytest.mark.parametrize(("room", "spilled"), [(0, True), (600, True), (2000, False)])
def test_rows_come_back_wherever_they_are_kept(tiny_blocks, room, spilled):
    writer = RowWriter(3)
    writer.room = room
    for block in np.split(VALUES, 6):
        writer.append(block)
    table = writer.finish()
    assert isinstance(table, Spill) == spilled
    for span in (slice(None), slice(7, 31), slice(55, 99), slice(9, 9), slice(None, None, 7)):
        np.testing.assert_array_equal(table[span], VALUES[span])
    rows = np.array([59, 3, 3, 4, 30, 0])
    np.testing.assert_array_equal(take(table, rows), VALUES[rows])


def test_tables_that_overflow_the_shelf_share_one_file(tiny_blocks):
    shelf = Shelf()
    first, *overflow = tables = [shelf.keep(block) for block in np.split(VALUES, 12)]
    assert not isinstance(first, Spill)
    assert len({table._scratch for table in overflow}) == 1
    np.testing.assert_array_equal(np.vstack([table[:] for table in tables]), VALUES)
