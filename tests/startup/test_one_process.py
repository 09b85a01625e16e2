"""`chatlane run` on the embedded Redis, as an operator meets it."""

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

from tests.fakes.models import FakeOpenAI
from tests.fakes.telegram import FakeTelegram
from tests.startup.support import environment, servers_in

PATIENCE_S = 90


@asynccontextmanager
async def chatlane(command, data, **settings):
    process = await asyncio.create_subprocess_exec(
        Path(sys.executable).with_name("chatlane"),
        command,
        cwd=data.parent,
        env=environment(CHATLANE_DATA_DIR=data, TMPDIR=data.parent, **settings),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.communicate()


async def test_the_bot_outlasts_a_chat_beside_it_and_the_death_of_redis(data):
    async with (
        FakeTelegram() as telegram,
        FakeOpenAI() as model,
        chatlane("run", data, CHATLANE_ALLOW="telegram:42", **telegram.env, **model.env) as bot,
    ):
        ada = telegram.user("Ada", id=42)
        ada.says("My cat is called Tofu.")
        await ada.sees("You said: My cat", PATIENCE_S)

        async with chatlane("chat", data) as chat:
            answer, _ = await chat.communicate(b"hello\n")
        assert b"hello" in answer

        [redis] = servers_in(data)
        redis.kill()
        ada.says("What is she called?")
        await ada.sees("You said: What is she called?", PATIENCE_S)
        assert "Tofu" in model.requests[-1].text

        os.killpg(bot.pid, signal.SIGINT)
        assert await bot.wait() == 0
        assert not servers_in(data)
