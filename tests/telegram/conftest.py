import socket

import pytest

from chatlane.adapter import Delivery
from chatlane.environment import Environment
from chatlane.platforms.telegram import create
from chatlane.testing import MemoryState, receiving
from tests.fakes.telegram import FakeTelegram


@pytest.fixture
async def telegram():
    async with FakeTelegram() as server:
        yield server


@pytest.fixture
def state():
    return MemoryState()


@pytest.fixture
async def start(telegram, state):
    """Starts an adapter, as another process would. They all share `state`."""
    adapters = []

    async def start(**settings):
        adapters.append(adapter := create(Environment(telegram.env | settings), state))
        await adapter.start()
        return adapter

    yield start
    for adapter in adapters:
        await adapter.close()


@pytest.fixture
async def adapter(start):
    return await start()


@pytest.fixture
async def intake(adapter):
    async with receiving(adapter) as intake:
        yield intake


@pytest.fixture
def heard(telegram, intake):
    """The events that the core has gained since the last call."""

    async def heard():
        await telegram.all_confirmed()
        events, intake.events = intake.events, []
        return events

    return heard


@pytest.fixture
def deliver(adapter):
    """Sends a reply to a chat or channel id, and returns each part's outcome."""

    async def deliver(reply, to, *, repeat=False, through=adapter):
        channel = to if isinstance(to, str) else f"telegram:{to.id}"
        delivery = Delivery(channel, "key", repeat)
        return [await through.send(part, delivery) for part in through.split(reply)]

    return deliver


@pytest.fixture
def ada(telegram):
    return telegram.user("Ada", id=42, last_name="Lovelace")


@pytest.fixture
def team(telegram):
    return telegram.group("Team", bot_is_admin=True)


@pytest.fixture
def free_port():
    with socket.socket() as sock:
        sock.bind(("127.0.0.1", 0))
        return sock.getsockname()[1]
