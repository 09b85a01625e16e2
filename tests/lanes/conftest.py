import pytest

from tests.lanes.support import Broker


@pytest.fixture
def broker(database):
    return Broker(database)
