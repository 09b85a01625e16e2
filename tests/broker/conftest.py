import pytest

from tests.broker.support import Broker


@pytest.fixture
def broker(database):
    return Broker(database)
