import pytest

from tests.discord.stories import bench_for
from tests.fakes.slack import FakeSlack


@pytest.fixture
async def server():
    async with FakeSlack().serve() as server:
        yield server


@pytest.fixture
async def bench(server):
    async with bench_for(server) as bench:
        yield bench
