"""One `chatlane run` serves every platform, and no platform's trouble stops another."""

from contextlib import AsyncExitStack

import pytest

from chatlane.testing import Post
from tests.fakes.discord import FakeDiscord
from tests.fakes.slack import FakeSlack
from tests.fakes.telegram.harness import TelegramHarness
from tests.signal_platform.harness import SignalHarness
from tests.waiting import eventually

HARNESSES = (TelegramHarness, FakeDiscord, FakeSlack, SignalHarness)
PATIENCE_S = 90


@pytest.fixture
async def servers(deployment):
    async with AsyncExitStack() as stack:
        running = [harness() for harness in HARNESSES]
        for server in running:
            await stack.enter_async_context(server.serve())
            deployment.env |= server.settings
        yield running


async def answers(server, text):
    chat = server.private_chat("Ada")
    await server.connected()
    await server.say(chat, Post(question := f"{text} on {server.platform}"))
    answer = f"You said: {question}"
    await eventually(lambda: answer in [shown.text for shown in server.shown(chat)], PATIENCE_S)


async def test_an_outage_of_one_leaves_the_others_running(deployment, servers):
    process = await deployment.start("run")
    await process.prints(rf"(?s)(Connected.*){{{len(servers)}}}")
    for down in servers:
        await answers(down, "before its outage")
        async with down.failing("unreachable", down.private_chat("Ada")):
            for other in servers:
                if other is not down:
                    await answers(other, f"while {down.platform} is down")
        await answers(down, "after its outage")
    assert await process.terminate() == 0


@pytest.mark.parametrize("platform", [harness.platform for harness in HARNESSES])
async def test_bad_credentials_for_one_leave_the_others_running(deployment, servers, platform):
    (refused,) = (server for server in servers if server.platform == platform)
    process = await deployment.start("run", **refused.wrong_credentials)
    await process.prints(f"error .*({'|'.join(refused.wrong_credentials)})")
    for server in servers:
        if server is not refused:
            await answers(server, "hello")
    assert not any(secret in process.output for server in servers for secret in server.secrets)
