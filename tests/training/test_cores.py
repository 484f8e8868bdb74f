from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from lagwatch.shared_format import checksum
from lagwatch.trainer import fit
from tests.support.models import process_rows


@pytest.mark.parametrize("method", ["classic", "predictive"])
def test_the_model_does_not_depend_on_the_number_of_threads(method):
    rows, checksums = process_rows(20_000, 40), set()
    fit(rows[:500], method=method)  # loads every BLAS, so that the limits below reach them all
    for threads in (1, 2):
        with threadpool_limits(threads):
            before = threadpool_info()
            checksums.add(checksum(fit(rows, method=method)))
            assert threadpool_info() == before
    assert len(checksums) == 1


def test_overlapping_fits_give_blas_its_threads_back():
    rows, first_began, second_began = process_rows(500, 5), Event(), Event()
    fit(rows)

    def hold_first(*_):
        first_began.set()
        assert second_began.wait(60)

    def hold_second(*_):
        second_began.set()
        first.result(60)

    with threadpool_limits(2), ThreadPoolExecutor() as pool:
        before, first = threadpool_info(), pool.submit(fit, rows, progress=hold_first)
        assert first_began.wait(60)
        fit(rows, progress=hold_second)
        assert threadpool_info() == before
