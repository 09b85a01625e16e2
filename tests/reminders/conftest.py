import pytest

from tests.reminders.support import Bot


@pytest.fixture
def bot(database):
    return Bot(database)
