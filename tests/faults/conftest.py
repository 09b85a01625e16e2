import pytest
from structlog.testing import capture_logs

from chatlane.db.database import Database
from tests.campaign.proxy import RedisProxy
from tests.campaign.stage import staged
from tests.gateway import Gateway


@pytest.fixture
def ada(telegram):
    """Unlike elsewhere, no owner, and the test starts the services."""
    return telegram.user("Ada")


@pytest.fixture
def bob(telegram):
    return telegram.user("Bob")


@pytest.fixture
def logs():
    with capture_logs() as records:
        yield records


@pytest.fixture
async def proxy(own_redis):
    async with RedisProxy(own_redis.port) as server:
        yield server


@pytest.fixture
async def fragile(proxy, telegram, model):
    """A `gateway` on `own_redis`, reached through `proxy`."""
    env = {**telegram.env, **model.env, "CHATLANE_ACCESS": "open"}
    async with Database.open(proxy.url, "chatlane:") as database, Gateway(database, env) as gateway:
        yield gateway


@pytest.fixture
async def stage(tmp_path):
    """For real processes. It has a Telegram and a model of its own."""
    async with staged(tmp_path) as everything:
        yield everything
