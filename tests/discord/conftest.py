import pytest
from discord.gateway import DiscordWebSocket
from discord.http import Route
from yarl import URL

from chatlane.platforms.discord import gateway
from tests.discord.stories import bench_for
from tests.fakes.discord import FakeDiscord


@pytest.fixture(autouse=True)
def never_the_real_discord(monkeypatch):
    """Should the adapter ever use the library's process-wide addresses, the test fails."""
    monkeypatch.setattr(Route, "BASE", "unused://discord")
    monkeypatch.setattr(DiscordWebSocket, "DEFAULT_GATEWAY", URL("unused://discord"))
    monkeypatch.setattr(gateway, "IDENTIFY_EVERY_S", 0)


@pytest.fixture
async def server():
    async with FakeDiscord().serve() as server:
        yield server


@pytest.fixture
async def bench(server):
    async with bench_for(server) as bench:
        yield bench
