import pytest

from chatlane.adapter import Delivery
from chatlane.environment import Environment
from chatlane.platforms.signal import create
from chatlane.testing import MemoryState, receiving
from tests.fakes.signal import FakeSignal
from tests.waiting import eventually


@pytest.fixture
async def signal():
    async with FakeSignal() as server:
        yield server


@pytest.fixture
async def start(signal):
    """Starts an adapter, as another process would."""
    state, adapters = MemoryState(), []

    async def start(**settings):
        adapters.append(create(Environment(signal.env | settings), state))
        await adapters[-1].start()
        return adapters[-1]

    yield start
    for started in adapters:
        await started.close()


@pytest.fixture
async def adapter(start):
    return await start()


@pytest.fixture
async def intake(signal, adapter, team):
    async with receiving(adapter) as core:
        await eventually(lambda: signal.streams)
        yield core


@pytest.fixture
def send(adapter):
    """Sends a reply to a channel, and gives each part's outcome."""

    async def send(reply, channel):
        return [await adapter.send(part, Delivery(channel, "key")) for part in adapter.split(reply)]

    return send


@pytest.fixture
def ada(signal):
    return signal.user("Ada")


@pytest.fixture
def bob(signal):
    return signal.user("Bob", "+15550100456")


@pytest.fixture
def team(signal, ada, bob):
    """A group that the bot was in before its first start."""
    group = signal.group(ada, bob)
    group.is_known = True
    return group
