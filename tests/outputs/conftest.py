import pytest

from tests.support.browser import browser, tab  # noqa: F401
from tests.support.plc import free_port


@pytest.fixture
def port():
    return free_port()
