import subprocess
from contextlib import contextmanager

import pytest
from redis.asyncio import Redis
from redis.exceptions import RedisError

from chatlane.db.database import Database
from tests.gateway import Gateway
from tests.redis_server import RedisServer, free_port, redis_binary
from tests.waiting import eventually

# A sentinel that a busy machine has held up for two seconds does nothing for thirty.
PATIENCE_S = 120
PASSWORD = "only-for-sentinels"


@contextmanager
def sentinel_of(primary, folder):
    port, config = free_port(), folder / "sentinel.conf"
    config.write_text(
        f"bind 127.0.0.1\nport {port}\nrequirepass {PASSWORD}\n"
        f"sentinel monitor bot 127.0.0.1 {primary.port} 1\n"
        "sentinel down-after-milliseconds bot 2000\nsentinel failover-timeout bot 5000\n"
    )
    command = [redis_binary(), config, "--sentinel"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        try:
            yield port
        finally:
            process.kill()


async def has_replicated(primary):
    async with Redis.from_url(primary.url, single_connection_client=True) as redis:
        await redis.set("marker", 1)
        return await redis.wait(1, 1000)


async def knows_the_replica(port):
    async with Redis(host="127.0.0.1", port=port, password=PASSWORD) as sentinel:
        try:
            return await sentinel.sentinel_slaves("bot")
        except RedisError:
            return False


@pytest.mark.timeout(400)
async def test_a_turn_in_flight_survives_a_failover(tmp_path, telegram, model, ada):
    env = {**telegram.env, **model.env, "CHATLANE_ACCESS": "open"}
    with (
        RedisServer(tmp_path / "primary", "--repl-diskless-sync-delay", 0) as primary,
        RedisServer(tmp_path / "replica", "--replicaof", "127.0.0.1", primary.port),
    ):
        await eventually(lambda: has_replicated(primary))
        with sentinel_of(primary, tmp_path) as port:
            await eventually(lambda: knows_the_replica(port))
            # The first sentinel in the list is down.
            url = f"redis+sentinel://127.0.0.1:{free_port()},127.0.0.1:{port}/bot"
            url += f"?sentinel_password={PASSWORD}"
            async with Database.open(url, "chatlane:") as database, Gateway(database, env) as bot:
                await bot.start()
                ada.says("My cat is Tofu.")
                await ada.replies(1)
                await bot.settled()
                answer = model.will_hang()
                ada.says("two")
                await answer.started
                await eventually(lambda: has_replicated(primary))

                primary.kill()
                answer.release("You said: two")
                ada.says("three")
                texts = await ada.replies(3, PATIENCE_S)
    assert texts[1:] == ["You said: two", "You said: three"]
    assert "Tofu" in model.requests[-1].text
