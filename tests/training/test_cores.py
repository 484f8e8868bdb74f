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
